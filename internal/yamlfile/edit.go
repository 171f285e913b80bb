package yamlfile

import (
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

var errNoEntry = errors.New("there is no such entry")

// Set gives a key one value.
func (f *File) Set(name, text string) error {
	key, value, err := f.find(name)
	switch {
	case err != nil:
		return err
	case key == nil && f.flow():
		return f.appendToFlow(f.root, Quote(name)+": "+render(text, nil, true))
	case key == nil:
		return f.appendLine(name + ": " + render(text, nil, false))
	default:
		return f.setValue(key, value, render(text, value, f.flow()))
	}
}

// Unset deletes a key, if it is there.
func (f *File) Unset(name string) error {
	key, value, err := f.find(name)
	if key == nil {
		return err
	}
	return f.cut(f.start(key), f.valueEnd(key, value), f.flow())
}

// Append adds an entry to a key's list. A text becomes a list.
func (f *File) Append(name, entry string) error {
	key, value, err := f.find(name)
	dash := f.newline() + f.listIndent() + "- "
	switch {
	case err != nil:
		return err
	case key == nil && f.flow():
		return f.appendToFlow(f.root, Quote(name)+": "+flowList(entry))
	case key == nil:
		return f.appendLine(name + ":" + dash + render(entry, nil, false))
	case isFlow(value):
		return f.appendToFlow(value, Quote(entry))
	case value.Kind == yaml.SequenceNode:
		last := value.Content[len(value.Content)-1]
		line := string(f.text[f.lineStart(f.start(last)):])
		margin := line[:len(line)-len(strings.TrimLeft(line, " "))]
		return f.insert(f.lineEnd(f.end(last)), f.newline()+margin+"- "+render(entry, last, false))
	case f.flow() || value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 || value.Line != key.Line:
		entries, _ := Entries(value)
		return f.setValue(key, value, flowList(append(entries, entry)...))
	case len(items(value)) == 0:
		end := f.valueEnd(key, value)
		comment := string(f.text[end:f.lineEnd(end)])
		return f.splice(f.afterColon(key), f.lineEnd(end), comment+dash+render(entry, nil, false))
	default: // the text takes its comment along
		end := f.lineEnd(f.end(value))
		return f.splice(f.afterColon(key), end, dash+string(f.text[f.start(value):end])+dash+render(entry, value, false))
	}
}

// Replace puts another entry in the place of the first that reads old.
func (f *File) Replace(name, old, entry string) error {
	_, value, item, err := f.findEntry(name, old)
	if err != nil {
		return err
	}
	return f.splice(f.start(item), f.end(item), render(entry, item, f.flow() || isFlow(value)))
}

// Remove takes out the first entry that reads old.
func (f *File) Remove(name, old string) error {
	key, value, item, err := f.findEntry(name, old)
	switch {
	case err != nil:
		return err
	case value == item:
		return f.setValue(key, value, "[]")
	}
	err = f.cut(f.start(item), f.end(item), isFlow(value))
	if err != nil || isFlow(value) || len(value.Content) > 1 {
		return err
	}
	// With nothing after its colon the key would pass one empty argument.
	if key, value, err = f.find(name); key == nil {
		return err
	}
	return f.setValue(key, value, "[]")
}

// find returns a key, or nil, and its value. It first writes out the aliases through
// which an edit of the value would reach another key, or that stand in the value.
func (f *File) find(name string) (key, value *yaml.Node, err error) {
	for key, value := range f.Pairs {
		if key.Value != name {
			continue
		}
		alias := f.sharedWith(value)
		if alias == nil {
			return key, value, nil
		}
		if err := f.writeOut(alias); err != nil {
			return nil, nil, err
		}
		return f.find(name)
	}
	return nil, nil, nil
}

func (f *File) findEntry(name, entry string) (key, value, item *yaml.Node, err error) {
	if key, value, err = f.find(name); key != nil {
		for _, item := range items(value) {
			if item.Value == entry {
				return key, value, item, nil
			}
		}
	}
	return nil, nil, nil, errors.Join(err, errNoEntry)
}

func (f *File) sharedWith(value *yaml.Node) (alias *yaml.Node) {
	own := append([]*yaml.Node{value}, value.Content...)
	for _, other := range f.Pairs {
		for _, n := range append([]*yaml.Node{other}, other.Content...) {
			if n.Kind == yaml.AliasNode && (slices.Contains(own, n) || slices.Contains(own, n.Alias)) {
				return n
			}
		}
	}
	return nil
}

func (f *File) writeOut(alias *yaml.Node) error {
	entries, _ := Entries(alias)
	text := flowList(entries...)
	if alias.Alias.Kind != yaml.SequenceNode {
		text = text[1 : len(text)-1]
	}
	return f.splice(f.start(alias), f.end(alias), text)
}

func (f *File) appendLine(text string) error {
	if f.object != nil {
		last := f.root.Content[len(f.root.Content)-2:]
		return f.insert(f.lineEnd(f.valueEnd(last[0], last[1])), f.newline()+f.indent()+text)
	}
	at := f.documentEnd()
	text = f.indent() + text + f.newline()
	if at > 0 && f.text[at-1] != '\n' {
		text = f.newline() + text
	}
	return f.insert(at, text)
}

func (f *File) setValue(key, value *yaml.Node, text string) error {
	if value.Kind == yaml.ScalarNode && value.Value != "" {
		return f.splice(f.start(value), f.end(value), text)
	}
	return f.splice(f.afterColon(key), f.valueEnd(key, value), " "+text)
}

// Quote writes text so that both YAML and JSON read it back.
func Quote(text string) string {
	quoted, _ := json.Marshal(text) // strings always encode
	return string(quoted)
}

func flowList(entries ...string) string {
	quoted := make([]string, len(entries))
	for i, entry := range entries {
		quoted[i] = Quote(entry)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

var plainText = regexp.MustCompile(`^(--)?[a-zA-Z/][\w/.=,+-]*$`)

// render writes a value, quoted like the node that it replaces or follows.
func render(text string, like *yaml.Node, flow bool) string {
	var style yaml.Style
	if like != nil {
		style = like.Style
	}
	switch {
	case text == "true" || text == "false":
		return text
	case style&yaml.SingleQuotedStyle != 0:
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	case flow || style&yaml.DoubleQuotedStyle != 0 || !plainText.MatchString(text):
		return Quote(text)
	case yaml.Unmarshal([]byte(text), new(bool)) == nil: // a word such as no or null
		return Quote(text)
	default:
		return text
	}
}
