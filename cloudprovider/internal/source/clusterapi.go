package source

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/input"
)

const (
	coreGroup         = "cluster.x-k8s.io"
	controlPlaneGroup = "controlplane.cluster.x-k8s.io"
	bootstrapGroup    = "bootstrap.cluster.x-k8s.io"
)

type reference struct {
	Kind      string `json:"kind"`
	Name      string `json:"name"`
	Namespace string `json:"namespace"`
}

// linked holds the fields, of any of Cluster API's kinds, that tie objects together.
type linked struct {
	input.Object `json:"-"`
	Metadata     struct {
		OwnerReferences []reference `json:"ownerReferences"`
	} `json:"metadata"`
	Spec struct {
		// Cluster
		ControlPlaneRef reference `json:"controlPlaneRef"`
		Topology        struct {
			Class    string    `json:"class"`
			ClassRef reference `json:"classRef"`
			Version  string    `json:"version"`
		} `json:"topology"`
		// A control plane
		Version string `json:"version"`
		// MachineDeployment and MachinePool
		ClusterName string `json:"clusterName"`
		Template    struct {
			Spec struct {
				Version   string `json:"version"`
				Bootstrap struct {
					ConfigRef reference `json:"configRef"`
				} `json:"bootstrap"`
			} `json:"spec"`
		} `json:"template"`
	} `json:"spec"`
	used bool
}

// member is an object that configures some of a cluster's machines.
type member struct {
	input.Object
	// machines names them, and name the object.
	machines, name string
	version        string
}

func memberOf(o input.Object, machines, version string) member {
	return member{Object: o, machines: machines, name: describe(o), version: version}
}

// body decodes the spec, which a template has one level down, and returns the path to it.
func body[Spec any](m member) (spec Spec, prefix string, err error) {
	type object struct {
		Spec Spec `json:"spec"`
	}
	if !strings.HasSuffix(m.Kind, "Template") {
		var plain object
		err = m.Decode(&plain)
		return plain.Spec, "spec.", err
	}
	var wrapped struct {
		Spec struct {
			Template object `json:"template"`
		} `json:"spec"`
	}
	err = m.Decode(&wrapped)
	return wrapped.Spec.Template.Spec, "spec.template.spec.", err
}

// memberReaders is by kind, without "Template".
var memberReaders = map[string]func(*Cluster, member) error{
	"KubeadmControlPlane": (*Cluster).addKubeadmControlPlane, "KubeadmConfig": (*Cluster).addKubeadmConfig,
	"RKE2ControlPlane": (*Cluster).addRKE2ControlPlane, "RKE2Config": (*Cluster).addRKE2Config,
}

func readerOf(kind string) func(*Cluster, member) error {
	return memberReaders[strings.TrimSuffix(kind, "Template")]
}

var machineTemplate = regexp.MustCompile(`"(AWS|Azure|GCP|OpenStack|VSphere)MachineTemplate"`)

// capiObjects is the objects of Cluster API in some files, while they are sorted into clusters.
type capiObjects struct {
	objects  []*linked
	clusters []*Cluster
	// byName holds clusters by namespace and name, if a Cluster or a MachineDeployment gives it.
	byName map[[2]string]*Cluster
}

// capiKind returns the right spelling of a kind that is read. Letter case does not count.
func capiKind(o input.Object) (string, bool) {
	var kinds []string
	switch {
	case inGroup(o, coreGroup):
		kinds = []string{"Cluster", "ClusterClass", "MachineDeployment", "MachinePool"}
	case inGroup(o, controlPlaneGroup), inGroup(o, bootstrapGroup):
		for kind := range memberReaders {
			kinds = append(kinds, kind, kind+"Template")
		}
	}
	if i := slices.IndexFunc(kinds, func(kind string) bool { return strings.EqualFold(kind, o.Kind) }); i >= 0 {
		return kinds[i], true
	}
	return "", false
}

func readClusterAPI(objects []input.Object) ([]*Cluster, error) {
	all := &capiObjects{byName: map[[2]string]*Cluster{}}
	for _, o := range objects {
		if kind, isRead := capiKind(o); isRead {
			o.Kind = kind
			l := &linked{Object: o}
			if err := o.Decode(l); err != nil {
				return nil, err
			}
			all.objects = append(all.objects, l)
		}
	}
	for _, step := range []struct {
		kinds string
		read  func(*linked) error
	}{
		{"ClusterClass", all.readClass}, {"Cluster", all.readCluster},
		{"KubeadmControlPlane RKE2ControlPlane", all.readUnused}, {"MachineDeployment MachinePool", all.readWorkers},
		{"KubeadmControlPlaneTemplate RKE2ControlPlaneTemplate", all.readUnused},
		{"KubeadmConfigTemplate RKE2ConfigTemplate KubeadmConfig RKE2Config", all.readUnused},
	} {
		for _, o := range all.ofKind(strings.Fields(step.kinds)...) {
			if err := step.read(o); err != nil {
				return nil, err
			}
		}
	}
	return all.clusters, nil
}

