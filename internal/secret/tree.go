package secret

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// publicKeys hold names, schemas and certificates, under keys that look like those of secrets.
var publicKeys = []string{"machineSelectorFiles", "dynamicSchemaSpec", "ownerReferences", "caBundle", "valueFrom"}

// Tree returns a copy of decoded JSON with every secret hidden. A secret number becomes text.
func Tree(object map[string]any) map[string]any {
	return place{}.hide(object).(map[string]any)
}

// place is what the way to a value says about it.
type place struct {
	key string
	// secret means within a secret, environment that the children are variables, and variable that this is one.
	secret, environment, variable bool
	// strict is for [Plain].
	strict bool
}

func (p place) hide(node any) any {
	switch value := node.(type) {
	case map[string]any:
		shown := make(map[string]any, len(value))
		for key, child := range value {
			if shown[key] = child; !slices.Contains(publicKeys, key) {
				below := p.child(key, value)
				below.strict = p.strict
				shown[key] = below.hide(child)
			}
		}
		return shown
	case []any:
		shown := make([]any, len(value))
		for i, item := range value {
			here := p
			if flag, _ := value[max(i-1, 0)].(string); i > 0 && loneFlag.MatchString(flag) && !strings.HasPrefix(fmt.Sprint(item), "--") {
				here.key = strings.TrimLeft(flag, "-")
			}
			shown[i] = here.hide(item)
		}
		return shown
	case string:
		if p.strict {
			return onlyPlain(p.text(value))
		}
		return p.text(value)
	case int64, float64, json.Number:
		if text := fmt.Sprint(value); p.text(text) != text {
			return Hidden
		}
	}
	return node
}

var (
	loneFlag   = regexp.MustCompile(`^--?[\w.-]+$`)
	assignment = regexp.MustCompile(`^[\w.-]+=[^=]`)
)

func (p place) child(key string, siblings map[string]any) place {
	name, isPair := siblings["name"].(string)
	if isPair && key == "value" {
		key = name
	} else if isPair && p.environment {
		return place{key: key}
	}
	if p.environment {
		return place{key: key, variable: true}
	}
	return place{key: key, secret: (p.secret || Key(p.key)) && !pointerKey.MatchString(key),
		environment: strings.Contains(strings.ToLower(key), "env") && environmentKey.MatchString(key)}
}

func (p place) text(value string) string {
	name, assigned, _ := strings.Cut(value, "=")
	switch {
	case p.variable:
		return Env(p.key, value)
	case p.secret && !isReference(value) && (!filePath.MatchString(value) || !pathKey.MatchString(p.key)):
		return Hidden
	case Key(p.key) || !assignment.MatchString(value) || strings.Contains(value, "\n"):
		return Value(p.key, value)
	case p.environment:
		return name + "=" + Env(name, assigned)
	}
	return Flag(value)
}

// Within returns the texts that [Tree] hides, whole and in their parts, for [Without].
func Within(object map[string]any) []string { return within(object, Tree(object)) }

func within(node, shown any) (found []string) {
	switch value := node.(type) {
	case map[string]any:
		for key, child := range value {
			found = append(found, within(child, shown.(map[string]any)[key])...)
		}
	case []any:
		for i, item := range value {
			found = append(found, within(item, shown.([]any)[i])...)
		}
	case string:
		if value != shown {
			parts, _ := Match(shown.(string), value)
			return append(parts, value)
		}
	}
	return found
}

// Match reports whether a value can be the one that was shown so, and returns the parts
// for which [Hidden] then stands.
func Match(shown, value string) (parts []string, matches bool) {
	pattern, err := regexp.Compile(`(?s)^` + strings.ReplaceAll(regexp.QuoteMeta(shown), regexp.QuoteMeta(Hidden), `(.+)`) + `$`)
	if err != nil { // it is not UTF-8
		return nil, false
	}
	if parts = pattern.FindStringSubmatch(value); parts == nil {
		return nil, false
	}
	return parts[1:], true
}

// Format prints a value as JSON with every secret hidden, for the Format method of a
// type that can hold one.
func Format[V any](out fmt.State, value V) {
	var decoded any
	data, err := json.Marshal(value)
	if err != nil || json.Unmarshal(data, &decoded) != nil {
		fmt.Fprint(out, Hidden)
		return
	}
	data, _ = json.Marshal(place{}.hide(decoded)) // it came from JSON
	fmt.Fprint(out, string(data))
}
