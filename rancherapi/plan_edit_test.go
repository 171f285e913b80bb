package rancherapi_test

import (
	"fmt"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

func TestAnEditOfAStoredCluster(t *testing.T) {
	const deleting = `cluster: {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z", finalizers: [%s]}}, rke: {machineGlobalConfig: {cni: weave}}`
	const pinned = `cluster: {metadata: {labels: {rke.cattle.io/init-node-machine-id: a}}}, `
	for name, test := range map[string]struct{ before, after, codes, steps string }{
		"nothing":                   {},
		"a finalizer goes":          {fmt.Sprintf(deleting, "a"), fmt.Sprintf(deleting, ""), "", ""},
		"Rancher adds a schema":     {``, `workers: {dynamicSchemaSpec: "{}"}`, "", ""},
		"the schema is dropped":     {`workers: {dynamicSchemaSpec: "{}"}`, ``, "ReplacesMachines?", "replace-machines"},
		"a new pool":                {`workers: null, servers: {workerRole: true}`, `servers: {workerRole: true}`, "", "update"},
		"a pool shrinks":            {``, `workers: {quantity: 1}`, "DeletesMachines?", "update delete-machines"},
		"a quantity is left out":    {``, `workers: {quantity: null}`, "DeletesMachines?", "update delete-machines"},
		"another config":            {``, `workers: {machineConfigRef: {name: new}}`, "ReplacesMachines?", "update replace-machines"},
		"another CNI":               {``, global(`cni: cilium`), "ChangesNetwork?", "update"},
		"a pinned init node may go": {pinned + `servers: {quantity: 5}`, pinned, "DeletesMachines? PinnedInitNode? RestartsOthers", "update delete-machines"},
		"a snapshot":                {``, `rke: {etcdSnapshotCreate: {generation: 1}}`, "", "snapshot"},
		"a restore":                 {``, `rke: {etcdSnapshotRestore: {name: a, generation: 1}}`, "RestoresEtcd? SnapshotUnusable?", "restore"},
		"an old restore comes back": {`rke: {etcdSnapshotRestore: {name: b, generation: 2}}`, `rke: {etcdSnapshotRestore: {name: a, generation: 1}}`,
			"RestoresEtcd? SnapshotUnusable?", "restore"},
		"a restore is cleared": {`rke: {etcdSnapshotRestore: {name: a, generation: 1}}`, ``, "", ""},
		"an imported cluster":  {`spec: {rkeConfig: null}`, `spec: {rkeConfig: null, enableNetworkPolicy: true}`, "", ""},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := declare(t, test.before).Clusters[0], declare(t, test.after).Clusters[0]
			before.Status.Ready = true
			p, err := rancherapi.PlanEdit(rancherapi.Snapshot{}, &before, &after, rancherapi.ApplyOptions{})
			testkit.NoError(t, err)
			var steps []string
			for _, step := range p.Steps {
				steps = append(steps, string(step.Action))
			}
			testkit.Equal(t, [2]string{loud(p.Plan), strings.Join(steps, " ")}, [2]string{test.codes, test.steps})
		})
	}
	created := declare(t, `workers: {labels: {kubernetes.io/role: a}}`).Clusters[0]
	p, err := rancherapi.PlanEdit(rancherapi.Snapshot{}, nil, &created, rancherapi.ApplyOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, codes(p.Plan), "InvalidValue!")
	_, err = rancherapi.PlanEdit(rancherapi.Snapshot{}, &created, nil, rancherapi.ApplyOptions{})
	invalid(t, err, "the new Cluster")
}

func TestAnEditBlocksAsTheSameDeclarationDoes(t *testing.T) {
	edits := rapid.SampledFrom([]string{``, `workers: {quantity: 1}`, `servers: {quantity: 2}`, `workers: {name: b}`, global(`cni: cilium`),
		global(`profile: cis-1.6`), `spec: {kubernetesVersion: v1.32.0+rke2r1}`, `rke: {dataDirectories: {k8sDistro: /a}}`})
	rapid.Check(t, func(t *rapid.T) {
		s, d := live(t, edits.Draw(t, "before")), declare(t, edits.Draw(t, "after"))
		given := testkit.JSON(t, []any{s, d})
		p, err := rancherapi.PlanEdit(s, &s.Clusters[0], &d.Clusters[0], rancherapi.ApplyOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, testkit.JSON(t, []any{s, d}), given)
		testkit.Equal(t, testkit.Codes(testkit.ViaJSON(t, p).Plan, daytwo.Blocker), testkit.Codes(plan(t, s, d).Plan, daytwo.Blocker))
	})
}

func TestASnapshotFromObjectsInHand(t *testing.T) {
	d := declare(t, "")
	loose := &unstructured.Unstructured{Object: tree.From(d.MachineConfigs[1])}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "fleet-default", Name: "a"}, StringData: map[string]string{"a": "hunter2"}}
	s, err := rancherapi.NewSnapshot(&rancherapi.ClusterList{Items: d.Clusters}, &d.MachineConfigs[0], loose, secret, &corev1.ConfigMapList{})
	testkit.NoError(t, err)
	testkit.Equal(t, []any{plan(t, s, d).Empty(), len(s.MachineConfigs), s.Machines == nil, s.ConfigMaps, s.Secrets},
		[]any{true, 2, true, []rancherapi.NamedObject{}, []rancherapi.NamedObject{{Kind: "Secret", Namespace: "fleet-default", Name: "a"}}})
	d.Clusters[0].Pools()[1].Labels["tier"] = "db"
	testkit.Equal(t, plan(t, s, d).Empty(), false)
	_, err = rancherapi.NewSnapshot(nil)
	invalid(t, err, "nil")
}
