package nodeprops

import (
	"fmt"
	"slices"
	"strings"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/version"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// PolicyOptions says which Nodes [PlanPolicy] taints.
type PolicyOptions struct {
	// Version is the API server's, such as "1.34" or "v1.36.1+rke2r1".
	Version string
	// NodeNames are names or globs, as in a [Rule]. The name is all that a
	// registering kubelet cannot choose.
	NodeNames []string
	// Taints default to kubeadm's.
	Taints []corev1.Taint
}

// PolicyPlan is the result of [PlanPolicy]: two objects to apply, unless a
// finding blocks. They have the API version that the server serves.
type PolicyPlan struct {
	daytwo.Plan
	Policy  *admissionv1.MutatingAdmissionPolicy        `json:"policy,omitempty"`
	Binding *admissionv1.MutatingAdmissionPolicyBinding `json:"binding,omitempty"`
}

// String returns YAML that kubectl takes, with the findings as comments.
func (p PolicyPlan) String() string {
	if p.Policy == nil {
		return p.Plan.String()
	}
	notes := finding.Checks(p.Plan)
	if len(p.Findings) > 0 {
		notes = p.Plan.String()
	}
	comments := "# " + strings.ReplaceAll(notes, "\n", "\n# ") + "\n"
	policy, _ := yaml.Marshal(p.Policy) // API types cannot fail
	binding, _ := yaml.Marshal(p.Binding)
	return comments + string(policy) + "---\n" + string(binding)
}

// policyVersions follows admissionregistration in k8s.io/api, newest first.
var policyVersions = []struct {
	since uint
	api   string
}{{36, "v1"}, {34, "v1beta1"}, {32, "v1alpha1"}}

const policyName = "daytwo-node-taints"

// PlanPolicy writes a MutatingAdmissionPolicy that taints Nodes as they
// register, so that they are never without. It sets no label: NodeRestriction
// would take that for the kubelet's and refuse the Node.
func PlanPolicy(o PolicyOptions) (PolicyPlan, error) {
	v, err := version.ParseGeneric(o.Version)
	if err != nil {
		return PolicyPlan{}, input.Errorf("version %q: write it like 1.34 or v1.34.3", o.Version)
	}
	if len(o.NodeNames) == 0 {
		return PolicyPlan{}, input.Errorf("name the Nodes to taint, with --node")
	}
	globs, err := compileGlobs(o.NodeNames)
	if err != nil {
		return PolicyPlan{}, input.Errorf("%w", err)
	}
	if len(o.Taints) == 0 {
		o.Taints = marksFor(v).defaultTaints()
	}
	for _, t := range o.Taints {
		if err := taintKey(t).validate(t.Value); err != nil {
			return PolicyPlan{}, input.Errorf("%w", err)
		} else if t.Effect == corev1.TaintEffectNoExecute {
			return PolicyPlan{}, input.Errorf("the %s would evict the pods of a re-created Node without warning; set it in a NodeRules file instead", taintKey(t))
		}
	}
	api, findings := policyAPI(v)
	var coverage finding.Coverage
	coverage.Check("whether that Kubernetes version has MutatingAdmissionPolicy")
	coverage.Skip("whether your API server serves it", "no cluster is read; try the result with: kubectl apply --dry-run=server -f -")
	plan := PolicyPlan{Plan: coverage.Plan(findings, nil, nil)}
	if api != "" {
		plan.Policy = taintingPolicy(api, globs, o.Taints)
		plan.Binding = &admissionv1.MutatingAdmissionPolicyBinding{
			TypeMeta:   metav1.TypeMeta{APIVersion: api, Kind: "MutatingAdmissionPolicyBinding"},
			ObjectMeta: metav1.ObjectMeta{Name: policyName},
			Spec:       admissionv1.MutatingAdmissionPolicyBindingSpec{PolicyName: policyName},
		}
	}
	return plan, nil
}

func policyAPI(v *version.Version) (string, []daytwo.Finding) {
	const object = "MutatingAdmissionPolicy/" + policyName
	for _, row := range policyVersions {
		if !v.AtLeast(version.MajorMinor(1, row.since)) {
			continue
		}
		api := admissionv1.GroupName + "/" + row.api
		if row.api == "v1" {
			return api, newerVersion(v, object)
		}
		return api, []daytwo.Finding{finding.Warning(CodePolicyNeedsGate, object,
			fmt.Sprintf("Kubernetes %s does not serve MutatingAdmissionPolicy by default, so kubectl apply fails until it is turned on.", v),
			"Start every kube-apiserver with: --feature-gates=MutatingAdmissionPolicy=true --runtime-config="+api+"=true")}
	}
	return "", []daytwo.Finding{finding.Blocker(CodePolicyUnavailable, object,
		fmt.Sprintf("Kubernetes %s has no MutatingAdmissionPolicy, which came with 1.32, so no policy is written.", v),
		"Instead, start the control-plane kubelets with: --register-with-taints="+controlPlaneRole+":NoSchedule")}
}

func taintingPolicy(api string, globs []string, taints []corev1.Taint) *admissionv1.MutatingAdmissionPolicy {
	pattern := globPattern(strings.Join(slices.Sorted(slices.Values(globs)), "|"))
	spec := admissionv1.MutatingAdmissionPolicySpec{
		MatchConstraints: &admissionv1.MatchResources{ResourceRules: []admissionv1.NamedRuleWithOperations{{
			RuleWithOperations: admissionv1.RuleWithOperations{
				Operations: []admissionv1.OperationType{admissionv1.Create},
				Rule:       admissionv1.Rule{APIGroups: []string{""}, APIVersions: []string{"v1"}, Resources: []string{"nodes"}},
			},
		}}},
		MatchConditions: []admissionv1.MatchCondition{{
			Name: "node-names", Expression: fmt.Sprintf("object.metadata.name.matches(%q)", "^("+pattern+")$"),
		}},
		// A Node without its taint is better than one that cannot register.
		FailurePolicy:      new(admissionv1.Ignore),
		ReinvocationPolicy: admissionv1.NeverReinvocationPolicy,
	}
	for _, t := range taints {
		// Taints are an atomic list, which only a JSON patch can extend. A repeated
		// key and effect would make the Node invalid.
		expression := fmt.Sprintf(`object.spec.?taints.orValue([]).exists(t, t.key == %[1]q && t.effect == %[3]q) ? [] :
(has(object.spec.taints) ? [] : [JSONPatch{op: "add", path: "/spec/taints", value: []}]) +
[JSONPatch{op: "add", path: "/spec/taints/-", value: {"key": %[1]q, "value": %[2]q, "effect": %[3]q}}]`,
			t.Key, t.Value, t.Effect)
		spec.Mutations = append(spec.Mutations,
			admissionv1.Mutation{PatchType: admissionv1.PatchTypeJSONPatch, JSONPatch: &admissionv1.JSONPatch{Expression: expression}})
	}
	return &admissionv1.MutatingAdmissionPolicy{
		TypeMeta:   metav1.TypeMeta{APIVersion: api, Kind: "MutatingAdmissionPolicy"},
		ObjectMeta: metav1.ObjectMeta{Name: policyName},
		Spec:       spec,
	}
}
