package yamlfile

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// The YAML parser gives only the line and column where a node starts. This file
// finds the bytes that a node takes up, so that an edit replaces no others.

var (
	anchorsAndTags = regexp.MustCompile(`^([&!][^\s,\]}]*[ \t]*)+`)
	// flowFiller is what may stand between the tokens of [...] and {...}.
	flowFiller   = regexp.MustCompile(`^(\s|#.*)*`)
	documentMark = regexp.MustCompile(`(?m)^(---|\.\.\.)(\s|$)`)
)

func isFlow(node *yaml.Node) bool { return node != nil && node.Style&yaml.FlowStyle != 0 }

func (f *File) flow() bool { return isFlow(f.root) }

func (f *File) splice(from, to int, text string) error {
	return f.read(slices.Concat(f.text[:from], []byte(text), f.text[max(from, to):]))
}

func (f *File) insert(at int, text string) error { return f.splice(at, at, text) }

// start is where a node's own text starts, after any anchor or tag.
func (f *File) start(node *yaml.Node) int {
	at := 0
	for range node.Line - 1 {
		at += bytes.IndexByte(f.text[at:], '\n') + 1
	}
	for range node.Column - 1 {
		_, size := utf8.DecodeRune(f.text[at:])
		at += size
	}
	return at + len(anchorsAndTags.Find(f.text[at:]))
}

func (f *File) end(node *yaml.Node) int {
	from := f.start(node)
	switch {
	case node.Kind == yaml.AliasNode:
		return from + len("*"+node.Value)
	case node.Kind != yaml.ScalarNode:
		at := min(from+1, len(f.text))
		if len(node.Content) > 0 {
			at = f.end(node.Content[len(node.Content)-1])
		}
		if isFlow(node) {
			at = f.skipFiller(at)
			at = min(f.skipFiller(at+len(f.text[at:])-len(bytes.TrimPrefix(f.text[at:], []byte(","))))+1, len(f.text))
		}
		return at
	case node.Style&yaml.LiteralStyle != 0: // its lines are the value's
		at := f.lineEnd(from)
		for range strings.Lines(strings.TrimRight(node.Value, "\n")) {
			at = f.lineEnd(at + bytes.IndexByte(f.text[at:], '\n') + 1)
		}
		return at
	case node.Style&^yaml.TaggedStyle == 0 && bytes.HasPrefix(f.text[from:], []byte(node.Value)):
		return from + len(node.Value)
	}
	// It is quoted, or spans lines: take the shortest text that reads as the same value.
	for to := from + 1; to < len(f.text); to++ {
		if strings.ContainsRune(`"'`, rune(f.text[to-1])) || strings.ContainsRune("\r\n", rune(f.text[to])) {
			var value string
			if yaml.Unmarshal(f.text[from:to], &value) == nil && (value == node.Value || value == strings.TrimRight(node.Value, "\n")) {
				return to
			}
		}
	}
	return len(f.text)
}

func (f *File) skipFiller(at int) int { return at + len(flowFiller.Find(f.text[at:])) }

func (f *File) afterColon(key *yaml.Node) int {
	at := f.end(key)
	return at + bytes.IndexByte(f.text[at:], ':') + 1
}

// valueEnd also serves a key with nothing after its colon.
func (f *File) valueEnd(key, value *yaml.Node) int {
	if value.Kind == yaml.ScalarNode && value.Value == "" && value.Style == 0 {
		at := f.afterColon(key)
		if anchor := anchorsAndTags.Find(bytes.TrimLeft(f.text[at:], " ")); anchor != nil {
			at += bytes.Index(f.text[at:], anchor) + len(bytes.TrimSpace(anchor))
		}
		return at
	}
	return f.end(value)
}

func (f *File) lineStart(at int) int { return bytes.LastIndexByte(f.text[:at], '\n') + 1 }

func (f *File) lineEnd(at int) int {
	if i := bytes.IndexAny(f.text[at:], "\r\n"); i >= 0 {
		return at + i
	}
	return len(f.text)
}

// documentEnd is where a new key goes: before a closing --- or ..., if there is one.
func (f *File) documentEnd() int {
	if f.root != nil {
		from := f.lineEnd(f.start(f.root))
		if mark := documentMark.FindIndex(f.text[from:]); mark != nil {
			return from + mark[0]
		}
	}
	return len(f.text)
}

func (f *File) newline() string {
	if bytes.Contains(f.text, []byte("\r\n")) {
		return "\r\n"
	}
	return "\n"
}

func (f *File) indent() string {
	if f.root == nil {
		return ""
	}
	return strings.Repeat(" ", f.root.Content[0].Column-1)
}

// listIndent is that of the file's first list.
func (f *File) listIndent() string {
	for _, value := range f.Pairs {
		if value.Kind == yaml.SequenceNode && !isFlow(value) && value.Anchor == "" {
			return strings.Repeat(" ", value.Column-1)
		}
	}
	return f.indent() + "  "
}

// cut removes an entry or a key: in a block its lines, but for a comment, and in
// a flow collection its text and one comma.
func (f *File) cut(from, to int, flow bool) error {
	if flow {
		if next := f.skipFiller(to); next < len(f.text) && f.text[next] == ',' {
			return f.splice(from, len(f.text)-len(bytes.TrimLeft(f.text[next+1:], " \t\r\n")), "")
		}
		before := bytes.TrimRight(f.text[:from], " \t\r\n")
		if bytes.HasSuffix(before, []byte(",")) {
			from = len(before) - 1
		}
		return f.splice(from, to, "")
	}
	line, end := f.lineStart(from), f.lineEnd(to)
	if comment := bytes.TrimSpace(f.text[to:end]); len(comment) > 0 {
		return f.splice(len(f.text)-len(bytes.TrimLeft(f.text[line:], " ")), end, string(comment))
	}
	return f.splice(line, min(end+len(f.newline()), len(f.text)), "")
}

// appendToFlow adds a member to [...] or {...}, on a line of its own if the last has one.
func (f *File) appendToFlow(collection *yaml.Node, text string) error {
	n := len(collection.Content)
	if n == 0 {
		return f.insert(f.start(collection)+1, text)
	}
	last, gap := collection.Content[n-1], " "
	member := last
	if collection.Kind == yaml.MappingNode {
		member = collection.Content[n-2]
	}
	if lead := f.text[f.lineStart(f.start(member)):f.start(member)]; len(bytes.TrimSpace(lead)) == 0 {
		gap = f.newline() + string(lead)
	}
	return f.insert(f.end(last), ","+gap+text)
}
