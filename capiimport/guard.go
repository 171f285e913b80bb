package capiimport

import (
	"encoding/json"
	"fmt"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
)

// Names are tested here and not in the rules, because a request to delete a
// whole collection has no name. Azure Service Operator's objects are known by
// their owners.
const guardExpression = `request.operation == "CREATE" ? false :
  request.kind.kind == "Namespace" ? oldObject.metadata.name != %[1]q :
  request.namespace != %[1]q || (request.kind.group.endsWith(".azure.com") ?
    !oldObject.metadata.?ownerReferences.orValue([]).exists(o, o.kind + "/" + o.name in %[2]s) :
    !(request.kind.kind + "/" + oldObject.metadata.name in %[2]s))`

// DeletionGuard returns, as YAML, a ValidatingAdmissionPolicy and its binding
// (Kubernetes 1.30 or later) that refuse to delete the Cluster of the manifests,
// its control plane, its infrastructure or its namespace. Pools stay deletable.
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
	resources := []string{"namespaces", "managedclusters", "resourcegroups"}
	for _, reference := range guarded {
		kind, _, _ := strings.Cut(reference, "/")
		resources = append(resources, strings.ToLower(kind)+"s")
	}
	list, _ := json.Marshal(guarded) // strings cannot fail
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
						"containerservice.azure.com", "resources.azure.com",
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
				Expression: fmt.Sprintf(guardExpression, cluster.Namespace, list),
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

func guardName(namespace, cluster string) string {
	return cluster + "." + namespace + ".deletion.daytwo.io"
}

func guardOperation(action daytwo.Action, name, description string) ManagementOperation {
	step := harmless(action, daytwo.ObjectName("ValidatingAdmissionPolicy", "", name), description)
	return ManagementOperation{Step: step, Target: ManagementObject{Name: name}}
}
