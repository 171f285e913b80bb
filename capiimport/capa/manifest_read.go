package capa

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	clusterv1beta1 "sigs.k8s.io/cluster-api/api/core/v1beta1" //nolint:staticcheck // many still write it
	clusterv1 "sigs.k8s.io/cluster-api/api/core/v1beta2"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

const (
	coreGroup           = "cluster.x-k8s.io"
	infrastructureGroup = "infrastructure.cluster.x-k8s.io"
	capaVersion         = "v1beta2"
)

var (
	clusterKind         = schema.GroupKind{Group: coreGroup, Kind: "Cluster"}
	machinePoolKind     = schema.GroupKind{Group: coreGroup, Kind: "MachinePool"}
	deploymentKind      = schema.GroupKind{Group: coreGroup, Kind: "MachineDeployment"}
	controlPlaneKind    = schema.GroupKind{Group: "controlplane.cluster.x-k8s.io", Kind: "AWSManagedControlPlane"}
	managedClusterKind  = schema.GroupKind{Group: infrastructureGroup, Kind: "AWSManagedCluster"}
	managedPoolKind     = schema.GroupKind{Group: infrastructureGroup, Kind: "AWSManagedMachinePool"}
	selfManagedPoolKind = schema.GroupKind{Group: infrastructureGroup, Kind: "AWSMachinePool"}
	machineTemplateKind = schema.GroupKind{Group: infrastructureGroup, Kind: "AWSMachineTemplate"}
	fargateKind         = schema.GroupKind{Group: infrastructureGroup, Kind: "AWSFargateProfile"}
)

// manifests is what CAPA takes from the objects of one cluster.
type manifests struct {
	// name is the Cluster's, and object names the control plane.
	name, object string
	spec         controlPlaneSpec
	pools        []pool
	machines     []machines
	fargate      []string
	// oidcRecorded means that CAPA has already dealt with the OIDC provider.
	oidcRecorded bool
	// keepsGarbage means that deletion spares the Services' load balancers.
	keepsGarbage bool
	doubts       []daytwo.Finding
}

// pool is an AWSManagedMachinePool with its MachinePool's settings.
type pool struct {
	object     string
	spec       poolSpec
	replicas   *int32
	version    string
	autoscaled bool
	// bootstrap is set only on a pool that is written with a launch template.
	bootstrap reference
}

// machines is a MachineDeployment or a self-managed MachinePool.
type machines struct{ object, name, profile string }

// nodeRoles returns the roles that CAPA maps in aws-auth. It takes an instance
// profile's name for a role's.
func (m manifests) nodeRoles() []string {
	var names []string
	for _, pool := range m.pools {
		names = append(names, pool.spec.RoleName)
	}
	for _, group := range m.machines {
		names = append(names, group.profile)
	}
	slices.Sort(names)
	return filter(slices.Compact(names), func(name string) bool { return name != "" })
}

// reader remembers its first error.
type reader struct {
	objects []input.Object
	err     error
}

// decode fills v, and first refuses what a person misspelt by decoding into
// shape. An object that a server has stored may have fields newer than ours.
func (r *reader) decode(o input.Object, v, shape any) {
	if o.Name == "" {
		r.err = cmp.Or(r.err, input.Errorf("%s: a %s has no metadata.name", o.Place, o.Kind))
	}
	var stored struct{ Metadata struct{ UID string } }
	if r.err = cmp.Or(r.err, o.Decode(&stored)); shape != nil && stored.Metadata.UID == "" {
		r.err = cmp.Or(r.err, o.DecodeStrict(shape))
	}
	r.err = cmp.Or(r.err, o.Decode(v))
}

func (r *reader) all(kind schema.GroupKind, namespace string) []input.Object {
	return filter(r.objects, func(o input.Object) bool {
		return o.Is(kind) && (namespace == "" || o.Namespace == "" || o.Namespace == namespace)
	})
}

func capiShape[Old, New any](o input.Object) any {
	if strings.HasSuffix(o.APIVersion, "/v1beta1") {
		return new(Old)
	}
	return new(New)
}

func readCAPA[Spec any](r *reader, o input.Object) (v object[Spec]) {
	if r.err == nil && !strings.HasSuffix(o.APIVersion, "/"+capaVersion) {
		r.err = input.Errorf("%s: %s is %s, and only %s is known", o.Place, o.Kind, o.APIVersion, capaVersion)
	}
	r.decode(o, &v, &object[Spec]{})
	return v
}

func nameOf(o input.Object) string { return daytwo.ObjectName(o.Kind, o.Namespace, o.Name) }

// generatedName is what CAPA's webhooks call a cluster or node group by default.
func generatedName(o input.Object) string {
	return cmp.Or(o.Namespace, "default") + "_" + strings.ReplaceAll(o.Name, ".", "_")
}

