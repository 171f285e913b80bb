// Package yamlfile reads a configuration file of RKE2 or K3s, or one object among manifests, and
// edits its keys and lists in place. Comments, order, quoting, line ends and the encoding stay,
// and JSON stays JSON. It knows nothing of what the keys mean.
package yamlfile

import (
	"bytes"
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

// File is one YAML mapping, with the text that it was read from.
type File struct {
	name     string
	encoding encoding.Encoding
	text     []byte
	// root is nil in a file with no settings.
	root *yaml.Node
	// object is set in a file of manifests. root is then the mapping at path, in the object that it matches.
	object func(*yaml.Node) bool
	path   []string
}

var byteOrderMarks = map[string]encoding.Encoding{
	"\xef\xbb\xbf": unicode.UTF8BOM,
	"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
	"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
}

// Parse reads nodes and not values, so that 0644 and 1.30 stay as written.
func Parse(file daytwo.File) (*File, error) { return parse(file, nil) }

func parse(file daytwo.File, object func(*yaml.Node) bool) (*File, error) {
	text, err := input.Text(file, input.MaxWrittenSize)
	if err != nil {
		return nil, err
	}
	f := &File{name: file.Name, encoding: encoding.Nop, object: object}
	for mark, marked := range byteOrderMarks {
		if bytes.HasPrefix(file.Data, []byte(mark)) {
			f.encoding = marked
		}
	}
	return f, f.read(text)
}

func (f *File) read(text []byte) error {
	f.text, f.root = text, nil
	if f.object != nil {
		return f.readObject()
	}
	first := true
	for node, err := range input.YAMLNodes(f.name, text) {
		if err != nil && json.Valid(text) {
			// Their parser, gopkg.in/yaml.v2, refuses the same escapes, so the node would not start.
			return input.Errorf(`%s: RKE2 and K3s read JSON as YAML, and would refuse this file; `+
				`if it has \/ or an escape such as \ud83d, write the character itself`, f.name)
		} else if err != nil {
			return err
		}
		switch root := node.Content[0]; {
		case root.Tag == "!!null":
		case !first:
			return f.Errorf(root, "RKE2 and K3s read only a file's first document; remove the --- above")
		case root.Kind != yaml.MappingNode:
			return f.Errorf(root, "expected the settings of RKE2 or K3s, as key: value")
		default:
			f.root = root
		}
		first = false
	}
	return nil
}

// Bytes returns the file as it is now, in the encoding that it came in.
func (f *File) Bytes() ([]byte, error) { return f.encoding.NewEncoder().Bytes(f.text) }

// Errorf reports bad input on a node's line.
func (f *File) Errorf(at *yaml.Node, format string, args ...any) error {
	return input.Errorf("%s:%d: "+format, append([]any{f.name, at.Line}, args...)...)
}

// Pairs yields each key and its value, in the file's order.
func (f *File) Pairs(yield func(key, value *yaml.Node) bool) {
	if f.root == nil {
		return
	}
	for pair := range slices.Chunk(f.root.Content, 2) {
		if !yield(pair[0], pair[1]) {
			return
		}
	}
}

// Entries returns a list's items or a text's one value, and the first item that is not text.
func Entries(value *yaml.Node) (entries []string, odd *yaml.Node) {
	entries = []string{}
	for _, item := range items(value) {
		if resolve(item).Kind != yaml.ScalarNode {
			return entries, item
		}
		entries = append(entries, resolve(item).Value)
	}
	return entries, nil
}

// Bool reads a boolean as the YAML 1.1 parser of K3s does: y, yes, on and their
// opposites count too, unless they are quoted. The library takes the same words.
func Bool(value *yaml.Node) (on, isBool bool) {
	isBool = len(items(value)) > 0 && resolve(value).Style == 0 && value.Decode(&on) == nil
	return on, isBool
}

// items returns the nodes of a value's entries, which are none for null or "".
func items(value *yaml.Node) []*yaml.Node {
	nodes := []*yaml.Node{value}
	if resolve(value).Kind == yaml.SequenceNode {
		nodes = slices.Clone(resolve(value).Content)
	}
	return slices.DeleteFunc(nodes, func(n *yaml.Node) bool {
		n = resolve(n)
		return n.Kind == yaml.ScalarNode && (n.Tag == "!!null" || n.Value == "")
	})
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}
