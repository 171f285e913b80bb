package yamlfile

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

var errNoMapping = errors.New("there is no such mapping")

// ParseObject reads a file of manifests, to edit the first document or List item that matches.
func ParseObject(file daytwo.File, matches func(object *yaml.Node) bool) (*File, error) {
	return parse(file, matches)
}

func (f *File) readObject() error {
	var objects []*yaml.Node
	for document, err := range input.YAMLNodes(f.name, f.text) {
		if err != nil {
			return err
		}
		objects = append(objects, document.Content...)
	}
	for i := 0; i < len(objects); i++ {
		if f.object(objects[i]) {
			f.root = objects[i]
			break
		} else if list := cmp.Or(child(objects[i], "items"), objects[i]); list.Kind == yaml.SequenceNode {
			objects = append(objects, list.Content...)
		}
	}
	for _, name := range f.path {
		f.root = child(f.root, name)
	}
	if f.root == nil {
		return errNoMapping
	}
	return nil
}

// child returns a key's value, or a list's item for a name such as "[0]".
func child(parent *yaml.Node, name string) *yaml.Node {
	for i, node := range cmp.Or(parent, &yaml.Node{}).Content {
		if parent.Kind == yaml.SequenceNode && name == fmt.Sprintf("[%d]", i) {
			return resolve(node)
		} else if parent.Kind == yaml.MappingNode && i%2 == 0 && node.Value == name {
			return resolve(parent.Content[i+1])
		}
	}
	return nil
}

// placeholder keeps a block mapping open while it has no other key.
const placeholder = "daytwo-placeholder"

// Within runs edit on the object's mapping at a path, which it makes if need be. The path
// leads through aliases, so the caller has to check what else has changed.
func (f *File) Within(path []string, edit func() error) error {
	if len(path) == 0 {
		return f.editMapping(edit)
	}
	if err := f.open(path[0]); err != nil {
		return err
	}
	f.path = append(f.path, path[0])
	err := f.read(f.text)
	if err == nil {
		err = f.Within(path[1:], edit)
	}
	empty := err == nil && len(f.root.Content) == 2 && f.root.Content[0].Value == placeholder
	if err == nil && !empty && f.root.Kind == yaml.MappingNode {
		err = f.Unset(placeholder)
	}
	f.path = f.path[:len(f.path)-1]
	if err = cmp.Or(err, f.read(f.text)); err != nil || !empty {
		return err
	}
	return f.blank(path[0])
}

func (f *File) editMapping(edit func() error) error {
	if f.root.Kind != yaml.MappingNode {
		return errNoMapping
	}
	if len(f.path) > 0 && !f.flow() && len(f.root.Content) == 2 && child(f.root, placeholder) == nil {
		if err := f.appendLine(placeholder + ": 0"); err != nil {
			return err
		}
	}
	return edit()
}

// blank turns a mapping that holds only the placeholder into {}.
func (f *File) blank(name string) error {
	key, value := f.pair(name)
	if key == nil || value.Kind != yaml.MappingNode {
		return errNoMapping
	}
	at, held := f.afterColon(key), value.Content[0]
	return f.splice(at, f.lineEnd(f.start(held)), " {}"+strings.TrimRight(string(f.text[at:f.start(held)]), " \r\n"))
}

func (f *File) pair(name string) (key, value *yaml.Node) {
	for key, value := range f.Pairs {
		if key.Value == name {
			return key, value
		}
	}
	return nil, nil
}

// open gives a key that is absent or blank a mapping.
func (f *File) open(name string) error {
	if f.root.Kind != yaml.MappingNode {
		return nil
	}
	key, value := f.pair(name)
	if key != nil && value.Tag != "!!null" && (value.Kind != yaml.MappingNode || len(value.Content) > 0) {
		return nil
	}
	switch {
	case f.flow() && key == nil:
		return f.appendToFlow(f.root, Quote(name)+": {}")
	case f.flow():
		return f.setValue(key, value, "{}")
	}
	inner := f.newline() + f.indent() + "  " + placeholder + ": 0"
	if key == nil {
		return f.appendLine(name + ":" + inner)
	}
	end := f.valueEnd(key, value)
	return f.splice(f.afterColon(key), f.lineEnd(end), string(f.text[end:f.lineEnd(end)])+inner)
}

// SetLines gives a key a text of several lines, as a literal block wherever one can hold it.
func (f *File) SetLines(name, text string) error {
	key, value, err := f.find(name)
	body, ended := strings.CutSuffix(text, "\n")
	odd := func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }
	if err != nil {
		return err
	} else if f.flow() || strings.ContainsFunc(body, odd) || strings.HasSuffix(body, "\n") || strings.TrimLeft(body, " \t") != body {
		if key == nil {
			return f.Set(name, text)
		}
		return f.splice(f.afterColon(key), f.valueEnd(key, value), " "+Quote(text))
	}
	header, margin := " |", f.indent()+"  "
	if !ended {
		header += "-"
	}
	if key == nil {
		if err := f.appendLine(name + ":"); err != nil {
			return err
		}
		key, value = f.pair(name)
	}
	end := f.valueEnd(key, value)
	comment := string(f.text[end:f.lineEnd(end)])
	if value.Style&yaml.LiteralStyle != 0 && value.Value != "" {
		from := f.start(value)
		comment = strings.TrimLeft(string(f.text[from:f.lineEnd(from)]), "|+-0123456789")
		kept := strings.TrimRight(value.Value, "\n")
		margin = strings.TrimSuffix(string(f.text[f.lineStart(end):end]), kept[strings.LastIndexByte(kept, '\n')+1:])
	}
	lines := []string{header + comment}
	for line := range strings.SplitSeq(body, "\n") {
		if line != "" {
			line = margin + line
		}
		lines = append(lines, line)
	}
	if end = f.lineEnd(end); end == len(f.text) && ended {
		lines = append(lines, "")
	}
	return f.splice(f.afterColon(key), end, strings.Join(lines, f.newline()))
}

// SetList makes a key's list, which is old, hold entries. Those that stay keep their lines, and
// so does a flag whose value changes.
func (f *File) SetList(name string, old, entries []string) error {
	_, value := f.pair(name)
	isList := value != nil && resolve(value).Kind == yaml.SequenceNode
	var errs []error
	var gone []string
	for i, was := range old {
		flag, _, _ := strings.Cut(was, "=")
		switch {
		case len(entries) > 0 && entries[0] == was:
			entries = entries[1:]
		case len(entries) > 0 && isList && strings.HasPrefix(entries[0], flag+"=") && !slices.Contains(old[i:], entries[0]):
			errs, entries = append(errs, f.Replace(name, was, entries[0])), entries[1:]
		default:
			gone = append(gone, was)
		}
	}
	for _, entry := range entries {
		errs = append(errs, f.Append(name, entry))
	}
	for _, entry := range gone {
		errs = append(errs, f.Remove(name, entry))
	}
	return errors.Join(errs...)
}
