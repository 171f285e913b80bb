package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/daytwo/daytwo/internal/secret"
)

var (
	// kubectl and Helm read these words as booleans, so we do too in what people write.
	oldBooleans = map[string]bool{"yes": true, "on": true, "no": false, "off": false}
	// The parser quotes the text that it stumbled on, which may be a secret.
	quotedText = regexp.MustCompile("(anchor|`|key:)( '.*'|.*`| .*)")
)

// yamlError words an error of the YAML parser, without the file's own text.
func yamlError(name string, text []byte, err error) error {
	reason := quotedText.ReplaceAllString(strings.TrimPrefix(err.Error(), "yaml: "), "$1 "+secret.Hidden)
	return Errorf("%s is not valid YAML or JSON: %s; %s", name, reason, likelyCause(text))
}

// YAMLNodes parses each document of a text. An error is the last thing yielded.
func YAMLNodes(name string, text []byte) iter.Seq2[*yaml.Node, error] {
	return func(yield func(*yaml.Node, error) bool) {
		// The parser limits how many values aliases add, but not how large they are.
		room, anchors := 2*len(text)+MaxWrittenSize, map[*yaml.Node]int{}
		for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
			var root yaml.Node
			err := decoder.Decode(&root)
			if errors.Is(err, io.EOF) {
				return
			} else if err != nil {
				err = yamlError(name, text, err)
			} else if room -= expandedSize(&root, anchors, room); room <= 0 {
				err = Errorf("%s: its aliases repeat more than %d MiB", name, MaxWrittenSize>>20)
			}
			if !yield(&root, err) || err != nil {
				return
			}
		}
	}
}

func yamlDocuments(name string, text []byte, written bool) ([]Document, error) {
	if err := checkYAMLSize(name, text); err != nil {
		return nil, err
	}
	toJSON := func(root *yaml.Node) (json.RawMessage, error) { return writtenJSON(name, root) }
	if !written {
		toJSON = newDumpWriter(name, len(text)).document
	}
	var docs []Document
	count := tally{written: written}
	for root, err := range YAMLNodes(name, text) {
		if err != nil {
			return nil, err
		} else if err := checkKeys(name, root); err != nil {
			return nil, err
		} else if len(root.Content) == 0 || root.Content[0].Tag == "!!null" {
			continue
		}
		doc := Document{Place: fmt.Sprintf("%s:%d", name, root.Content[0].Line)}
		if doc.JSON, err = toJSON(root); err != nil {
			return nil, err
		} else if err := count.add(doc); err != nil {
			return nil, err
		}
		docs = append(docs, doc)
	}
	return docs, nil
}

func writtenJSON(name string, root *yaml.Node) (json.RawMessage, error) {
	if err := retag(name, "", root); err != nil {
		return nil, err
	}
	var value any
	if err := root.Decode(&value); err != nil {
		return nil, yamlError(name, nil, err)
	}
	data, err := json.Marshal(value)
	if err != nil {
		return nil, Errorf("%s:%d: %w", name, root.Content[0].Line, err)
	}
	return data, nil
}

// checkKeys comes before the decoder's own check, which compares every pair of
// keys, keeps a message for each repeat, and quotes a key that is no text.
func checkKeys(name string, node *yaml.Node) error {
	lines := map[string]int{}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			key := cmp.Or(child.Alias, child)
			switch earlier, repeated := lines[key.Value]; {
			case key.Kind != yaml.ScalarNode:
				return Errorf("%s:%d: a key is not text; fill in any {{ template }}, or put it in quotes", name, child.Line)
			case repeated:
				return repeatedKey(name, key.Value, child.Line, earlier)
			case len(lines) == maxKeys:
				return tooManyKeys(name, child.Line)
			}
			lines[key.Value] = child.Line
		} else if err := checkKeys(name, child); err != nil {
			return err
		}
	}
	return nil
}

// expandedSize returns about how many bytes a node holds once its aliases are
// written out. It counts no further than most, so that it cannot overflow.
func expandedSize(node *yaml.Node, anchors map[*yaml.Node]int, most int) int {
	if node.Alias != nil && anchors[node.Alias] == 0 { // it is within its own anchor
		return most
	}
	size := 1 + len(node.Value) + anchors[node.Alias]
	for _, child := range node.Content {
		size = min(size+expandedSize(child, anchors, most), most)
	}
	if node.Anchor != "" {
		anchors[node] = size
	}
	return size
}

// retag makes a written tree decode to what JSON can hold, and refuses a number that does
// not survive as written.
func retag(name, key string, node *yaml.Node) error {
	if node.Kind == yaml.ScalarNode && node.Style == 0 {
		if value, ok := oldBooleans[strings.ToLower(node.Value)]; ok {
			node.Tag, node.Value = "!!bool", strconv.FormatBool(value)
		} else if node.Tag == "!!timestamp" {
			node.Tag = "!!str"
		} else if (node.Tag == "!!int" || node.Tag == "!!float") && isLossy(node.Value) {
			return lossyNumber(name, key, node.Value, node.Line)
		}
	}
	if err := lateMerge(name, node); err != nil {
		return err
	}
	for i, child := range node.Content {
		if node.Kind == yaml.MappingNode && i%2 == 0 {
			if key = child.Value; child.Kind == yaml.ScalarNode && child.Tag != "!!merge" {
				child.Tag = "!!str"
			}
		} else if err := retag(name, key, child); err != nil {
			return err
		}
	}
	return nil
}
