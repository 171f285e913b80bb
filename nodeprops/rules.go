package nodeprops

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"sort"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

// Rules is the content of a NodeRules file. The order of rules does not matter.
type Rules struct {
	Rules []Rule `json:"rules"`
}

// Rule gives properties to the Nodes that match all of its selectors and one of
// its names. With neither, it selects every Node.
type Rule struct {
	Name string `json:"name"`
	// Selector is on the Node's labels, but for those that rules set. A kubelet
	// can claim most labels for itself (see [CodeKubeletSelector]), and loses
	// hand-set ones with its Node.
	Selector *metav1.LabelSelector `json:"selector,omitempty"`
	// MachineSelector is on the labels of the Node's Machine.
	MachineSelector *metav1.LabelSelector `json:"machineSelector,omitempty"`
	// NodeNames are names or globs, such as "gpu-*" and "cp-[1-3]".
	NodeNames []string `json:"nodeNames,omitempty"`

	Labels      map[string]string `json:"labels,omitempty"`
	Annotations map[string]string `json:"annotations,omitempty"`
	Taints      []RuleTaint       `json:"taints,omitempty"`
	// OmitDefaults turns defaults off by key: kubeadm's label
	// node.kubernetes.io/exclude-from-external-load-balancers, or the taints
	// node-role.kubernetes.io/control-plane, master and etcd.
	OmitDefaults []string `json:"omitDefaults,omitempty"`
}

// RuleTaint is a taint in a [Rule].
type RuleTaint struct {
	Key    string             `json:"key"`
	Value  string             `json:"value,omitempty"`
	Effect corev1.TaintEffect `json:"effect"`
	// Once sets the taint once per Node object, so that an agent can remove it.
	Once bool `json:"once,omitempty"`
}

// DecodeRules reads and checks NodeRules files. The rules of all their documents
// make one set.
func DecodeRules(files ...daytwo.File) (*Rules, error) {
	all, named := &Rules{Rules: []Rule{}}, map[string]bool{}
	for _, file := range files {
		docs, err := input.Documents(file)
		if err != nil {
			return nil, err
		}
		for _, doc := range docs {
			rules, err := decodeRulesDocument(doc)
			if err != nil {
				return nil, err
			}
			all.Rules = append(all.Rules, rules...)
			if _, err := compileRules(rules, named); err != nil {
				return nil, input.Errorf("%s: %w", doc.Place, err)
			}
		}
	}
	return all, nil
}

func decodeRulesDocument(doc input.Document) ([]Rule, error) {
	var file struct {
		metav1.TypeMeta
		Rules []Rule `json:"rules"`
	}
	if err := doc.Decode(&file.TypeMeta); err != nil {
		return nil, err
	}
	if !strings.EqualFold(file.APIVersion, "daytwo/v1") || !strings.EqualFold(file.Kind, "NodeRules") {
		return nil, input.Errorf("%s: found apiVersion %q and kind %q, expected daytwo/v1 and NodeRules",
			doc.Place, file.APIVersion, file.Kind)
	}
	if err := doc.DecodeStrict(&file); err != nil {
		return nil, err
	}
	// A file that is cut short must not remove everything that rules have set.
	if file.Rules == nil {
		return nil, input.Errorf("%s has no rules; write \"rules: []\" if that is meant", doc.Place)
	}
	return file.Rules, refuseBlankSelectors(doc, file.Rules)
}

// refuseBlankSelectors keeps a rule from widening to every Node when its last name
// or label is commented out, which leaves a null.
func refuseBlankSelectors(doc input.Document, rules []Rule) error {
	var written struct {
		Rules []map[string]json.RawMessage `json:"rules"`
	}
	if err := doc.Decode(&written); err != nil {
		return err
	}
	blank := func(s *metav1.LabelSelector) bool { return s == nil || len(s.MatchLabels)+len(s.MatchExpressions) == 0 }
	for i, r := range rules {
		for _, field := range []struct {
			name  string
			blank bool
		}{{"selector", blank(r.Selector)}, {"machineSelector", blank(r.MachineSelector)}, {"nodeNames", r.NodeNames == nil}} {
			if field.blank && bytes.Contains(written.Rules[i][field.name], []byte("null")) {
				return input.Errorf("%s: rule %q: %s is empty; leave it out to select every Node", doc.Place, r.Name, field.name)
			}
		}
	}
	return nil
}

const rulePrefix = "rule "

// rule is a Rule that is checked and ready to match.
type rule struct {
	source         string
	nodes, machine labels.Selector // nil if not given
	names, omit    []string
	wants          []want

	// swayedBy lists the labels in the selector that a kubelet can set, and firm is the
	// rest of it. selectorPrint is empty if there are none.
	swayedBy      []string
	firm          labels.Selector
	selectorPrint string
	// confined says that a Node must also have something that its kubelet cannot give it.
	confined bool
}

func (r *rule) object() string { return daytwo.ObjectName("Rule", "", r.source[len(rulePrefix):]) }

func (r *rule) asksFor(k key) bool {
	return r != nil && slices.ContainsFunc(r.wants, func(w want) bool { return w.key == k })
}

// ruleNamed returns nil if the source is no rule of this run.
func (p *planner) ruleNamed(source string) *rule {
	i := sort.Search(len(p.rules), func(i int) bool { return p.rules[i].source >= source })
	if i == len(p.rules) || p.rules[i].source != source {
		return nil
	}
	return &p.rules[i]
}

