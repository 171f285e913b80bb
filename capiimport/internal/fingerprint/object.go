package fingerprint

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/sets"
)

// Fields returns each value of an object as JSON, by its path. It leaves out the
// size of an autoscaled pool, which changes by itself.
func Fields(object *unstructured.Unstructured) map[string]string {
	fields := map[string]string{}
	flatten(fields, "", object.Object)
	if manager, managed := object.GetAnnotations()["cluster.x-k8s.io/replicas-managed-by"]; managed && manager != "false" {
		delete(fields, "spec.replicas")
	}
	return fields
}

func flatten(fields map[string]string, path string, value any) {
	object, _ := value.(map[string]any)
	for key, item := range object {
		flatten(fields, strings.TrimPrefix(path+"."+key, "."), item)
	}
	list, _ := value.([]any)
	for i, item := range list {
		flatten(fields, fmt.Sprintf("%s[%d]", path, i), item)
	}
	if value != nil && len(object)+len(list) == 0 {
		text, _ := json.Marshal(value) // it came from JSON
		fields[path] = string(text)
	}
}

// Spec returns a digest of each field of an object's spec.
func Spec(object *unstructured.Unstructured) map[string]string {
	spec, _ := object.Object["spec"].(map[string]any)
	digests := map[string]string{}
	for key, value := range spec {
		text, _ := json.Marshal(value) // it came from JSON
		digests[key] = Of(text)
	}
	return digests
}

// Overwritten takes three results of [Spec]. It returns the live values that an update
// from before to after would replace and that are neither, by "OBJECT spec.FIELD".
func Overwritten(object string, before, after, live map[string]string) map[string]string {
	found := map[string]string{}
	for key := range sets.KeySet(before).Union(sets.KeySet(after)) {
		if before[key] != after[key] && live[key] != before[key] && live[key] != after[key] {
			found[object+" spec."+key] = cmp.Or(live[key], "absent")
		}
	}
	return found
}
