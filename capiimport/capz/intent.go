package capz

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // users still write it
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// intent is what some manifests make CAPZ hand to ASO, whichever API they use.
type intent struct {
	*cluster
	objects   []input.Object
	name      string // the Cluster's
	namespace string
	resources []resource
	changes   []capiimport.Change
	findings  []daytwo.Finding
	checks    finding.Coverage
	// doomed lists what goes with the Cluster.
	doomed []string
}

// resource is an ASO object.
type resource struct {
	manifest
	place string
	// lenient is set if the object may have fields that our tables lack.
	lenient bool
	// ignoreCount is set if CAPZ leaves an autoscaled pool's count alone.
	ignoreCount bool
}

func (r resource) azureName() string { return cmp.Or(text(r.Spec, "azureName"), r.Metadata.Name) }

// ASO takes a missing or misspelt policy as its default, which is "manage" as shipped.
func (r resource) written() bool { return r.Metadata.Annotations[policyAnnotation] != "skip" }
func (r resource) deleted() bool {
	return r.written() && r.Metadata.Annotations[policyAnnotation] != "detach-on-delete"
}

type objectReference struct{ Kind, Name string }

// capiCluster and capiPool hold what both Cluster API versions spell alike.
type capiCluster struct {
	Metadata metadata
	Spec     struct {
		ControlPlaneRef, InfrastructureRef objectReference
		ClusterNetwork                     struct{ Services, Pods struct{ CIDRBlocks []string } }
	}
}

type capiPool struct {
	Metadata metadata
	Spec     struct {
		ClusterName string
		Replicas    *int32
		Template    struct {
			Spec struct {
				Version           string
				InfrastructureRef objectReference
			}
		}
	}
}

func (p capiPool) replicas() int32 { return *cmp.Or(p.Spec.Replicas, new(int32(1))) }
func (p capiPool) version() string { return strings.TrimPrefix(p.Spec.Template.Spec.Version, "v") }

func readIntent(c *cluster, files []daytwo.File) (*intent, error) {
	objects, err := input.Manifests(files...)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		if o.Name == "" && strings.Contains(o.APIVersion, coreGroup) {
			return nil, input.Errorf("%s: a %s has no metadata.name", o.Place, o.Kind)
		}
	}
	in := &intent{cluster: c, objects: objects, name: objectName(c.id.name)}
	clusters, err := decodeCore[capiCluster, clusterv1beta1.Cluster, clusterv1.Cluster](objects, "Cluster")
	if err != nil {
		return nil, err
	}
	clusters = slices.DeleteFunc(clusters, func(c capiCluster) bool {
		return !isOneOf(c.Spec.ControlPlaneRef.Kind, ASO.kind("ControlPlane"), Legacy.kind("ControlPlane"))
	})
	if len(clusters) > 1 {
		return nil, input.Errorf("%d Clusters are in %s; give the manifests of one", len(clusters), input.Names(files))
	}
	if len(clusters) == 1 {
		err = in.readCluster(clusters[0])
	} else {
		in.reportWithoutCluster()
	}
	if err == nil {
		err = in.readStandalone()
	}
	if err == nil && len(clusters) == 0 && len(in.ofKind("ManagedCluster")) == 0 {
		err = input.Errorf("no Cluster in %s has a controlPlaneRef to an AzureASOManagedControlPlane or an "+
			"AzureManagedControlPlane; give the Cluster with all its objects, and render a ClusterClass first", input.Names(files))
	}
	return in, err
}

// decodeCore reads Cluster API objects. What a person wrote is first checked
// against the type of its version.
func decodeCore[T, V1Beta1, V1Beta2 any](objects []input.Object, kind string) ([]T, error) {
	groupKind := schema.GroupKind{Group: coreGroup, Kind: kind}
	for _, o := range objects {
		var stored manifest
		strict := map[string]any{coreGroup + "/v1beta1": new(V1Beta1), coreGroup + "/v1beta2": new(V1Beta2)}[o.APIVersion]
		if o.Is(groupKind) && strict != nil && (o.Decode(&stored) != nil || stored.Metadata.UID == "") {
			if err := o.DecodeStrict(strict); err != nil {
				return nil, err
			}
		}
	}
	return input.DecodeAll[T](objects, groupKind)
}

func (in *intent) readCluster(c capiCluster) error {
	in.name, in.namespace = c.Metadata.Name, c.Metadata.Namespace
	pools, err := decodeCore[capiPool, clusterv1beta1.MachinePool, clusterv1.MachinePool](in.objects, "MachinePool")
	if err != nil {
		return err
	}
	in.reportUnreferenced(pools)
	pools = slices.DeleteFunc(pools, func(p capiPool) bool {
		known := slices.ContainsFunc(in.objects, func(o input.Object) bool {
			return o.Is(schema.GroupKind{Group: coreGroup, Kind: "Cluster"}) && o.Name == p.Spec.ClusterName
		})
		if !known {
			in.predict(capiimport.EffectUnknown, daytwo.ObjectName("MachinePool", p.Metadata.Namespace, p.Metadata.Name),
				"Add that Cluster, or correct clusterName.", "The Cluster %s is not in the manifests, so what CAPZ would do with this pool is not predicted.", p.Spec.ClusterName)
		}
		return p.Spec.ClusterName != in.name
	})
	if isOneOf(c.Spec.ControlPlaneRef.Kind, Legacy.kind("ControlPlane")) {
		return in.readLegacy(c, pools)
	}
	return in.readASO(c, pools)
}

