// Package tree reads, edits, compares, merges and unmasks decoded JSON.
package tree

import (
	"encoding/json"
	"iter"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"strings"

	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// Map is a JSON object. Whole numbers in it are int64.
type Map = map[string]any

// Of returns a value that encodes as a JSON object as a tree of its own.
func Of(value any) (m Map, err error) {
	err = Into(value, &m)
	return m, err
}

// From is [Of] for what was decoded from JSON, and so must encode. It returns nil for what is no JSON object.
func From(value any) Map {
	if m, err := Of(value); err == nil {
		return m
	}
	return nil
}

// Into copies a value into target by way of JSON.
func Into(value, target any) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return utiljson.Unmarshal(data, target)
}

// Path leads into a tree. A list index is written "[0]".
type Path []string

func (p Path) String() string {
	return strings.ReplaceAll(strings.Join(p, "."), ".[", "[")
}

// Under reports whether the path is, or leads into, another. "*" stands for any one key.
func (p Path) Under(other Path) bool {
	return len(p) >= len(other) && slices.EqualFunc(p[:len(other)], other, func(a, b string) bool { return a == b || b == "*" })
}

// Parse returns the paths in a tree that are written as the text. Keys can hold
// dots, so only the tree can tell where one ends.
func Parse(m Map, text string) []Path { return parse(m, nil, text) }

func parse(node any, path Path, text string) (found []Path) {
	inner := children(node)
	for _, key := range slices.Sorted(maps.Keys(inner)) {
		here := append(slices.Clip(path), key)
		if written := here.String(); written == text {
			found = append(found, here)
		} else if strings.HasPrefix(text, written) {
			found = append(found, parse(inner[key], here, text)...)
		}
	}
	return found
}

// Lookup returns the value at a path, and whether there is one.
func Lookup(node any, path ...string) (any, bool) {
	for _, key := range path {
		var found bool
		if node, found = children(node)[key]; !found {
			return nil, false
		}
	}
	return node, true
}

// Get returns the value at a path, or the zero value if none has that type.
func Get[T any](node any, path ...string) T {
	found, _ := Lookup(node, path...)
	value, _ := found.(T)
	return value
}

// Set writes a value at a path, and makes the objects on the way.
func Set(root Map, path Path, value any) {
	for _, key := range path[:len(path)-1] {
		if _, isMap := root[key].(Map); !isMap {
			root[key] = Map{}
		}
		root = root[key].(Map)
	}
	root[path[len(path)-1]] = value
}

// Texts yields every string in a tree, with its path.
func Texts(m Map) iter.Seq2[Path, string] {
	return func(yield func(Path, string) bool) { texts(nil, m, yield) }
}

func texts(path Path, node any, yield func(Path, string) bool) bool {
	if text, isText := node.(string); isText {
		return yield(path, text)
	}
	for key, child := range children(node) {
		if !texts(append(slices.Clip(path), key), child, yield) {
			return false
		}
	}
	return true
}

// HasNull reports whether there is a null anywhere in a tree.
func HasNull(node any) bool {
	return node == nil || slices.ContainsFunc(slices.Collect(maps.Values(children(node))), HasNull)
}

func children(node any) Map {
	list, isList := node.([]any)
	if !isList {
		m, _ := node.(Map)
		return m
	}
	m := Map{}
	for i, item := range list {
		m["["+strconv.Itoa(i)+"]"] = item
	}
	return m
}

// Diff returns the sorted paths at which two trees differ. Null differs from
// absent. A list differs as a whole, unless both hold equally many objects.
func Diff(before, after Map) []Path { return diff(nil, before, after) }

// maxPath keeps the cost linear for what a server holds: deeper values differ as a whole.
const maxPath = 100

func diff(path Path, before, after Map) []Path {
	both := Map{}
	maps.Copy(both, before)
	maps.Copy(both, after)
	var paths []Path
	for _, key := range slices.Sorted(maps.Keys(both)) {
		old, had := before[key]
		now, has := after[key]
		if had == has && reflect.DeepEqual(old, now) {
			continue
		}
		here := append(slices.Clone(path), key)
		_, wasMap := old.(Map)
		_, isMap := now.(Map)
		var inner []Path
		if len(here) < maxPath && ((wasMap || !had) && (isMap || !has) || objects(old) > 0 && objects(old) == objects(now)) {
			inner = diff(here, children(old), children(now))
		}
		if len(inner) == 0 {
			inner = []Path{here}
		}
		paths = append(paths, inner...)
	}
	return paths
}

// objects returns the length of a list of objects, and 0 for anything else.
func objects(node any) int {
	list, _ := node.([]any)
	if slices.ContainsFunc(list, func(item any) bool { _, isMap := item.(Map); return !isMap }) {
		return 0
	}
	return len(list)
}
