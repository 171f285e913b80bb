package rancherapi

import (
	"maps"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/internal/codec"
)

const declaredAnnotation = "daytwo.io/declared"

// declaredKeys records the labels and annotations that an apply has set. It goes only into
// writes that are made anyway, so an object without it has no difference for that.
type declaredKeys struct {
	Labels      []string `json:"labels,omitempty"`
	Annotations []string `json:"annotations,omitempty"`
}

func declaredKeysOf(meta metav1.ObjectMeta) (record declaredKeys, readable bool) {
	record, err := codec.DecodeOptional[declaredKeys](meta.Annotations[declaredAnnotation])
	return record, err == nil
}

func (d declaredKeys) hasLabel(key string) bool { return slices.Contains(d.Labels, key) }

// desiredMeta lays the declared labels and annotations over the live ones, and removes
// those that an earlier apply set and that are no longer declared.
func (p *planner) desiredMeta(object string, declared, live metav1.ObjectMeta) metav1.ObjectMeta {
	meta, own := *live.DeepCopy(), ownMeta(declared)
	meta.Namespace, meta.Name = declared.Namespace, declared.Name
	record, readable := declaredKeysOf(live)
	meta.Labels, record.Labels = withDeclared(live.Labels, own.Labels, record.Labels)
	meta.Annotations, record.Annotations = withDeclared(live.Annotations, own.Annotations, record.Annotations)
	switch {
	case !readable:
		p.warn(CodeUnreadableRecord, object, "The record of the labels and annotations that daytwo set is damaged or in a newer format, so none is removed.",
			"Update daytwo, or remove the annotation "+declaredAnnotation+".")
	case len(record.Labels)+len(record.Annotations) == 0:
		delete(meta.Annotations, declaredAnnotation)
	default:
		meta.Annotations[declaredAnnotation] = codec.Encode(record)
	}
	return meta
}

// withDeclared also returns the keys that are ours afterwards. To declare the value that
// somebody else has set, as an export does, does not make it ours.
func withDeclared(live, declared map[string]string, set []string) (result map[string]string, ours []string) {
	result = with(live, nil)
	maps.DeleteFunc(result, func(key, _ string) bool { return slices.Contains(set, key) && !ownedKey.MatchString(key) })
	for _, key := range slices.Sorted(maps.Keys(declared)) {
		if value, others := result[key]; !others || value != declared[key] {
			ours = append(ours, key)
		}
		result[key] = declared[key]
	}
	return result, ours
}
