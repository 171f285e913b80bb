package initnode_test

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
)

// The places of objects in a dump.
const (
	provisioningCluster = iota
	capiCluster
	controlPlane
	firstMachine
	firstSecret
	secondMachine
	secondSecret
)

// dump returns a small cluster with one object changed by a merge patch in YAML.
// The patch "null" leaves the object out.
func dump(t testing.TB, object int, patch string) daytwo.File {
	file := daytwo.File{Name: "dump.json"}
	for i, o := range initnodetest.Small("ns", "c").Objects() {
		data, err := json.Marshal(o)
		testkit.NoError(t, err)
		if i == object && patch == "null" {
			continue
		} else if i == object {
			patchJSON, err := yaml.YAMLToJSON([]byte(patch))
			testkit.NoError(t, err)
			data, err = jsonpatch.MergePatch(data, patchJSON)
			testkit.NoError(t, err)
		}
		file.Data = append(file.Data, data...)
	}
	return file
}

func decode(t testing.TB, object int, patch string) initnode.Snapshot {
	t.Helper()
	s, err := initnode.DecodeSnapshot(types.NamespacedName{Namespace: "ns", Name: "c"}, dump(t, object, patch))
	testkit.NoError(t, err)
	return s
}

func encoded(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func TestPlanStateFromASecret(t *testing.T) {
	failure := fmt.Sprintf(`plan=new appliedPlan=old failed-checksum=%x failure-count=2`, sha256.Sum256([]byte("new")))
	for data, want := range map[string]initnode.PlanState{
		"":                                    initnode.PlanHealthy,
		"plan=new":                            initnode.PlanPending,
		"probe-statuses=":                     initnode.PlanProbing,
		`probe-statuses={"etcd":{}}`:          initnode.PlanProbing,
		"probe-statuses={}":                   initnode.PlanHealthy, // an etcd-only K3s server has no probes
		"probe-statuses=broken":               initnode.PlanProbing,
		failure:                               initnode.PlanFailed,
		failure + " failure-threshold=2":      initnode.PlanFailed,
		failure + " failure-threshold=3":      initnode.PlanPending,
		failure + " failure-threshold=-1":     initnode.PlanPending,
		"failed-checksum=old failure-count=2": initnode.PlanHealthy,
		"plan=new plan-state=succeeded":       initnode.PlanHealthy,
		"plan-state=in-progress":              initnode.PlanPending,
		"plan-state=failed":                   initnode.PlanFailed,
		"plan-state=pending":                  initnode.PlanHealthy,
	} {
		values := map[string][]byte{}
		for pair := range strings.FieldsSeq(data) {
			key, value, _ := strings.Cut(pair, "=")
			values[key] = []byte(value)
		}
		s := decode(t, firstSecret, "{data: "+testkit.JSON(t, values)+"}")
		if got := s.Machines[0].Secret.State; got != want {
			t.Errorf("%s: got %s, want %s", data, got, want)
		}
	}
}

func TestPlanStateFromMetadata(t *testing.T) {
	for annotations, want := range map[string]initnode.PlanState{
		`{}`:                                     initnode.PlanHealthy,
		`{rke.cattle.io/plan-probes-passed: ""}`: initnode.PlanPending,
		`{rke.cattle.io/plan-probes-passed: ~}`:  initnode.PlanUnknown,
		`~`:                                      initnode.PlanNone,
	} {
		secret := decode(t, firstSecret, "{data: ~, metadata: {annotations: "+annotations+"}}").Machines[0].Secret
		testkit.Equal(t, secret.State, want)
		testkit.Equal(t, secret.MetadataOnly, want != initnode.PlanNone)
	}
}

func TestJoinComesFromThePlanWhereRancherDoesNotRecordIt(t *testing.T) {
	s := decode(t, secondSecret, "metadata: {annotations: {rke.cattle.io/joined-to: ~}}")
	testkit.Equal(t, s.Machines[1].Secret.JoinedTo, s.Machines[0].Secret.JoinURL)
	s = decode(t, secondSecret, "{data: ~, metadata: {annotations: {rke.cattle.io/joined-to: ~}}}")
	testkit.Equal(t, s.Machines[1].Secret.JoinedToUnknown, true)
}

func TestNodeState(t *testing.T) {
	for condition, want := range map[string]initnode.NodeState{
		`"True"`:                                  initnode.NodeHealthy,
		`"False", reason: NodeNotFound`:           initnode.NodeGone,
		`"False", reason: NodeDeleted`:            initnode.NodeGone,
		`"False", reason: NodeNotHealthy`:         initnode.NodeDown,
		`Unknown, reason: NodeConditionsFailed`:   initnode.NodeDown,
		`Unknown, reason: NodeHealthyUnknown`:     initnode.NodeDown,
		`Unknown, reason: ConnectionDown`:         initnode.NodeUnknown,
		`"False", message: DiskPressure is True`:  initnode.NodeDegraded,
		`"False", message: "DiskPressure. Ready"`: initnode.NodeDown,
	} {
		s := decode(t, firstMachine, "status: {conditions: [{type: NodeHealthy, status: "+condition+"}]}")
		testkit.Equal(t, s.Machines[0].Node.State, want)
	}
	s := decode(t, firstMachine, `status: {nodeRef: ~, conditions: [{type: NodeHealthy, status: "False"}]}`)
	testkit.Equal(t, s.Machines[0].Node.State, initnode.NodeUnknown)
}

func TestOperationsCompareSpecWithStatus(t *testing.T) {
	request := func(field, spec, status string) string {
		return fmt.Sprintf("{spec: {%s: %s}, status: {%s}}", field, spec, strings.ReplaceAll(status, "*", field))
	}
	for patch, want := range map[string]string{
		request("etcdSnapshotCreate", "{generation: 2}", "*: {generation: 1}, *Phase: Finished"): "etcd snapshot",
		request("etcdSnapshotCreate", "{generation: 2}", "*: {generation: 2}, *Phase: Started"):  "etcd snapshot",
		request("etcdSnapshotCreate", "{generation: 2}", "*: {generation: 2}, *Phase: Failed"):   "",
		request("etcdSnapshotRestore", "{name: s}", "*: {name: s}, *Phase: Finished"):            "",
		request("etcdSnapshotRestore", "{name: s}", "*: {name: r}, *Phase: Finished"):            "etcd restore",
		request("etcdSnapshotRestore", "{name: s}", "*: {name: s}, *Phase: Restore"):             "etcd restore",
		request("etcdSnapshotRestore", "{generation: 1}", ""):                                    "",
		request("rotateCertificates", "{generation: 1}", ""):                                     "certificate rotation",
		request("rotateCertificates", "{generation: 1}", "certificateRotationGeneration: 1"):     "",
		request("rotateEncryptionKeys", "{generation: 1}", "*: {generation: 1}, *Phase: Rotate"): "encryption key rotation",
		request("rotateEncryptionKeys", "{generation: 1}", "*: {generation: 1}, *Phase: Done"):   "",
		request("rotateEncryptionKeys", "{}", ""):                                                "",
	} {
		s := decode(t, controlPlane, patch)
		testkit.Equal(t, strings.Join(s.ControlPlane.Operations, ""), want)
		plan, err := initnode.PlanMove(s, initnode.MoveOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, plan.Err() == nil, want == "")
	}
}

func TestDecodedDetailsReachTheDiagnosis(t *testing.T) {
	for _, test := range []struct {
		object int
		patch  string
		want   daytwo.Code
	}{
		{capiCluster, "null", initnode.CodeInputUnknown},
		{capiCluster, "spec: {paused: true}", initnode.CodePaused},
		{controlPlane, `metadata: {annotations: {cluster.x-k8s.io/paused: ""}}`, initnode.CodePaused},
		{secondMachine, "null", initnode.CodeObjectMissing},
		{firstSecret, "null", initnode.CodeObjectMissing},
		{firstSecret, "type: Opaque", initnode.CodeObjectMissing},
		{firstSecret, "data: ~", initnode.CodeInferred},
		{firstSecret, "metadata: {annotations: {rke.cattle.io/uncordon: x}}", initnode.CodeNotReady},
		{firstSecret, `metadata: {annotations: {daytwo.io/added-machine-id: '{"version":2}'}}`, initnode.CodeUnreadableRecord},
		{provisioningCluster, `metadata: {annotations: {daytwo.io/init-node-move: '{"version":2}'}}`, initnode.CodeUnreadableRecord},
		{provisioningCluster, `metadata: {deletionTimestamp: "2024-01-01T00:00:00Z"}`, initnode.CodeDeleting},
		{firstMachine, "status: {phase: Failed}", initnode.CodeRolloutIncomplete},
	} {
		diagnosis, err := initnode.Diagnose(decode(t, test.object, test.patch), initnode.DiagnoseOptions{})
		testkit.NoError(t, err)
		if !diagnosis.Has(test.want) {
			t.Errorf("%s: no %s in\n%s", test.patch, test.want, diagnosis)
		}
	}
}

func TestAnEmptyPinLabelIsNoPin(t *testing.T) {
	s := decode(t, controlPlane, `metadata: {labels: {rke.cattle.io/init-node-machine-id: ""}}`)
	diagnosis, err := initnode.Diagnose(s, initnode.DiagnoseOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, diagnosis.Pinned, false)
}

func TestLongPlanSecretNamesAreShortened(t *testing.T) {
	for bootstrap, kept := range map[string]int{strings.Repeat("a", 58): 57, strings.Repeat("a", 56): 56} {
		full := bootstrap + "-machine-plan"
		hash := fmt.Sprintf("%x", sha256.Sum256([]byte(full)))
		s := decode(t, firstMachine, "spec: {bootstrap: {configRef: {name: "+bootstrap+"}}}")
		testkit.Equal(t, s.Machines[0].Secret.Name, full[:kept]+"-"+hash[:62-kept])
	}
}

func TestBadDumps(t *testing.T) {
	noPlanSecrets := dump(t, 0, "{}")
	noPlanSecrets.Data = []byte(strings.ReplaceAll(string(noPlanSecrets.Data), "rke.cattle.io/machine-plan", "Opaque"))
	for want, file := range map[string]daytwo.File{
		"no RKEControlPlane.rke.cattle.io in dump.json": dump(t, controlPlane, "null"),
		"no Cluster in dump.json has a spec.rkeConfig":  dump(t, provisioningCluster, "spec: {rkeConfig: ~}"),
		"no Machine in dump.json comes with its Secret": noPlanSecrets,
		"dump.json:1: ": dump(t, firstSecret, "data: {plan: CANARY-in-the-clear}"),
	} {
		_, err := initnode.DecodeSnapshots(file)
		invalid(t, err, want)
		testkit.Equal(t, strings.Contains(err.Error(), "CANARY"), false)
	}
}

func TestCollectorMatchesTheDump(t *testing.T) {
	var collector initnode.Collector
	for _, object := range initnodetest.Small("ns", "c").Objects() {
		testkit.NoError(t, collector.Add(object))
	}
	testkit.Equal(t, collector.Snapshots(), []initnode.Snapshot{decode(t, 0, "{}")})
	invalid(t, collector.Add(&unstructured.Unstructured{}), "has no apiVersion and kind")
}

func FuzzSecretDataStaysOutOfSnapshots(f *testing.F) {
	f.Add("probe-statuses", `{"CANARY-probe":{}}`)
	f.Add("plan-state", "CANARY-state")
	f.Add("failure-count", "CANARY-count")
	f.Add("plan", `{"files":[{"path":"CANARY-path","content":"CANARY-content"}]}`)
	f.Fuzz(func(t *testing.T, key, value string) {
		patch := fmt.Sprintf("{metadata: {annotations: {rke.cattle.io/joined-to: ~}}, data: {%q: %q}}",
			strings.Map(func(r rune) rune { return min(max(r, '-'), 'z') }, key), encoded(value))
		if text := testkit.JSON(t, decode(t, firstSecret, patch)); strings.Contains(text, "CANARY") {
			t.Fatal(text)
		}
	})
}
