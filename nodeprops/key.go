package nodeprops

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validate/content"

	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/secret"
)

// Kind is a kind of property of a Node.
type Kind string

// The kinds.
const (
	Label      Kind = "label"
	Annotation Kind = "annotation"
	Taint      Kind = "taint"
)

// key identifies a property. A taint's effect is part of its identity.
type key struct {
	kind   Kind
	name   string
	effect corev1.TaintEffect
}

func labelKey(name string) key      { return key{kind: Label, name: name} }
func annotationKey(name string) key { return key{kind: Annotation, name: name} }
func taintKey(t corev1.Taint) key   { return key{Taint, t.Key, t.Effect} }

func (k key) String() string { return k.with("") }

// with writes the property as kubectl takes it.
func (k key) with(value string) string {
	text := string(k.kind) + " " + k.name
	if k.kind == Annotation && value != "" {
		text += fmt.Sprintf("=%.60q", k.shown(value))
	} else if value != "" {
		text += "=" + value
	}
	if k.kind == Taint {
		text += ":" + string(k.effect)
	}
	return text
}

func (k key) MarshalText() ([]byte, error) { return []byte(k.String()), nil }

func (k *key) UnmarshalText(text []byte) error {
	kind, rest, _ := strings.Cut(string(text), " ")
	name, effect, _ := strings.Cut(rest, ":")
	*k = key{Kind(kind), name, corev1.TaintEffect(effect)}
	if k.kind != Taint && (k.kind != Label && k.kind != Annotation || effect != "") {
		return fmt.Errorf("%q is no label, annotation or taint", text)
	}
	return nil
}

// compare puts labels first, then taints, then annotations.
func (k key) compare(other key) int {
	order := []Kind{Label, Taint, Annotation}
	return cmp.Or(cmp.Compare(slices.Index(order, k.kind), slices.Index(order, other.kind)),
		cmp.Compare(k.name, other.name), cmp.Compare(k.effect, other.effect))
}

var effects = []corev1.TaintEffect{
	corev1.TaintEffectNoSchedule, corev1.TaintEffectPreferNoSchedule, corev1.TaintEffectNoExecute,
}

// validate checks the property as the API server would.
func (k key) validate(value string) error {
	name := k.name
	if secret.IsSealed(value) {
		return fmt.Errorf("%s: a saved plan holds only a digest of this secret value; give the rules again", k)
	} else if k.kind == Annotation {
		name, value = strings.ToLower(name), ""
	}
	if problems := content.IsLabelKey(name); len(problems) > 0 {
		return fmt.Errorf("%s key %q: %s", k.kind, k.name, problems[0])
	}
	if problems := content.IsLabelValue(value); len(problems) > 0 {
		return fmt.Errorf("%s %s: value %q: %s", k.kind, k.name, value, problems[0])
	}
	if k.kind == Taint && !slices.Contains(effects, k.effect) {
		return fmt.Errorf("taint %s: the effect %q is not one of %v", k.name, k.effect, effects)
	}
	return nil
}

// foldEffect mends the letter case of an effect that a person typed.
func foldEffect(typed corev1.TaintEffect) corev1.TaintEffect {
	for _, effect := range effects {
		if strings.EqualFold(string(effect), string(typed)) {
			return effect
		}
	}
	return typed
}

// ParseTaint reads "key:Effect" or "key=value:Effect".
func ParseTaint(text string) (corev1.Taint, error) {
	pair, effect, hasEffect := strings.Cut(strings.TrimSpace(text), ":")
	name, value, _ := strings.Cut(pair, "=")
	taint := corev1.Taint{Key: name, Value: value, Effect: foldEffect(corev1.TaintEffect(effect))}
	err := taintKey(taint).validate(value)
	if !hasEffect {
		err = errors.New("write key:Effect or key=value:Effect")
	}
	if err != nil {
		return corev1.Taint{}, input.Errorf("%q: %w", text, err)
	}
	return taint, nil
}

// properties is the part of a Node that this package changes.
type properties struct {
	labels, annotations map[string]string
	taints              []corev1.Taint
}

func (p *properties) get(k key) (value string, present bool) {
	if k.kind != Taint {
		value, present = p.mapOf(k.kind)[k.name]
	} else if i := p.taintIndex(k); i >= 0 {
		value, present = p.taints[i].Value, true
	}
	return value, present
}

func (p *properties) has(k key) bool {
	_, present := p.get(k)
	return present
}

// set keeps a taint's place and its timeAdded, since changing either is a write.
func (p *properties) set(k key, value string) {
	if k.kind != Taint {
		p.mapOf(k.kind)[k.name] = value
	} else if i := p.taintIndex(k); i >= 0 {
		p.taints[i].Value = value
	} else {
		p.taints = append(p.taints, corev1.Taint{Key: k.name, Value: value, Effect: k.effect})
	}
}

func (p *properties) remove(k key) {
	if k.kind != Taint {
		delete(p.mapOf(k.kind), k.name)
	} else if i := p.taintIndex(k); i >= 0 {
		p.taints = slices.Delete(p.taints, i, i+1)
	}
}

func (p *properties) mapOf(kind Kind) map[string]string {
	if kind == Label {
		return p.labels
	}
	return p.annotations
}

func (p *properties) taintIndex(k key) int {
	return slices.IndexFunc(p.taints, func(t corev1.Taint) bool { return taintKey(t) == k })
}
