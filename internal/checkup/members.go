package checkup

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/rancherapi"
)

const (
	capiGroup         = "cluster.x-k8s.io"
	controlPlaneGroup = "controlplane." + capiGroup
	bootstrapGroup    = "bootstrap." + capiGroup
)

var (
	rancherKind = schema.GroupKind{Group: "provisioning.cattle.io", Kind: "Cluster"}
	clusterKind = schema.GroupKind{Group: capiGroup, Kind: "Cluster"}
	machineKind = schema.GroupKind{Group: capiGroup, Kind: "Machine"}
	configKind  = schema.GroupKind{Group: bootstrapGroup, Kind: "KubeadmConfig"}
	workerKinds = []schema.GroupKind{{Group: capiGroup, Kind: "MachineDeployment"}, {Group: capiGroup, Kind: "MachinePool"}}
	// templateKinds are those whose settings cloudprovider reads.
	templateKinds = []schema.GroupKind{
		{Group: controlPlaneGroup, Kind: "KubeadmControlPlane"}, {Group: controlPlaneGroup, Kind: "RKE2ControlPlane"},
		{Group: bootstrapGroup, Kind: "KubeadmConfigTemplate"}, {Group: bootstrapGroup, Kind: "RKE2ConfigTemplate"},
		configKind, {Group: bootstrapGroup, Kind: "RKE2Config"},
	}
)

// member is a workload cluster, as its management cluster knows it.
type member struct {
	types.NamespacedName
	rancher  *rancherapi.Cluster
	initNode *initnode.Snapshot
	// clusterAPI is set if it has a Cluster API Cluster.
	clusterAPI bool
	// objects are that Cluster, its control plane, and its workers with their bootstrap templates.
	objects []input.Object
}

func (m member) secretName() string { return m.Name + "-kubeconfig" }

func (m member) provisioned() bool {
	return m.initNode != nil || m.rancher != nil && m.rancher.Spec.RKEConfig != nil
}

func (m member) hasTemplates() bool { return holds(m.objects, templateKinds...) }

func (m member) newCluster() *Cluster {
	c := &Cluster{Name: m.String(), Kind: "Cluster API"}
	if m.provisioned() {
		c.Kind = "Rancher"
	} else if m.rancher != nil {
		c.Kind = "imported into Rancher"
	}
	if m.rancher != nil {
		c.Version = m.rancher.Spec.KubernetesVersion
	}
	return c
}

func holds(objects []input.Object, kinds ...schema.GroupKind) bool {
	return slices.ContainsFunc(objects, func(o input.Object) bool { return slices.ContainsFunc(kinds, o.Is) })
}

type reference struct{ Kind, Name string }

// links are the fields that tie Cluster API's objects to a cluster.
type links struct {
	Metadata struct{ OwnerReferences []json.RawMessage }
	Spec     struct {
		ClusterName     string
		ControlPlaneRef reference
		Template        struct {
			Spec struct{ Bootstrap struct{ ConfigRef reference } }
		}
	}
}

// membersOf lists the workload clusters, by name.
func membersOf(objects []input.Object, initNodes []initnode.Snapshot) ([]*member, error) {
	members := map[types.NamespacedName]*member{}
	named := func(namespace, name string) *member {
		key := types.NamespacedName{Namespace: namespace, Name: name}
		members[key] = cmp.Or(members[key], &member{NamespacedName: key})
		return members[key]
	}
	templates := map[[3]string][]input.Object{}
	for _, o := range objects {
		if slices.ContainsFunc(templateKinds, o.Is) {
			templates[[3]string{o.Namespace, o.Kind, o.Name}] = []input.Object{o}
		}
	}
	for _, o := range objects {
		switch {
		case o.Is(rancherKind):
			cluster := &rancherapi.Cluster{}
			if err := o.Decode(cluster); err != nil {
				return nil, err
			}
			if o.Namespace != "fleet-local" || o.Name != "local" || cluster.Spec.RKEConfig != nil { // the management cluster itself
				named(o.Namespace, o.Name).rancher = cluster
			}
		case o.Is(clusterKind), slices.ContainsFunc(workerKinds, o.Is):
			var l links
			if err := o.Decode(&l); err != nil {
				return nil, err
			}
			name, to := l.Spec.ClusterName, l.Spec.Template.Spec.Bootstrap.ConfigRef
			if o.Is(clusterKind) {
				name, to = o.Name, l.Spec.ControlPlaneRef
			}
			m := named(o.Namespace, name)
			m.clusterAPI = m.clusterAPI || o.Is(clusterKind)
			m.objects = slices.Concat(m.objects, []input.Object{o}, templates[[3]string{o.Namespace, to.Kind, to.Name}])
		}
	}
	for i, s := range initNodes {
		named(s.Namespace, s.Name).initNode = &initNodes[i]
	}
	all := slices.SortedFunc(maps.Values(members), func(a, b *member) int { return strings.Compare(a.String(), b.String()) })
	return slices.DeleteFunc(all, func(m *member) bool { return !m.clusterAPI && m.rancher == nil && m.initNode == nil }), nil
}