func readManifests(files []daytwo.File, eksName string) (manifests, error) {
	objects, err := input.Manifests(files...)
	if err != nil {
		return manifests{}, err
	}
	r := &reader{objects: objects}
	found := r.all(controlPlaneKind, "")
	if len(found) > 1 {
		found = filter(found, func(o input.Object) bool { return readCAPA[controlPlaneSpec](r, o).Spec.EKSClusterName == eksName })
	}
	if len(found) != 1 {
		return manifests{}, cmp.Or(r.err, input.Errorf("%s: found %d of kind %s for the EKS cluster %s, expected one",
			input.Names(files), len(found), controlPlaneKind.Kind, eksName))
	}
	o := found[0]
	controlPlane := readCAPA[controlPlaneSpec](r, o)
	var live struct {
		Status struct{ OIDCProvider struct{ ARN string } }
	}
	r.decode(o, &live, nil)
	m := manifests{
		object: nameOf(o), spec: controlPlane.Spec, oidcRecorded: live.Status.OIDCProvider.ARN != "",
		keepsGarbage: controlPlane.Metadata.Annotations["aws.cluster.x-k8s.io/external-resource-gc"] == "false",
	}
	m.spec.EKSClusterName = cmp.Or(m.spec.EKSClusterName, generatedName(o))
	if m.name = r.clusterOf(o); m.name == "" {
		m.name = cmp.Or(controlPlane.Metadata.Labels[clusterv1.ClusterNameLabel], objectName(eksName))
		m.doubts = append(m.doubts, finding.Warning(CodeInputUnknown, m.object,
			"No Cluster in the files refers to this control plane. CAPA's tags depend on the Cluster's name, which is assumed to be "+m.name+".",
			"Add the Cluster to the files."))
	}
	r.workers(&m, o.Namespace)
	return m, r.err
}

func (r *reader) clusterOf(controlPlane input.Object) string {
	for _, o := range r.all(clusterKind, controlPlane.Namespace) {
		var cluster object[clusterSpec]
		r.decode(o, &cluster, capiShape[clusterv1beta1.Cluster, clusterv1.Cluster](o))
		if cluster.Spec.ControlPlaneRef.Name == controlPlane.Name {
			return o.Name
		}
	}
	return ""
}

func (r *reader) workers(m *manifests, namespace string) {
	var infrastructure []input.Object
	for _, o := range slices.Concat(r.all(machinePoolKind, ""), r.all(deploymentKind, "")) {
		shape := capiShape[clusterv1beta1.MachinePool, clusterv1.MachinePool](o)
		if o.Is(deploymentKind) {
			shape = capiShape[clusterv1beta1.MachineDeployment, clusterv1.MachineDeployment](o)
		}
		var owner object[workersSpec]
		r.decode(o, &owner, shape)
		ref := owner.Spec.Template.Spec.InfrastructureRef
		referred := func(o input.Object) bool { return o.Kind == ref.Kind && o.Name == ref.Name }
		infra, found := find(r.all(schema.GroupKind{Group: infrastructureGroup, Kind: ref.Kind}, o.Namespace), referred)
		switch infrastructure = append(infrastructure, infra); {
		case !r.belongs(m, o, owner.Spec.ClusterName, namespace):
		case !found:
			m.unpredicted(o, "The "+ref.Kind+" "+ref.Name+" is not in the files", "Add that object to the files.")
		case infra.Is(managedPoolKind):
			m.pools = append(m.pools, newPool(infra, readCAPA[poolSpec](r, infra).Spec, owner.Metadata, owner.Spec))
		case infra.Is(machineTemplateKind):
			var template object[templateSpec[machineSpec]]
			r.decode(infra, &template, nil)
			m.machines = append(m.machines, machines{nameOf(o), o.Name, template.Spec.Template.Spec.IAMInstanceProfile})
		case infra.Is(selfManagedPoolKind):
			var group object[struct{ AWSLaunchTemplate machineSpec }]
			r.decode(infra, &group, nil)
			m.machines = append(m.machines, machines{nameOf(o), infra.Name, group.Spec.AWSLaunchTemplate.IAMInstanceProfile})
		default:
			m.unpredicted(o, "The infrastructureRef to "+ref.Kind+" is of a kind that is not known", "Review the object yourself, then accept this risk for it.")
		}
	}
	for _, o := range slices.Concat(r.all(managedPoolKind, ""), r.all(selfManagedPoolKind, "")) {
		if !slices.ContainsFunc(infrastructure, func(other input.Object) bool { return nameOf(other) == nameOf(o) }) {
			m.unpredicted(o, "No MachinePool in the files refers to it", "Add its MachinePool to the files.")
		}
	}
	for _, o := range r.all(fargateKind, "") {
		var profile object[struct{ ClusterName string }]
		if r.decode(o, &profile, nil); r.belongs(m, o, profile.Spec.ClusterName, namespace) {
			m.fargate = append(m.fargate, nameOf(o))
		}
	}
}

// belongs reports whether an object is of the Cluster that is predicted. One that is
// not must be of another Cluster in the files.
func (r *reader) belongs(m *manifests, o input.Object, cluster, namespace string) bool {
	if cluster == m.name && (namespace == "" || o.Namespace == "" || o.Namespace == namespace) {
		return true
	}
	if !slices.ContainsFunc(r.all(clusterKind, o.Namespace), func(c input.Object) bool { return c.Name == cluster }) {
		m.unpredicted(o, "The Cluster "+cluster+" is not in the files", "Add that Cluster to the files, or correct the object's clusterName or namespace.")
	}
	return false
}

func (m *manifests) unpredicted(o input.Object, why, fix string) {
	m.doubts = append(m.doubts, finding.Risk(CodeInputUnknown, nameOf(o), why+", so what CAPA would do with this object is not predicted.", fix))
}

func newPool(o input.Object, spec poolSpec, meta metav1.ObjectMeta, owner workersSpec) pool {
	spec.EKSNodegroupName = cmp.Or(spec.EKSNodegroupName, generatedName(o))
	managedBy, annotated := meta.Annotations[clusterv1.ReplicasManagedByAnnotation]
	return pool{object: nameOf(o), spec: spec, replicas: owner.Replicas, version: owner.Template.Spec.Version, autoscaled: annotated && managedBy != "false"}
}
