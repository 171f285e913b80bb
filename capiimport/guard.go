package capiimport

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// Names are tested here and not in the rules, because a request to delete a
// whole collection has no name. Azure Service Operator's objects are known by
// their owners.
const guardExpression = `request.operation == "CREATE" ? false :
  request.kind.kind == "CustomResourceDefinition" ? !(oldObject.metadata.name in %[3]s) :
  request.kind.kind == "Namespace" ? oldObject.metadata.name != %[1]q :
  request.namespace != %[1]q || (request.kind.group.endsWith(".azure.com") ?
    !oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.kind + "/" + o.name in %[2]s) :
    !(request.kind.kind + "/" + oldObject.metadata.name in %[2]s))`

// DeletionGuard returns, as YAML, a ValidatingAdmissionPolicy and its binding
// (Kubernetes 1.30 or later) that refuse to delete the Cluster of the manifests,
// its control plane, its infrastructure, their CRDs or its namespace. Pools stay deletable.
//
// An API server takes a moment to enforce a new policy. So that this can be tested
// without asking for a deletion, it also refuses a ConfigMap of its own name.
func DeletionGuard(manifests daytwo.File) (string, error) {
	set, err := readManifests(manifests)
	if err != nil {
		return "", err
	}
	cluster := set.cluster()
	name := guardName(cluster.Namespace, cluster.Name)
	guarded := append([]string{"Cluster/" + cluster.Name}, set.references...)
	resources := []string{"namespaces", "customresourcedefinitions", "managedclusters", "resourcegroups"}
	// The API server deletes the objects of a deleted CRD without asking admission.
	var crds []string
	for _, reference := range guarded {
		kind, _, _ := strings.Cut(reference, "/")
		plural := strings.ToLower(kind) + "s"
		resources, crds = append(resources, plural), append(crds, plural+"."+coreGroup, plural+".controlplane."+coreGroup, plural+".infrastructure."+coreGroup)
	}
	if strings.HasPrefix(set.references[0], "Azure") {
		crds = append(crds, "managedclusters.containerservice.azure.com")
	}
	list, _ := json.Marshal(guarded) // strings cannot fail
	crdList, _ := json.Marshal(crds)
	apiVersion := admissionv1.SchemeGroupVersion.String()
	policy, err := yaml.Marshal(admissionv1.ValidatingAdmissionPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: "ValidatingAdmissionPolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: admissionv1.ValidatingAdmissionPolicySpec{
			MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Delete},
					Rule: admissionv1.Rule{APIVersions: []string{"*"}, Resources: resources, APIGroups: []string{
						"", coreGroup, "controlplane." + coreGroup, "infrastructure." + coreGroup,
						"containerservice.azure.com", "resources.azure.com", "apiextensions.k8s.io",
					}},
				},
			}, {
				ResourceNames: []string{name},
				RuleWithOperations: admissionv1.RuleWithOperations{
					Operations: []admissionv1.OperationType{admissionv1.Create},
					Rule:       admissionv1.Rule{APIVersions: []string{"v1"}, Resources: []string{"configmaps"}, APIGroups: []string{""}},
				},
			}}},
			Validations: []admissionv1.Validation{{
				Expression: fmt.Sprintf(guardExpression, cluster.Namespace, list, crdList),
				Message:    "this would destroy the adopted cluster in the cloud; release it instead, or delete this policy's binding first",
			}},
		},
	})
	if err != nil {
		return "", err
	}
	binding, err := yaml.Marshal(admissionv1.ValidatingAdmissionPolicyBinding{
		TypeMeta:   metav1.TypeMeta{APIVersion: apiVersion, Kind: "ValidatingAdmissionPolicyBinding"},
		ObjectMeta: metav1.ObjectMeta{Name: name},
		Spec: admissionv1.ValidatingAdmissionPolicyBindingSpec{
			PolicyName: name, ValidationActions: []admissionv1.ValidationAction{admissionv1.Deny},
		},
	})
	return string(policy) + "---\n" + string(binding), err
}

// planGuard leaves the guard out only if that risk was accepted, or must be.
func (s ManagementSnapshot) planGuard(checks *finding.Coverage, cluster string, o AdoptionOptions) ([]ManagementOperation, []daytwo.Finding) {
	const what = "the deletion guard"
	if checks.Check(what); s.guardsUnread() {
		checks.Skip(what, s.NoGuards)
	}
	name := guardName(s.Namespace, cluster)
	risk := finding.Risk(CodeUnguarded, daytwo.ObjectName("Cluster", s.Namespace, cluster),
		"Cluster "+cluster+" gets no admission policy to refuse its deletion ("+cmp.Or(s.NoGuards, "you chose to go without")+"). "+
			"One kubectl delete would destroy the cluster in the cloud.",
		"Adopt on Kubernetes 1.30 or later, with the rights to list, create, get and patch ValidatingAdmissionPolicies and their bindings, "+
			"and to create ConfigMaps.\nOr accept this to go without the policy, and do not pass --guard.")
	declined := !o.Guard && slices.ContainsFunc(o.Allow, func(a daytwo.Allowance) bool { return finding.Allows(a, risk) })
	switch {
	case s.Guards[name]:
		return nil, nil
	case declined || s.NoGuards != "":
		risk.Risk = !o.Guard
		return nil, []daytwo.Finding{risk}
	}
	return []ManagementOperation{guardOperation(ActionGuard, name, "refuse the deletion of the Cluster, its control plane and its namespace")}, nil
}

func (s ManagementSnapshot) guardsUnread() bool { return s.Guards == nil && s.NoGuards != "" }

func guardName(namespace, cluster string) string {
	return cluster + "." + namespace + ".deletion.daytwo.io"
}

func guardOperation(action daytwo.Action, name, description string) ManagementOperation {
	step := harmless(action, daytwo.ObjectName("ValidatingAdmissionPolicy", "", name), description)
	return ManagementOperation{Step: step, Target: ManagementObject{Name: name}}
}