// reportUnreferenced keeps a pool from passing unjudged because its MachinePool
// is in a file that was not given.
func (in *intent) reportUnreferenced(pools []capiPool) {
	for _, o := range in.objects {
		names := func(p capiPool) bool {
			to := p.Spec.Template.Spec.InfrastructureRef
			return isOneOf(to.Kind, o.Kind) && to.Name == o.Name
		}
		if isOneOf(o.Kind, ASO.kind("MachinePool"), Legacy.kind("MachinePool")) && !slices.ContainsFunc(pools, names) {
			in.predict(capiimport.EffectUnknown, daytwo.ObjectName(o.Kind, o.Namespace, o.Name), "Add its MachinePool, or remove it.",
				"No MachinePool in the manifests refers to this object, so what CAPZ would do with it is not predicted.")
		}
	}
}

// reportWithoutCluster keeps CAPZ's objects from passing unjudged beside standalone ones.
func (in *intent) reportWithoutCluster() {
	for _, o := range in.objects {
		if strings.HasPrefix(o.Kind, ASO.kind("")) || strings.HasPrefix(o.Kind, Legacy.kind("")) {
			in.predict(capiimport.EffectUnknown, daytwo.ObjectName(o.Kind, o.Namespace, o.Name), "Add its Cluster.",
				"This object's Cluster is not in the manifests, so what CAPZ would do with it is not predicted.")
		}
	}
}

// readStandalone takes the ASO objects that stand by themselves, as they do when
// CAPZ adopts by annotation.
func (in *intent) readStandalone() error {
	for _, o := range in.objects {
		if !strings.Contains(o.APIVersion, ".azure.com/") {
			continue
		}
		r := resource{place: o.Place}
		if err := o.Decode(&r.manifest); err != nil {
			return err
		}
		r.lenient = r.Metadata.UID != ""
		if !slices.ContainsFunc(in.ofKind(r.Kind), func(e resource) bool { return e.Metadata.Name == o.Name }) {
			in.resources = append(in.resources, r)
		}
	}
	return nil
}

// follow finds the object that a reference names. Unless it came from a server,
// its spec may hold only the given fields.
func (in *intent) follow(to objectReference, kind string, fields []string) (resource, error) {
	i := slices.IndexFunc(in.objects, func(o input.Object) bool {
		return o.Is(schema.GroupKind{Group: infraGroup, Kind: kind}) && isOneOf(to.Kind, kind) && o.Name == to.Name &&
			(o.Namespace == in.namespace || o.Namespace == "" || in.namespace == "")
	})
	if i < 0 {
		return resource{}, input.Errorf("the manifests of Cluster %s have no %s named %q", in.name, kind, to.Name)
	}
	r := resource{place: in.objects[i].Place}
	if err := in.objects[i].Decode(&r.manifest); err != nil {
		return r, err
	}
	if r.Spec == nil {
		r.Spec = object{}
	}
	if r.lenient = r.Metadata.UID != ""; r.lenient {
		return r, nil
	}
	return r, misspelt(r.place, strangers("", r.Spec, fields))
}

// strangers lists the paths in a value that are neither known nor lead to one.
func strangers(path string, value any, known []string) (found []string) {
	if slices.Contains(known, path) {
		return nil
	}
	if path != "" && !slices.ContainsFunc(known, func(k string) bool { return strings.HasPrefix(k, path+".") }) {
		return []string{path}
	}
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			found = append(found, strangers(path, item, known)...)
		}
	case object:
		for _, key := range sortedKeys(value) {
			found = append(found, strangers(joinPath(path, key), value[key], known)...)
		}
	}
	return found
}

func misspelt(place string, paths []string) error {
	if len(paths) == 0 {
		return nil
	}
	return input.Errorf("%s: unknown field spec.%s (check the spelling and the letter case)",
		place, strings.Join(paths, ", spec."))
}

func (in *intent) ofKind(kind string) []resource {
	return slices.DeleteFunc(slices.Clone(in.resources), func(r resource) bool { return r.Kind != kind })
}

func (in *intent) predict(effect capiimport.Effect, about, fix, format string, args ...any) {
	in.changes = append(in.changes,
		capiimport.Change{Effect: effect, Object: about, Description: fmt.Sprintf(format, args...), Fix: fix})
}
