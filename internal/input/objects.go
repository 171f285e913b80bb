package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
)

// Object is a Kubernetes object from a file.
type Object struct {
	Document
	APIVersion, Kind, Namespace, Name string
}

// Is reports whether the object has the group and kind, in any version.
func (o Object) Is(kind schema.GroupKind) bool {
	group := o.APIVersion[:max(0, strings.LastIndex(o.APIVersion, "/"))]
	return strings.EqualFold(group, kind.Group) && strings.EqualFold(o.Kind, kind.Kind)
}

// Manifests reads files of objects that a person wrote, in their order. Lists
// and arrays are flattened. The error names every bad document, and the others come with it.
func Manifests(files ...daytwo.File) ([]Object, error) {
	return objects(files, MaxWrittenSize, true)
}

// Dump reads what kubectl get printed. It is an error if there is no object of
// a required kind. Every error gives command, the kubectl line that makes a
// good dump. The objects are sorted by namespace and name.
func Dump(files []daytwo.File, command string, required ...schema.GroupKind) ([]Object, error) {
	all, err := objects(files, daytwo.MaxFileSize, false)
	if err == nil {
		err = require(files, all, required)
	}
	if err != nil {
		return nil, fmt.Errorf("%w\nmake the dump with: %s\nsave its standard output alone, without kubectl's warnings (no 2>&1)", err, command)
	}
	slices.SortStableFunc(all, func(a, b Object) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return all, nil
}

// DecodeAll decodes the objects of one kind. It returns nil if there are none.
func DecodeAll[T any](all []Object, kind schema.GroupKind) ([]T, error) {
	return DecodeTrimmed(all, kind, func(value T) (T, bool) { return value, true })
}

// DecodeTrimmed is [DecodeAll] with only one whole object in memory at a time.
// Trim returns what to keep of it, or false for nothing.
func DecodeTrimmed[T any](all []Object, kind schema.GroupKind, trim func(T) (T, bool)) ([]T, error) {
	var values []T
	for _, object := range all {
		if object.Is(kind) {
			var value T
			if err := object.Decode(&value); err != nil {
				return nil, err
			}
			if value, keep := trim(value); keep {
				values = append(values, value)
			}
		}
	}
	return values, nil
}

func require(files []daytwo.File, all []Object, required []schema.GroupKind) error {
	for _, object := range all {
		if object.Name == "" && slices.ContainsFunc(required, object.Is) {
			return Errorf("%s: a %s has no metadata.name; is the file cut short?", object.Place, object.Kind)
		}
	}
	var missing []string
	for _, kind := range required {
		if !slices.ContainsFunc(all, func(o Object) bool { return o.Is(kind) }) {
			missing = append(missing, kind.String())
		}
	}
	if len(missing) == 0 {
		return nil
	}
	return Errorf("no %s in %s", strings.Join(missing, " and no "), Names(files))
}

// Names lists files in a message. A folder can hold thousands.
func Names(files []daytwo.File) string {
	const most = 5
	var names []string
	for _, file := range files[:min(len(files), most)] {
		names = append(names, file.Name)
	}
	if len(files) > most {
		return fmt.Sprintf("%s and %d more files", strings.Join(names, ", "), len(files)-most)
	}
	return cmp.Or(strings.Join(names, ", "), "the input")
}

func objects(files []daytwo.File, limit int, written bool) ([]Object, error) {
	var all []Object
	var errs []error
	for _, file := range files {
		docs, err := documents(file, limit, written)
		if err != nil {
			errs, docs = append(errs, err), nil
		}
		for _, doc := range docs {
			if more, err := flatten(all, Object{Document: doc}, 0); err == nil {
				all = more
			} else if errs = append(errs, err); !written { // what a program wrote is wrong as a whole
				break
			}
		}
	}
	all, err := withoutRepeats(all)
	return all, errors.Join(append(errs, err)...)
}

// flatten appends the object, or its items if it is a list. The object comes
// with the type that its list implies, since the API omits it from items.
func flatten(all []Object, object Object, depth int) ([]Object, error) {
	const maxDepth = 4 // every level decodes its items again
	var head struct {
		APIVersion, Kind string
		Metadata         struct{ Namespace, Name, Continue string }
		Items            []view
	}
	isArray := bytes.HasPrefix(object.JSON, []byte("["))
	var err error
	switch {
	case len(all) == maxObjects:
		err = Errorf("%s: there are more than %d objects; %s", object.Place, maxObjects, saveLess)
	case depth > maxDepth:
		err = Errorf("%s: lists are nested more than %d deep", object.Place, maxDepth)
	case isArray:
		err = object.Decode(&head.Items)
	case bytes.HasPrefix(object.JSON, []byte("{")):
		err = object.Decode(&head)
	default:
		err = Errorf("%s: this is not a Kubernetes object in YAML or JSON", object.Place)
	}
	if err != nil {
		return nil, err
	}
	if head.Metadata.Continue != "" {
		return nil, OnePage(object.Place)
	}
	itemKind, isList := strings.CutSuffix(head.Kind, "List")
	if isArray || (isList || strings.EqualFold(head.Kind, "List")) && head.Metadata.Name == "" {
		for i, raw := range head.Items {
			item := Object{Document: Document{Place: fmt.Sprintf("%s, item %d", object.Place, i+1), JSON: json.RawMessage(raw)}}
			if isList && itemKind != "" {
				item.APIVersion, item.Kind = head.APIVersion, itemKind
			}
			if all, err = flatten(all, item, depth+1); err != nil {
				return nil, err
			}
		}
		return all, nil
	}
	object.APIVersion, object.Kind = cmp.Or(head.APIVersion, object.APIVersion), cmp.Or(head.Kind, object.Kind)
	object.Namespace, object.Name = head.Metadata.Namespace, head.Metadata.Name
	switch {
	case head.Items != nil && head.Metadata.Name == "":
		// kubectl prints "kind: List" after the items.
		return nil, Errorf("%s: it has items but no \"kind: List\"; the file is cut short", object.Place)
	case object.APIVersion == "" || object.Kind == "":
		return nil, Errorf("%s: an object has no apiVersion or no kind; is the file cut short?", object.Place)
	case !possibleKind.MatchString(object.Kind): // it would be passed over, like any other kind
		return nil, Errorf("%s: %.64q cannot be a kind, which has only ASCII letters and digits; correct it", object.Place, object.Kind)
	case bytes.Count(object.JSON, []byte("{")) > maxObjectMappings:
		return nil, Errorf("%s: this one object has more than %d mappings, which is the limit; leave it out", object.Place, maxObjectMappings)
	}
	return append(all, object), nil
}

// withoutRepeats lets files overlap, as long as they agree.
func withoutRepeats(all []Object) ([]Object, error) {
	first := map[[4]string]Document{}
	unique := all[:0]
	var errs []error
	for _, object := range all {
		key := [4]string{object.APIVersion, object.Kind, object.Namespace, object.Name}
		earlier, repeated := first[key]
		if !repeated || object.Name == "" {
			first[key] = object.Document
			unique = append(unique, object)
			continue
		}
		var a, b any
		if earlier.Decode(&a) != nil || object.Decode(&b) != nil || !reflect.DeepEqual(a, b) {
			errs = append(errs, Errorf("%s is at %s and, with other content, at %s; keep one",
				daytwo.ObjectName(object.Kind, object.Namespace, object.Name), earlier.Place, object.Place))
		}
	}
	return unique, errors.Join(errs...)
}
