package rancherapi_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

const ready = `cluster: {status: {ready: true, conditions: [{type: Updated, status: "True"}, {type: Ready, status: "True"}]}}`

func TestOperationsAreChecked(t *testing.T) {
	restore := func(name string) rancherapi.OperationOptions {
		return rancherapi.OperationOptions{Action: rancherapi.ActionRestore, Snapshot: name}
	}
	snapshot, keys := rancherapi.OperationOptions{Action: "Snapshot"}, rancherapi.OperationOptions{Action: rancherapi.ActionRotateEncryptionKeys}
	const record = `cluster: {metadata: {annotations: {daytwo.io/operations: '%s'}}}`
	for _, test := range []struct {
		live  string
		o     rancherapi.OperationOptions
		codes string
	}{
		{ready, snapshot, ""},
		{"", snapshot, "NeverReady"},
		{ready + `, rke: {rotateCertificates: {generation: 1}}`, snapshot, "OperationRunning?"},
		{`spec: {rkeConfig: null}`, snapshot, "OperationUnsupported!"},
		{ready, keys, "OperationUnsupported!"},
		{ready, restore("good"), "RestoresEtcd?"},
		{ready, restore("typo"), "RestoresEtcd? SnapshotUnusable?"},
		{ready, rancherapi.OperationOptions{Action: rancherapi.ActionRestore, Snapshot: "typo", RestoreConfig: "all"},
			"RestoresEtcd? SnapshotUnusable!"},
		{ready, restore("failed"), "RestoresEtcd? SnapshotUnusable?"},
		{ready, restore("theirs"), "RestoresEtcd? SnapshotUnusable!"},
		{fmt.Sprintf(record, `{"version":2}`), snapshot, "UnreadableRecord!"},
		{fmt.Sprintf(record, `{"version":1,"operations":{"restore":[{"id":"x","arguments":"good none"}]}}`), restore("good"), "AlreadyRequested"},
		{fmt.Sprintf(record, `{"version":1,"operations":{"restore":[{"id":"x","arguments":"good none"}]}}`), restore("other"),
			"OperationIDReused!"},
	} {
		s := live(t, test.live)
		s.ControlPlanes = []rancherapi.ControlPlane{{Namespace: "fleet-default", Name: "shop"}}
		s.EtcdSnapshots = []rancherapi.EtcdSnapshot{{Namespace: "fleet-default", Name: "good", Cluster: "shop", Usable: true},
			{Namespace: "fleet-default", Name: "failed", Cluster: "shop"}, {Namespace: "fleet-default", Name: "theirs", Cluster: "other",
				Usable: true}}
		test.o.ID = "x"
		p, err := rancherapi.PlanOperation(s, shop, test.o)
		testkit.NoError(t, err)
		testkit.Equal(t, codes(p.Plan), test.codes)
	}
	for want, o := range map[string]rancherapi.OperationOptions{
		"give the operation an ID": {Action: rancherapi.ActionSnapshot},
		"not a one-shot":           {Action: rancherapi.ActionDelete, ID: "x"},
		"name of a snapshot":       {Action: rancherapi.ActionRestore, ID: "x"},
		"another operation":        {Action: rancherapi.ActionSnapshot, ID: "x", Snapshot: "a"},
		"unknown service":          {Action: rancherapi.ActionRotateCertificates, ID: "x", Services: []string{"kublet"}},
		"there is no Cluster":      {Action: rancherapi.ActionSnapshot, ID: "x"},
	} {
		_, err := rancherapi.PlanOperation(live(t, ""), types.NamespacedName{Name: "absent"}, o)
		invalid(t, err, want)
	}
}

func TestSnapshotsThatWereNotReadAreNotCalledMissing(t *testing.T) {
	p, err := rancherapi.PlanOperation(live(t, ready), shop,
		rancherapi.OperationOptions{Action: rancherapi.ActionRestore, ID: "x", Snapshot: "a", RestoreConfig: "all"})
	testkit.NoError(t, err)
	testkit.Equal(t, codes(p.Plan), "RestoresEtcd? SnapshotUnusable?")
	testkit.Contains(t, p.Findings[1].Message, "could not be read")
}

