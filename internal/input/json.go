package input

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// isJSON reports whether a text is one JSON value, or begins with several in a row, which
// YAML does not allow. Anything else is YAML, such as JSON with a comment.
func isJSON(text []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if json.Valid(text) {
		return true
	} else if decoder.Decode(new(json.RawMessage)) != nil {
		return false
	}
	rest := bytes.TrimSpace(text[decoder.InputOffset():])
	return bytes.IndexAny(rest, "{[") == 0
}

func jsonDocuments(name string, text []byte, written bool) ([]Document, error) {
	var docs []Document
	line, counted := 1, 0
	for decoder := json.NewDecoder(bytes.NewReader(text)); len(bytes.TrimSpace(text[decoder.InputOffset():])) > 0; {
		var value json.RawMessage
		if decoder.Decode(&value) != nil { // its error quotes the text
			return nil, Errorf("%s is not valid JSON after line %d; %s", name, lineAt(text, int(decoder.InputOffset())), usualCauses)
		}
		start := int(decoder.InputOffset()) - len(value)
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		if string(value) != "null" {
			docs = append(docs, Document{Place: fmt.Sprintf("%s:%d", name, line), JSON: value})
		}
	}
	return docs, checkJSON(name, text, written)
}

func lineAt(text []byte, offset int) int { return 1 + bytes.Count(text[:offset], []byte("\n")) }

// checkJSON finds in valid JSON what encoding/json would silently lose: a repeated key's first
// value, and a written number's digits. The decoder's tokens are ten times too slow for a dump.
func checkJSON(name string, text []byte, written bool) error {
	var open []map[string]int // each unfinished object's keys, and where they are
	var key string
	for i := 0; i < len(text); i++ {
		switch c, start := text[i], i; {
		case c == '{':
			open = append(open, map[string]int{})
		case c == '}':
			open = open[:len(open)-1]
		case c == '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
			if !bytes.HasPrefix(bytes.TrimLeft(text[i+1:], " \t\r\n"), []byte(":")) {
				continue
			}
			if key = string(text[start+1 : i]); bytes.IndexByte(text[start:i], '\\') >= 0 {
				key = unquote(text[start : i+1])
			}
			if earlier, repeated := open[len(open)-1][key]; repeated {
				return repeatedKey(name, key, lineAt(text, start), lineAt(text, earlier))
			}
			open[len(open)-1][key] = start
		case written && (c == '-' || '0' <= c && c <= '9'):
			i = len(text) - len(bytes.TrimLeft(text[i:], "0123456789+-.eE")) - 1
			if number := string(text[start : i+1]); isLossy(number) {
				return lossyNumber(name, key, number, lineAt(text, start))
			}
		}
	}
	return nil
}

func unquote(quoted []byte) (text string) {
	_ = json.Unmarshal(quoted, &text) // it is valid
	return text
}
