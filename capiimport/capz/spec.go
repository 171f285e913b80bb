package capz

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/secret"
)

// omission is a live setting that no manifest can hold.
type omission struct {
	path, reason string
	// known is set if ASO's API version has the field, so that a PUT without it
	// may reset it. Fields of later versions are out of that PUT's reach.
	known bool
}

// writable returns the part of a body that ASO can send back, and the rest.
func (f *field) writable(body object) (object, []omission) {
	var omitted []omission
	return f.keepWritable("", body, &omitted).(object), omitted
}

func (f *field) keepWritable(path string, value any, omitted *[]omission) any {
	switch value := value.(type) {
	case object:
		out := object{}
		for _, key := range sortedKeys(value) {
			child, _ := f.child(key)
			switch place := joinPath(path, key); {
			case child.is("status"):
			case child == nil && !isEmpty(value[key]):
				*omitted = append(*omitted, omission{place, "ASO v2.18.0 has no such field", false})
			case (key == "httpProxyConfig" || child.is("private")) && strings.Contains(jsonText(value[key]), secret.Hidden):
				*omitted = append(*omitted, omission{place, "it holds a password", true})
			case child != nil:
				kept := child.keepWritable(place, value[key], omitted)
				if kept != nil && (!isEmpty(kept) || child.name == "*" || kept == "" && child.reference == "") {
					out[key] = kept
				}
			}
		}
		return out
	case []any:
		kept := mapped(value, func(item any) any { return f.keepWritable(path, item, omitted) })
		return slices.DeleteFunc(kept, func(item any) bool { return item == nil })
	case string:
		if f.enum != nil && !slices.Contains(f.enum, value) {
			if value != "" {
				*omitted = append(*omitted, omission{path, fmt.Sprintf("ASO v2.18.0 has no value %q", value), true})
			}
			return nil
		}
	}
	return value
}

// toASO turns a writable body, or a merge patch of one, into an ASO spec.
func (f *field) toASO(value any) any {
	switch value := value.(type) {
	case []any:
		return mapped(value, f.toASO)
	case object:
		if f.is("idkeys") {
			return mapped(sortedKeys(value), func(id string) any { return object{"reference": object{"armId": id}} })
		}
		out := object{}
		for key, item := range value {
			child, _ := f.child(key)
			out[cmp.Or(child.referenceName(), key)] = child.toASO(item)
		}
		return out
	case string:
		if f.referenceName() != "" {
			return object{"armId": value}
		}
	}
	return value
}

func (f *field) referenceName() string {
	if f == nil {
		return ""
	}
	return f.reference
}

// specReader turns an ASO spec into the body that ASO sends.
type specReader struct {
	// unknown holds the paths of fields that the table lacks, invalid those of
	// values outside an enum, and indirect those whose value is in another object.
	unknown, invalid, indirect []string
}

func (r *specReader) read(f *field, path string, value any) any {
	if items, ok := value.([]any); ok && f.is("idkeys") {
		ids := object{}
		for _, item := range items {
			if id := r.reference(path, at(item, "reference")); id != nil {
				ids[id.(string)] = object{}
			}
		}
		return ids
	}
	switch value := value.(type) {
	case []any:
		return mapped(value, func(item any) any { return r.read(f, path, item) })
	case object:
		if f.reference != "" {
			return r.reference(path, value)
		}
		return r.readFields(f, path, value)
	case string:
		if f.reference != "" || f.enum != nil && !slices.Contains(f.enum, value) {
			r.invalid = append(r.invalid, path)
		}
	}
	return value
}

func (r *specReader) readFields(f *field, path string, spec object) object {
	children, out := slices.Collect(maps.Values(f.children)), object{}
	for _, key := range sortedKeys(spec) {
		i := slices.IndexFunc(children, func(c *field) bool { return c.name == "*" || cmp.Or(c.reference, c.name) == key })
		switch place := joinPath(path, key); {
		case i < 0 && strings.HasSuffix(key, "IdFromConfig"):
			r.indirect = append(r.indirect, place)
		case i < 0:
			r.unknown = append(r.unknown, place)
		case children[i].name == "*":
			out[key] = r.read(children[i], place, spec[key])
		case !children[i].is("status") && !children[i].is("secret"):
			out[children[i].name] = r.read(children[i], place, spec[key])
		}
	}
	return out
}

func (r *specReader) reference(path string, reference any) any {
	if id := text(reference, "armId"); id != "" {
		return id
	}
	r.indirect = append(r.indirect, path)
	return nil
}
