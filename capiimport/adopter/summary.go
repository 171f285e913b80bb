package adopter

import (
	"cmp"
	"maps"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/fingerprint"
	"github.com/daytwo/daytwo/capiimport/internal/record"
)

// summarise keeps what the planners need to know of an object.
func summarise(item unstructured.Unstructured) capiimport.ManagementObject {
	text := func(path string) string {
		value, _, _ := unstructured.NestedString(item.Object, strings.Split(path, ".")...)
		return value
	}
	o := capiimport.ManagementObject{
		TypeMeta: metav1.TypeMeta{APIVersion: item.GetAPIVersion(), Kind: item.GetKind()},
		Name:     item.GetName(), UID: item.GetUID(), Deleting: item.GetDeletionTimestamp() != nil,
		Cluster: item.GetLabels()["cluster.x-k8s.io/cluster-name"], Annotations: item.GetAnnotations(),
		Spec: fingerprint.Spec(&item),
	}
	hold := record.Hold(o.APIVersion)
	maps.DeleteFunc(o.Annotations, func(key, _ string) bool { _, holds := hold[key]; return !holds && key != record.AdoptionKey })
	for _, owner := range item.GetOwnerReferences() {
		o.Owners = append(o.Owners, owner.UID)
	}
	if item.GroupVersionKind().Group != clusterKind.Group {
		o.References = embedded(&item)
		if strings.HasSuffix(o.Kind, "ManagedMachinePool") {
			o.Pool = cmp.Or(text("spec.eksNodegroupName"), text("spec.name"), embeddedPool(&item))
		}
		return o
	}
	if o.Cluster = cmp.Or(text("spec.clusterName"), o.Cluster); o.Kind == clusterKind.Kind {
		o.Cluster = o.Name
	}
	o.Paused, _, _ = unstructured.NestedBool(item.Object, "spec", "paused")
	for _, path := range []string{
		"spec.controlPlaneRef", "spec.infrastructureRef", "spec.bootstrap.configRef",
		"spec.template.spec.infrastructureRef", "spec.template.spec.bootstrap.configRef",
	} {
		if kind := text(path + ".kind"); kind != "" {
			o.References = append(o.References, kind+"/"+text(path+".name"))
		}
	}
	return o
}

// embedded returns "Kind/name" of the Azure Service Operator objects in a CAPZ
// object. A paused CAPZ takes its owner references off them, so only this list
// still leads to them.
func embedded(object *unstructured.Unstructured) (references []string) {
	for _, inner := range resourcesOf(object) {
		references = append(references, inner.GetKind()+"/"+inner.GetName())
	}
	return references
}

// embeddedPool returns Azure's name for the agent pool in a CAPZ object.
func embeddedPool(object *unstructured.Unstructured) string {
	for _, inner := range resourcesOf(object) {
		if name, _, _ := unstructured.NestedString(inner.Object, "spec", "azureName"); inner.GetKind() == "ManagedClustersAgentPool" {
			return cmp.Or(name, inner.GetName())
		}
	}
	return ""
}

func resourcesOf(object *unstructured.Unstructured) (all []unstructured.Unstructured) {
	resources, _, _ := unstructured.NestedSlice(object.Object, "spec", "resources")
	for _, resource := range resources {
		fields, _ := resource.(map[string]any)
		if inner := (unstructured.Unstructured{Object: fields}); inner.GetName() != "" {
			all = append(all, inner)
		}
	}
	return all
}