// compileRules adds the rules' names to those that are taken.
func compileRules(rules []Rule, named map[string]bool) ([]rule, error) {
	compiled := make([]rule, len(rules))
	for i, r := range rules {
		if r.Name == "" {
			return nil, fmt.Errorf("rule %d has no name", i+1)
		} else if named[r.Name] {
			return nil, fmt.Errorf("two rules are named %q", r.Name)
		}
		named[r.Name] = true
		var err error
		if compiled[i], err = r.compile(); err != nil {
			return nil, fmt.Errorf("rule %q: %w", r.Name, err)
		}
	}
	slices.SortFunc(compiled, func(a, b rule) int { return strings.Compare(a.source, b.source) })
	return compiled, nil
}

func (r Rule) compile() (rule, error) {
	c := rule{source: rulePrefix + r.Name, omit: r.OmitDefaults}
	var errs [4]error
	c.nodes, errs[0] = compileSelector("selector", r.Selector)
	c.machine, errs[1] = compileSelector("machineSelector", r.MachineSelector)
	c.names, errs[2] = compileGlobs(r.NodeNames)
	c.wants, errs[3] = r.wants(c.source)
	if err := errors.Join(errs[:]...); err != nil {
		return rule{}, err
	}
	c.weighSelector()
	omittable := []string{excludeLabel, controlPlaneRole, masterRole, etcdRole}
	for _, name := range r.OmitDefaults {
		if !slices.Contains(omittable, name) {
			return rule{}, fmt.Errorf("omitDefaults: %q is not one of %v", name, omittable)
		}
	}
	return c, nil
}

func (r *rule) weighSelector() {
	if r.nodes == nil {
		return
	}
	everyName := func(glob string) bool { return strings.Trim(glob, "*") == "" }
	r.firm = labels.NewSelector()
	requirements, _ := r.nodes.Requirements()
	for _, requirement := range requirements {
		if labelKey(requirement.Key()).protected() {
			r.firm = r.firm.Add(requirement)
		} else {
			r.swayedBy = append(r.swayedBy, requirement.Key())
		}
	}
	if r.swayedBy = slices.Compact(r.swayedBy); len(r.swayedBy) > 0 {
		r.selectorPrint = fingerprint(r.nodes.String())
	}
	r.confined = !r.firm.Matches(labels.Set{}) || r.machine != nil && !r.machine.Empty() ||
		r.names != nil && !slices.ContainsFunc(r.names, everyName)
}

// couldSelect reports whether only labels that its kubelet can set keep the rule from a Node.
func (r rule) couldSelect(name string, visible labels.Set, machine *Machine) bool {
	r.nodes = r.firm
	selected, _ := r.selects(name, visible, machine)
	return selected
}

func (r Rule) wants(source string) ([]want, error) {
	var wants []want
	for _, name := range slices.Sorted(maps.Keys(r.Labels)) {
		wants = append(wants, want{key: labelKey(name), value: r.Labels[name]})
	}
	for _, name := range slices.Sorted(maps.Keys(r.Annotations)) {
		wants = append(wants, want{key: annotationKey(name), value: r.Annotations[name]})
	}
	for _, t := range r.Taints {
		wants = append(wants, want{key: key{Taint, t.Key, foldEffect(t.Effect)}, value: t.Value, once: t.Once})
	}
	seen := map[key]bool{}
	for i, w := range wants {
		if err := w.key.validate(w.value); err != nil {
			return nil, err
		} else if seen[w.key] {
			return nil, fmt.Errorf("the %s is listed twice", w.key)
		}
		seen[w.key], wants[i].source = true, source
	}
	return wants, nil
}

func compileSelector(field string, selector *metav1.LabelSelector) (labels.Selector, error) {
	if selector == nil {
		return nil, nil
	}
	selector = selector.DeepCopy()
	for i, expression := range selector.MatchExpressions {
		for _, operator := range []metav1.LabelSelectorOperator{"In", "NotIn", "Exists", "DoesNotExist"} {
			if strings.EqualFold(string(expression.Operator), string(operator)) {
				selector.MatchExpressions[i].Operator = operator
			}
		}
	}
	compiled, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", field, err)
	}
	return compiled, nil
}

var globSyntax = regexp.MustCompile(`^([a-z0-9.*?-]|\[\^?([a-z]-[a-z]|[0-9]-[0-9]|[a-z0-9])+\])+$`)

// compileGlobs checks globs and lowers their case, as Node names have no other.
func compileGlobs(globs []string) ([]string, error) {
	if globs != nil && len(globs) == 0 {
		return nil, errors.New("nodeNames is empty; leave it out to select every Node")
	}
	var lowered []string
	for _, glob := range globs {
		// The regexp package refuses a range that runs backwards.
		_, err := regexp.Compile(globPattern(strings.ToLower(glob)))
		if err != nil || !globSyntax.MatchString(strings.ToLower(glob)) {
			return nil, fmt.Errorf("%q is not a Node name or glob: use letters, digits, '.', '-', '*', '?' and [ranges]", glob)
		}
		lowered = append(lowered, strings.ToLower(glob))
	}
	return lowered, nil
}

func globPattern(glob string) string {
	return strings.NewReplacer(".", "[.]", "*", ".*", "?", ".").Replace(glob)
}

// selects reports whether the rule applies. That is not known if it depends on
// a Machine and there is none.
func (r *rule) selects(name string, visible labels.Set, machine *Machine) (selected, known bool) {
	matches := func(glob string) bool { ok, _ := path.Match(glob, name); return ok }
	switch {
	case r.nodes != nil && !r.nodes.Matches(visible), r.names != nil && !slices.ContainsFunc(r.names, matches):
		return false, true
	case r.machine == nil:
		return true, true
	case machine == nil:
		return false, false
	}
	return r.machine.Matches(labels.Set(machine.Labels)), true
}