func (all *capiObjects) ofKind(kinds ...string) []*linked {
	return slices.DeleteFunc(slices.Clone(all.objects), func(o *linked) bool { return !slices.Contains(kinds, o.Kind) })
}

func (all *capiObjects) newCluster() *Cluster {
	all.clusters = append(all.clusters, &Cluster{})
	return all.clusters[len(all.clusters)-1]
}

// follow returns the object that another refers to. If there is none, it says so in the cluster.
func (all *capiObjects) follow(from *linked, to reference, c *Cluster) *linked {
	namespace := cmp.Or(to.Namespace, from.Namespace)
	for _, o := range all.ofKind(to.Kind) {
		if o.Name == to.Name && (o.Namespace == namespace || o.Namespace == "" || namespace == "") {
			o.used = true
			return o
		}
	}
	why := "only the providers for kubeadm and RKE2 are read"
	if readerOf(to.Kind) != nil || to.Kind == "ClusterClass" {
		why = "it is not in the files; add the output of: " + getCommand(to, namespace)
	}
	if to.Kind != "" {
		c.skip(to.Kind+" "+to.Name, why)
	}
	return nil
}

var objectName = regexp.MustCompile(`^[a-z0-9][a-z0-9.-]*$`)

// getCommand puts no text of the user's in a command, unless it is a plain name.
func getCommand(to reference, namespace string) string {
	command := "kubectl get " + strings.ToLower(to.Kind)
	if objectName.MatchString(to.Name) && objectName.MatchString(namespace) {
		return fmt.Sprintf("%s %s -n %s -o yaml", command, to.Name, namespace)
	}
	return command + " -A -o yaml"
}

func (c *Cluster) addMember(m member) error {
	c.noteCloud(m.Object)
	return readerOf(m.Kind)(c, m)
}

func (c *Cluster) noteCloud(o input.Object) {
	if found := machineTemplate.FindSubmatch(o.JSON); found != nil {
		c.Cloud = strings.ToLower(string(found[1]))
	}
}

func (o *linked) class() reference {
	class := o.Spec.Topology.ClassRef
	class.Kind, class.Name = "ClusterClass", cmp.Or(class.Name, o.Spec.Topology.Class)
	return class
}

func (all *capiObjects) readCluster(o *linked) error {
	if o.used { // by its class, and it has no control plane of its own yet
		return nil
	}
	c := all.newCluster()
	all.byName[[2]string{o.Namespace, o.Name}] = c
	if o.Spec.ControlPlaneRef.Kind == "" && o.class().Name != "" {
		all.follow(o, o.class(), c)
	}
	if found := all.follow(o, o.Spec.ControlPlaneRef, c); found != nil {
		return c.addMember(memberOf(found.Object, "the control plane "+found.Name, found.Spec.Version))
	}
	return nil
}

// only returns the one cluster that there is, or else a new one.
func (all *capiObjects) only() *Cluster {
	if len(all.clusters) == 1 {
		return all.clusters[0]
	}
	return all.newCluster()
}

func (all *capiObjects) readWorkers(o *linked) error {
	key, spec := [2]string{o.Namespace, o.Spec.ClusterName}, o.Spec.Template.Spec
	if all.byName[key] == nil && len(all.byName) == 0 {
		all.byName[key] = all.only()
	} else if all.byName[key] == nil {
		all.byName[key] = all.newCluster()
	}
	if found := all.follow(o, spec.Bootstrap.ConfigRef, all.byName[key]); found != nil {
		return all.byName[key].addMember(memberOf(found.Object, o.Kind+" "+o.Name, spec.Version))
	}
	return nil
}

// readUnused reads what nothing in the files refers to. A bootstrap configuration that has
// an owner is then a Machine's copy, or a template that its cluster no longer uses.
func (all *capiObjects) readUnused(o *linked) error {
	var c *Cluster
	switch {
	case o.used, inGroup(o.Object, bootstrapGroup) && len(o.Metadata.OwnerReferences) > 0 && len(all.clusters) > 0:
		return nil
	case inGroup(o.Object, bootstrapGroup):
		c = all.only()
	default:
		c = all.newCluster()
	}
	return c.addMember(memberOf(o.Object, "the machines of "+o.Name, o.Spec.Version))
}
