package capz

import (
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/secret"
)

// difference is a field whose live value is not the one that is sent.
type difference struct {
	keys       []string
	field      *field
	live, sent any
	// omitted means that the field is not sent at all, not even as empty.
	omitted bool
	// effect, if set, overrides the field's.
	effect capiimport.Effect
}

func (d difference) path() string { return strings.Join(d.keys, ".") }

// compare lists the differences between two bodies, in the fields that ASO has.
func (f *field) compare(keys []string, live, sent any) []difference {
	liveFields, liveIsObject := live.(object)
	sentFields, sentIsObject := sent.(object)
	whole := []difference{{keys: keys, field: f, live: live, sent: sent, omitted: sent == nil && !f.is("erased")}}
	if !liveIsObject && live != nil || !sentIsObject && sent != nil || f.is("idkeys") {
		if f.same(live, sent) {
			return nil
		}
		return whole
	}
	var found []difference
	for _, key := range sortedKeys(liveFields, sentFields) {
		child, _ := f.child(key)
		place := append(slices.Clip(keys), key)
		switch was, is := liveFields[key], sentFields[key]; {
		case child == nil || child.is("status"):
		case !f.is("erased"):
			found = append(found, child.compare(place, was, is)...)
		case jsonText(was) != jsonText(is):
			found = append(found, difference{keys: place, field: f, live: was, sent: is})
		}
	}
	if len(found) > 0 && (live == nil || sent == nil) && !f.is("erased") {
		return whole
	}
	return found
}

func (f *field) same(live, sent any) bool {
	switch {
	case isEmpty(live):
		return isEmpty(sent) || sent == false || fmt.Sprint(sent) == f.implied
	case sent == nil:
		return fmt.Sprint(live) == f.implied
	}
	return f.meaning(live) == f.meaning(sent)
}

// meaning writes a value so that those which Azure takes as equal are equal.
func (f *field) meaning(value any) string {
	var parts []string
	switch value := value.(type) {
	case []any:
		parts = mapped(value, f.meaning)
	case object:
		for key, item := range value {
			if child, _ := f.child(key); f.is("idkeys") {
				parts = append(parts, strings.ToLower(key))
			} else if child != nil && !child.is("status") && !isEmpty(item) {
				parts = append(parts, key+":"+child.meaning(item))
			}
		}
	case string:
		if f.referenceName() != "" || f.is("caseless") {
			value = strings.ToLower(strings.ReplaceAll(value, " ", "")) // "West US" is westus
		} else if f.is("erased") {
			value = strings.Replace(value, "=:", ":", 1) // a taint with no value
		}
		return jsonText(value)
	default:
		return jsonText(value)
	}
	slices.Sort(parts)
	return "[" + strings.Join(parts, ",") + "]"
}

// brief shows a value in a message, without secrets. The end of a long one tells the most: the
// name in an ID, or the newline of a key.
func brief(path string, value any) string {
	const limit = 60
	if value == nil {
		return "nothing"
	}
	shown := []rune(jsonText(secret.Tree(object{path: value})[path]))
	if len(shown) > limit {
		return "..." + string(shown[len(shown)-limit:])
	}
	return string(shown)
}

// settings flattens what a write could change, leaving out what moves by itself.
func (c *cluster) settings() map[string]string {
	flat := map[string]string{}
	clusterFields.flatten(flat, "", c.body)
	flat["kubernetesVersion"] = c.version()
	for _, p := range c.pools {
		prefix := "pools." + p.name
		poolFields.flatten(flat, prefix, p.body)
		if flat[prefix+".orchestratorVersion"] = p.version(); p.EnableAutoScaling {
			delete(flat, prefix+".count")
		}
	}
	return flat
}

func (f *field) flatten(flat map[string]string, path string, value any) {
	const longest = 200
	if fields, ok := value.(object); ok && !f.is("idkeys") {
		for key, item := range fields {
			if child, _ := f.child(key); !child.is("status") {
				child.flatten(flat, joinPath(path, key), item)
			}
		}
		return
	}
	meaning := jsonText(secret.Tree(object{path: value})[path])
	if f != nil {
		if f.name != "*" && f.same(nil, value) { // AKS fills such defaults in at any PUT
			return
		}
		meaning = f.meaning(value)
	}
	if len(meaning) > longest {
		meaning = fmt.Sprintf("sha256:%.8x", sha256.Sum256([]byte(meaning)))
	}
	flat[path] = strings.ReplaceAll(meaning, `"`, "")
}
