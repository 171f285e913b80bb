package capz

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/tree"
)

// The paths of this package's tables are field names joined by dots.
func split(path string) tree.Path { return strings.Split(path, ".") }

func at(value any, path string) any         { return tree.Get[any](value, split(path)...) }
func text(value any, path string) string    { return tree.Get[string](value, split(path)...) }
func list(value any, path string) []any     { return tree.Get[[]any](value, split(path)...) }
func subtree(value any, path string) object { return tree.Get[object](value, split(path)...) }

// set writes a value at a path. A nil value removes what is there.
func set(root object, path string, value any) {
	if keys := split(path); value == nil {
		delete(tree.Get[object](root, keys[:len(keys)-1]...), keys[len(keys)-1])
	} else {
		tree.Set(root, keys, value)
	}
}

func isEmpty(value any) bool {
	switch value := value.(type) {
	case object:
		return len(value) == 0
	case []any:
		return len(value) == 0
	}
	return value == nil || value == ""
}

// jsonText encodes a tree, which came from JSON and so cannot fail to.
func jsonText(value any) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(out.String(), "\n")
}

func sortedKeys[V any](all ...map[string]V) []string {
	var keys []string
	for _, values := range all {
		keys = slices.AppendSeq(keys, maps.Keys(values))
	}
	slices.Sort(keys)
	return slices.Compact(keys)
}

// findKey looks a key up as Azure does, whatever its letter case.
func findKey[V any](values map[string]V, key string) (string, bool) {
	for _, candidate := range sortedKeys(values) {
		if strings.EqualFold(candidate, key) {
			return candidate, true
		}
	}
	return "", false
}

func isOneOf(word string, choices ...string) bool {
	return slices.ContainsFunc(choices, func(choice string) bool { return strings.EqualFold(choice, word) })
}

func mapped[In, Out any](items []In, convert func(In) Out) []Out {
	out := make([]Out, len(items))
	for i, item := range items {
		out[i] = convert(item)
	}
	return out
}

func joinPath(parent, key string) string { return strings.TrimPrefix(parent+"."+key, ".") }
