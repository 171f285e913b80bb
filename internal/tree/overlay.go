package tree

import (
	"maps"
	"reflect"
	"slices"
)

// Overlay makes the change from before to after in stored, of which before is a
// partial view. What the view lacks survives, as far as its parent does.
func Overlay(stored, before, after Map) Map {
	result := Map{}
	maps.Copy(result, stored)
	for key, old := range before {
		if _, kept := after[key]; kept {
			continue
		}
		delete(result, key)
		// The view drops empty objects, so this one may hold more than it showed.
		rest := Overlay(Get[Map](stored, key), Get[Map](old), nil)
		if maps.DeleteFunc(rest, func(_ string, value any) bool { return blank(value) }); len(rest) > 0 {
			result[key] = rest
		}
	}
	for key, now := range after {
		if old, had := before[key]; !had || !reflect.DeepEqual(old, now) {
			result[key] = overlay(stored[key], old, now)
		}
	}
	return result
}

// blank reports whether a value holds nothing but zero values.
func blank(node any) bool {
	switch node.(type) {
	case Map, []any:
		return !slices.ContainsFunc(slices.Collect(maps.Values(children(node))), func(v any) bool { return !blank(v) })
	}
	return node == nil || reflect.ValueOf(node).IsZero()
}

func overlay(stored, before, after any) any {
	if m, isMap := after.(Map); isMap {
		return Overlay(Get[Map](stored), Get[Map](before), m)
	}
	if objects(after) == 0 || objects(before) == 0 || objects(before) != objects(stored) {
		return after
	}
	result := slices.Clone(after.([]any))
	for i, item := range result {
		if j := counterpart(before.([]any), after.([]any), i); j >= 0 {
			result[i] = overlay(stored.([]any)[j], before.([]any)[j], item)
		}
	}
	return result
}

// counterpart returns the index in old of the item that now[i] stands for: an
// equal one, its namesake, or for lack of names the one in its place.
func counterpart(old, now []any, i int) int {
	if j := slices.IndexFunc(old, func(item any) bool { return reflect.DeepEqual(item, now[i]) }); j >= 0 {
		return j
	}
	if name := Get[string](now[i], "name"); name != "" {
		return slices.IndexFunc(old, func(item any) bool { return Get[string](item, "name") == name })
	}
	if len(old) == len(now) {
		return i
	}
	return -1
}
