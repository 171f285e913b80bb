package tree

import (
	"reflect"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/secret"
)

// Unmask returns a copy of declared with live's values in place of hidden ones, and whether
// live had them all. It goes by what a text still shows, and not by what is hidden today,
// so that the exports of every release keep their meaning.
func Unmask(declared, live Map) (Map, bool) {
	result, complete := unmask(declared, live)
	return result.(Map), complete
}

func unmask(declared, live any) (restored any, complete bool) {
	if !hides(declared) {
		return declared, true
	} else if standsFor(declared, live) {
		return live, true
	}
	switch value := declared.(type) {
	case Map:
		result, complete := Map{}, true
		for key, child := range value {
			restored, found := unmask(child, Get[any](live, key))
			result[key], complete = restored, complete && found
		}
		return result, complete
	case []any:
		return unmaskList(value, Get[[]any](live))
	}
	return declared, false
}

// unmaskList pairs the items of a list that was edited. Where several live items could be
// the hidden one, it takes none.
func unmaskList(declared, live []any) ([]any, bool) {
	result, unused := slices.Clone(declared), slices.Clone(live)
	open := where(declared, func(int) bool { return true })
	masked := secret.Tree(Map{"": live})[""].([]any)
	pair := func(eligible func(i, j int) bool) (paired bool) {
		for _, i := range slices.Clone(open) {
			twins := where(declared, func(k int) bool { return slices.Contains(open, k) && reflect.DeepEqual(declared[k], declared[i]) })
			fits := where(live, func(j int) bool { return unused[j] != nil && eligible(i, j) && standsFor(declared[i], live[j]) })
			if len(twins) > 0 && (len(fits) == len(twins) || !hides(declared[i])) {
				for n, j := range fits[:min(len(fits), len(twins))] {
					result[twins[n]], unused[j] = live[j], nil
				}
				open, paired = slices.DeleteFunc(open, func(k int) bool { return slices.Contains(twins, k) }), true
			}
		}
		return paired
	}
	pair(func(i, _ int) bool { return !hides(declared[i]) })
	for paired := true; paired; {
		paired = pair(func(int, int) bool { return true }) || pair(func(_, j int) bool { return hides(masked[j]) })
	}
	complete := true
	for _, i := range open { // an object with other changes beside its hidden values
		j := counterpart(unused, declared, i)
		if _, isObject := declared[i].(Map); !isObject || j < 0 {
			return result, false
		}
		restored, found := unmask(declared[i], unused[j])
		result[i], unused[j], complete = restored, nil, complete && found
	}
	return result, complete
}

func where(list []any, holds func(int) bool) (indexes []int) {
	for i := range list {
		if holds(i) {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// standsFor reports whether hiding parts of live can give declared.
func standsFor(declared, live any) bool {
	if text, isText := declared.(string); isText && hides(text) {
		_, matches := secret.Match(text, Get[string](live))
		return matches || text == secret.Hidden && live != nil && live != ""
	} else if !hides(declared) {
		return reflect.DeepEqual(declared, live)
	}
	shown, stored := children(declared), children(live)
	for key, child := range shown {
		if value, found := stored[key]; !found || !standsFor(child, value) {
			return false
		}
	}
	return len(shown) == len(stored) && reflect.TypeOf(declared) == reflect.TypeOf(live)
}

func hides(node any) bool {
	for _, child := range children(node) {
		if hides(child) {
			return true
		}
	}
	return strings.Contains(Get[string](node), secret.Hidden)
}
