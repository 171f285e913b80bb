package acceptance

import (
	"fmt"
	"regexp"
	"slices"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // Rancher serves it
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/rancherapi"
)

func sampleDump(t *testing.T, name string) daytwo.File {
	return testkit.File(t, root+"/examples/tour/samples/"+name+".yaml")
}

// erased lets functions with different results stand in one table.
func erased[In, Out any](f func(...In) (Out, error)) func(...In) (any, error) {
	return func(in ...In) (any, error) { return f(in...) }
}

func newMigrationSnapshot(objects ...runtime.Object) (capiimport.MigrationSnapshot, error) {
	return capiimport.NewMigrationSnapshot(nil, objects...)
}

const workloads = `
{apiVersion: v1, kind: Node, metadata: {name: a}}
---
{apiVersion: v1, kind: Pod, metadata: {namespace: a, name: a}, spec: {containers: [{name: a, env: [{name: A, value: ` + canary + `}]}]}}
---
{apiVersion: v1, kind: PersistentVolume, metadata: {name: a}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {namespace: a, name: a}}
---
{apiVersion: apps/v1, kind: DaemonSet, metadata: {namespace: kube-system, name: kube-proxy}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: daytwo-migrations}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {namespace: kube-system, name: aws-auth}, data: {mapRoles: "[{rolearn: a}]"}}
`

// forms returns a dump's objects in each way that a client gives them. Typed ones come without their kind.
func forms(t *testing.T, dump daytwo.File) map[string][]runtime.Object {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, clusterv1beta1.AddToScheme, clusterv1.AddToScheme, rancherapi.AddToScheme)
	testkit.NoError(t, builder.AddToScheme(scheme))
	all := map[string][]runtime.Object{}
	for _, form := range []string{"typed", "unstructured"} {
		items := map[schema.GroupVersionKind][]runtime.Object{}
		for _, loose := range kubetest.Objects(t, dump) {
			object, kind := runtime.Object(loose), loose.GroupVersionKind()
			if typed, err := scheme.New(kind); err == nil && form == "typed" {
				testkit.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(loose.Object, typed))
				typed.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
				object = typed
			}
			all[form], items[kind] = append(all[form], object), append(items[kind], object)
		}
		for kind, objects := range items {
			kind.Kind += "List"
			list, err := scheme.New(kind)
			if err != nil || form != "typed" {
				list = &unstructured.UnstructuredList{}
				list.GetObjectKind().SetGroupVersionKind(kind)
			}
			testkit.NoError(t, meta.SetList(list, objects))
			all[form+" lists"] = append(all[form+" lists"], list)
		}
	}
	return all
}

func TestEveryPackageTakesObjectsInHandAlike(t *testing.T) {
	inline := daytwo.File{Name: "workloads", Data: []byte(workloads)}
	for name, c := range map[string]struct {
		dump   daytwo.File
		decode func(...daytwo.File) (any, error)
		build  func(...runtime.Object) (any, error)
	}{
		"initnode":      {sampleDump(t, "initnode"), erased(initnode.DecodeSnapshots), erased(initnode.NewSnapshots)},
		"nodeprops":     {sampleDump(t, "nodeprops"), erased(nodeprops.DecodeSnapshot), erased(nodeprops.NewSnapshot)},
		"cloudprovider": {sampleDump(t, "cloudprovider"), erased(cloudprovider.DecodeSnapshot), erased(cloudprovider.NewSnapshot)},
		"rancherapi":    {sampleDump(t, "rancherapi-live"), erased(rancherapi.DecodeSnapshot), erased(rancherapi.NewSnapshot)},
		"capa":          {inline, erased(capa.DecodeWorkload), erased(capa.NewWorkload)},
		"capiimport":    {inline, nil, erased(newMigrationSnapshot)},
	} {
		t.Run(name, func(t *testing.T) {
			given := forms(t, c.dump)
			want, err := c.build(given["typed"]...)
			if c.decode != nil {
				want, err = c.decode(c.dump)
			}
			testkit.NoError(t, err)
			for form, objects := range given {
				t.Run(form, func(t *testing.T) {
					before := testkit.JSON(t, objects)
					got, err := c.build(objects...)
					testkit.NoError(t, err)
					testkit.Equal(t, withoutKinds(t, got), withoutKinds(t, want))
					testkit.Lacks(t, testkit.JSON(t, got), canary)
					testkit.Equal(t, testkit.JSON(t, objects), before)
				})
			}
			for says, bad := range map[string]runtime.Object{
				"is nil": nil, "empty list": (*corev1.ConfigMap)(nil), "only one page": &appsv1.DeploymentList{ListMeta: metav1.ListMeta{Continue: "more"}},
			} {
				_, err := c.build(append(slices.Clip(given["typed"]), bad)...)
				testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, says)
			}
		})
	}
	testkit.ErrorIs(t, new(initnode.Collector).Add(nil), daytwo.ErrInvalidInput, "is nil")
}

// withoutKinds leaves out what a typed object lacks.
func withoutKinds(t *testing.T, snapshot any) string {
	return ownKind.ReplaceAllString(squeeze(testkit.JSON(t, snapshot)), "")
}