func TestResultsNameTheirClusterAndNoKeyIsCapitalised(t *testing.T) {
	s := live(t, ready)
	deletion, err := rancherapi.PlanDelete(s, shop, rancherapi.DeleteOptions{})
	testkit.NoError(t, err)
	gone, err := rancherapi.PlanDelete(rancherapi.Snapshot{Clusters: []rancherapi.Cluster{}}, shop, rancherapi.DeleteOptions{})
	testkit.NoError(t, err)
	operation, err := rancherapi.PlanOperation(s, shop, rancherapi.OperationOptions{Action: rancherapi.ActionSnapshot, ID: "x"})
	testkit.NoError(t, err)
	exported, err := rancherapi.Export(s, shop, rancherapi.ExportOptions{})
	testkit.NoError(t, err)
	results := []any{deletion, gone, operation, exported}
	for _, result := range results {
		testkit.Equal(t, []any{tree.From(result)["namespace"], tree.From(result)["name"]}, []any{"fleet-default", "shop"})
	}
	change, err := rancherapi.PlanApply(s, declare(t, `workers: {quantity: 1}`), rancherapi.ApplyOptions{})
	testkit.NoError(t, err)
	all := testkit.JSON(t, append(results, s, change, rancherapi.NodeOptions{}, rancherapi.ValidateOptions{}))
	testkit.Equal(t, regexp.MustCompile(`"[A-Z]\w*":`).FindAllString(all, -1), nil)
}

func TestNoSequenceOfRequestsRepeatsAnIDOrAGeneration(t *testing.T) {
	start := live(t, ready)
	rapid.Check(t, func(t *rapid.T) {
		s, seen, last := rancherapi.Snapshot{Clusters: start.Clusters}, map[string]bool{}, map[daytwo.Action]int64{}
		for _, id := range rapid.SliceOf(rapid.StringMatching(`[a-d"]`)).Draw(t, "ids") {
			action := rapid.SampledFrom([]daytwo.Action{rancherapi.ActionSnapshot, rancherapi.ActionRotateCertificates}).Draw(t, "action")
			p, err := rancherapi.PlanOperation(s, shop, rancherapi.OperationOptions{Action: action, ID: id})
			testkit.NoError(t, err)
			if testkit.Equal(t, p.Empty(), seen[id]); p.Empty() {
				continue
			}
			testkit.Equal(t, map[daytwo.Action]int64{
				rancherapi.ActionSnapshot:           p.Desired.Spec.RKEConfig.EtcdSnapshotCreate.Generation,
				rancherapi.ActionRotateCertificates: p.Desired.Spec.RKEConfig.RotateCertificates.Generation,
			}[action], last[action]+1)
			seen[id], last[action], s.Clusters = true, p.Generation, []rancherapi.Cluster{p.Desired}
			if rapid.Bool().Draw(t, "somebody clears the triggers") {
				p.Desired.Spec.RKEConfig.Triggers = rancherapi.Triggers{}
			}
		}
	})
}

func TestManySnapshotsDoNotMakeTheClusterForgetARestore(t *testing.T) {
	s := live(t, ready)
	restore := rancherapi.OperationOptions{Action: rancherapi.ActionRestore, ID: "incident", Snapshot: "a"}
	for i, o := 0, restore; i < 150; i++ {
		p, err := rancherapi.PlanOperation(s, shop, o)
		testkit.NoError(t, err)
		s.Clusters, o = []rancherapi.Cluster{p.Desired}, rancherapi.OperationOptions{Action: rancherapi.ActionSnapshot,
			ID: fmt.Sprint(i)}
	}
	p, err := rancherapi.PlanOperation(s, shop, restore)
	testkit.NoError(t, err)
	testkit.Equal(t, []any{p.Empty(), strings.Count(s.Clusters[0].Annotations["daytwo.io/operations"], `"id"`)}, []any{true, 101})
}

func TestDeletingBlocksUnlessTheClusterIsKnownToBeEmpty(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pools, wasReady := rapid.Bool().Draw(t, "pools"), rapid.Bool().Draw(t, "ready")
		s := live(t, map[bool]string{false: `rke: {machinePools: null}`}[pools])
		s.Clusters[0].Status.Ready = wasReady
		s.Machines = rapid.SampledFrom([][]rancherapi.Machine{nil, {}, {machine("a", "", "Running")}}).Draw(t, "machines")
		p, err := rancherapi.PlanDelete(s, shop, rancherapi.DeleteOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, p.Err() == nil, !pools && !wasReady && s.Machines != nil && len(s.Machines) == 0)
		testkit.Equal(t, p.Steps[0].Disruption, daytwo.Irreversible)
	})
}

func TestACustomClusterThatWasJustCreatedHasNoNodesToLose(t *testing.T) {
	for conditions, want := range map[string]string{
		`{type: Created, status: "True"}`:                                 "",
		`{type: Created, status: "True"}, {type: Ready, status: Unknown}`: "DeletesMachines?",
	} {
		s := live(t, `rke: {machinePools: null}, cluster: {status: {conditions: [`+conditions+`]}}`)
		s.Machines = nil // as for a standard user without any
		p, err := rancherapi.PlanDelete(s, shop, rancherapi.DeleteOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, codes(p.Plan), want)
	}
}
