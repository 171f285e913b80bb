package input

import (
	"bytes"
	"cmp"
	"encoding/json"
	"slices"

	"go.yaml.in/yaml/v3"
	kubeyaml "sigs.k8s.io/yaml"
)

// dumpWriter writes parsed YAML as JSON. Kubernetes' decoder would parse a List again and hold
// three copies of it, so it is only asked what each scalar means that may not be text.
type dumpWriter struct {
	name     string
	out      *bytes.Buffer
	encoder  *json.Encoder
	meanings map[string][]byte
}

func newDumpWriter(name string, size int) *dumpWriter {
	out := bytes.NewBuffer(make([]byte, 0, size+size/8))
	return &dumpWriter{name: name, out: out, encoder: json.NewEncoder(out), meanings: map[string][]byte{}}
}

func (w *dumpWriter) document(root *yaml.Node) (json.RawMessage, error) {
	start := w.out.Len()
	err := w.value(root.Content[0])
	return slices.Clip(w.out.Bytes()[start:]), err
}

func (w *dumpWriter) value(node *yaml.Node) (err error) {
	node = cmp.Or(node.Alias, node)
	if node.Kind == yaml.ScalarNode {
		return w.scalar(node, false)
	}
	brackets, content, isMapping := "[]", node.Content, node.Kind == yaml.MappingNode
	if isMapping {
		brackets = "{}"
		content, err = w.merged(node)
	}
	w.out.WriteByte(brackets[0])
	for i := 0; i < len(content) && err == nil; i++ {
		if isMapping && i%2 == 1 {
			w.out.WriteByte(':')
		} else if i > 0 {
			w.out.WriteByte(',')
		}
		if isMapping && i%2 == 0 {
			err = w.scalar(cmp.Or(content[i].Alias, content[i]), true)
		} else {
			err = w.value(content[i])
		}
	}
	w.out.WriteByte(brackets[1])
	return err
}

func (w *dumpWriter) scalar(node *yaml.Node, isKey bool) error {
	meaning, err := w.meaning(node)
	switch {
	case err != nil:
		return yamlError(w.name, nil, err)
	case meaning == nil:
		err = w.encoder.Encode(&node.Value)
		w.out.Truncate(w.out.Len() - 1) // its line end
	case isKey && meaning[0] != '"':
		w.out.WriteString(`"` + string(meaning) + `"`)
	default:
		w.out.Write(meaning)
	}
	return err
}

// meaning returns a scalar as JSON, or nil if it is the text that it spells.
func (w *dumpWriter) meaning(node *yaml.Node) (meaning []byte, err error) {
	// Kubernetes reads a few more words as booleans than the parser does, and none is longer.
	const longestWord = len("off")
	isText := node.Tag == "!!str" || node.Tag == "!!timestamp" || node.Tag == "!!merge"
	switch {
	case node.Style&yaml.TaggedStyle != 0:
		tagged, err := yaml.Marshal(node)
		if err != nil {
			return nil, err
		}
		return kubeyaml.YAMLToJSON(tagged)
	case node.Style != 0, isText && len(node.Value) > longestWord:
		return nil, nil
	case node.Tag == "!!int" && node.Value != "-0" && !isLossy(node.Value):
		return []byte(node.Value), nil
	}
	meaning, known := w.meanings[node.Value]
	if known {
		return meaning, nil
	}
	meaning, err = kubeyaml.YAMLToJSON([]byte(node.Value))
	if isText && string(meaning) != "true" && string(meaning) != "false" { // alone, a text such as --- reads as something else
		meaning, err = nil, nil
	}
	if len(w.meanings) < maxKeys {
		w.meanings[node.Value] = meaning
	}
	return meaning, err
}

func isMergeKey(node *yaml.Node) bool { return node.Tag == "!!merge" }

// merged returns a mapping's keys and values, with those that << brings in. As in
// Kubernetes, what comes later wins, except within a list of merged mappings.
func (w *dumpWriter) merged(mapping *yaml.Node) (content []*yaml.Node, err error) {
	if !slices.ContainsFunc(mapping.Content, isMergeKey) {
		return mapping.Content, nil
	}
	seen := map[string]bool{}
	var add func(*yaml.Node)
	add = func(from *yaml.Node) {
		if from = cmp.Or(from.Alias, from); from.Kind != yaml.MappingNode {
			err = Errorf("%s:%d: << takes a mapping or a list of mappings", w.name, mapping.Line)
			return
		}
		for i := len(from.Content) - 2; i >= 0; i -= 2 {
			key, value := from.Content[i], from.Content[i+1]
			switch name := cmp.Or(key.Alias, key).Value; {
			case isMergeKey(key) && value.Kind == yaml.SequenceNode:
				for _, item := range value.Content {
					add(item)
				}
			case isMergeKey(key):
				add(value)
			case !seen[name]:
				seen[name], content = true, append(content, key, value)
			}
		}
	}
	add(mapping)
	return content, err
}