var ownKind = regexp.MustCompile(`"kind": ?"\w+", ?"apiVersion": ?"[^"]+", ?`)

func TestWhatIsLeftOutIsUnknownAndAnEmptyListIsNone(t *testing.T) {
	without := func(dump daytwo.File, kind string) (rest []runtime.Object, empty runtime.Object) {
		list := &unstructured.UnstructuredList{}
		for _, object := range kubetest.Objects(t, dump) {
			if gvk := object.GroupVersionKind(); gvk.GroupKind().String() == kind {
				list.SetGroupVersionKind(gvk.GroupVersion().WithKind(gvk.Kind + "List"))
			} else {
				rest = append(rest, object)
			}
		}
		return rest, list
	}
	inline := daytwo.File{Name: "workloads", Data: []byte(workloads)}
	for _, c := range []struct {
		dump            daytwo.File
		kind            string
		empty           runtime.Object
		see             func(...runtime.Object) (any, error)
		unknown, absent string
	}{
		{sampleDump(t, "initnode"), "Machine.cluster.x-k8s.io", nil, seeing(initnode.NewSnapshot, func(s initnode.Snapshot) any { return s.Machines }),
			"no Machine.cluster.x-k8s.io was given", "[] <nil>"},
		{sampleDump(t, "initnode"), "Cluster.cluster.x-k8s.io", nil, seeing(initnode.NewSnapshot, func(s initnode.Snapshot) any { return s.PauseError != "" }),
			"false <nil>", "true <nil>"},
		{sampleDump(t, "nodeprops"), "ConfigMap", &corev1.ConfigMap{}, seeing(nodeprops.NewSnapshot, func(s nodeprops.Snapshot) any { return s.Records != nil }),
			"false <nil>", "true <nil>"},
		{sampleDump(t, "cloudprovider"), "PersistentVolume", nil, seeing(cloudprovider.NewSnapshot, func(s cloudprovider.Snapshot) any { return s.Volumes != nil }),
			"false <nil>", "true <nil>"},
		{sampleDump(t, "rancherapi-live"), "Machine.cluster.x-k8s.io", &clusterv1.MachineList{},
			seeing(rancherapi.NewSnapshot, func(s rancherapi.Snapshot) any { return s.Machines != nil }), "false <nil>", "true <nil>"},
		{inline, "ConfigMap", &corev1.ConfigMap{}, seeing(capa.NewWorkload, func(w capa.Workload) any { return w.Auth != nil }), "false <nil>", "true <nil>"},
		{inline, "DaemonSet.apps", nil, seeing(capa.NewWorkload, func(w capa.Workload) any { return w.KubeProxy }), "no DaemonSet.apps was given", "false <nil>"},
		{inline, "PodDisruptionBudget.policy", &policyv1.PodDisruptionBudgetList{},
			seeing(newMigrationSnapshot, func(s capiimport.MigrationSnapshot) any { return s.Budgets }), "no PodDisruptionBudget.policy was given", "[] <nil>"},
		{inline, "ConfigMap", &corev1.ConfigMap{},
			seeing(newMigrationSnapshot, func(s capiimport.MigrationSnapshot) any { return s.Unread["Record"] == "" }), "false <nil>", "true <nil>"},
		{inline, "Service", &corev1.ServiceList{},
			seeing(newMigrationSnapshot, func(s capiimport.MigrationSnapshot) any { return s.Unread["Services"] == "" }), "false <nil>", "true <nil>"},
	} {
		t.Run(c.kind, func(t *testing.T) {
			rest, empty := without(c.dump, c.kind)
			if c.empty != nil {
				empty = c.empty
			}
			testkit.Contains(t, fmt.Sprintln(c.see(rest...)), c.unknown)
			testkit.Contains(t, fmt.Sprintln(c.see(append(rest, empty)...)), c.absent)
		})
	}
}

func seeing[S any](build func(...runtime.Object) (S, error), part func(S) any) func(...runtime.Object) (any, error) {
	return func(objects ...runtime.Object) (any, error) {
		s, err := build(objects...)
		return part(s), err
	}
}

func TestAnObjectThatWouldMisleadIsAnError(t *testing.T) {
	inline := daytwo.File{Name: "workloads", Data: []byte(workloads)}
	for _, c := range []struct {
		dump  daytwo.File
		at    int
		build func(...runtime.Object) (any, error)
	}{
		{sampleDump(t, "initnode"), 3, erased(initnode.NewSnapshot)}, {sampleDump(t, "cloudprovider"), 0, erased(cloudprovider.NewSnapshot)},
		{inline, 1, erased(newMigrationSnapshot)}, {inline, 4, erased(capa.NewWorkload)},
	} {
		objects := forms(t, c.dump)["unstructured"]
		_, err := c.build(append(slices.Clip(objects), objects[c.at])...)
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "is there twice")
		partial := &metav1.PartialObjectMetadata{}
		testkit.NoError(t, runtime.DefaultUnstructuredConverter.FromUnstructured(objects[c.at].(*unstructured.Unstructured).Object, partial))
		objects[c.at] = partial
		_, err = c.build(objects...)
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "only metadata")
	}
}
