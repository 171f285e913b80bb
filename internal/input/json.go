package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// view is a json.RawMessage that is no copy. json.Unmarshal hands it a part of its input.
type view []byte

func (v *view) UnmarshalJSON(part []byte) error {
	*v = slices.Clip(part)
	return nil
}

// firstValue cuts one JSON value off a text. A json.Decoder would hold up to three copies
// of it. If there is none, rest is what follows the mistake.
func firstValue(text []byte) (value, rest []byte) {
	if json.Valid(text) {
		return bytes.TrimSpace(text), nil
	}
	mistake, _ := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(view)))
	if end := max(mistake.Offset-1, 0); json.Valid(text[:end]) {
		return bytes.TrimSpace(text[:end]), text[end:]
	}
	return nil, text[mistake.Offset:]
}

// isJSON reports whether a text that begins so is one JSON value, or else what YAML does not allow:
// several in a row, or one that never ends. Anything else is YAML, such as JSON with a comment.
func isJSON(text, value, rest []byte) bool {
	opens := func(text []byte) bool { return len(text) > 0 && (text[0] == '{' || text[0] == '[') }
	if value != nil {
		return rest == nil || opens(rest)
	}
	// The mistake is at the very end, and is no end of a mapping or list, as that of [1,] is.
	return len(rest) == 0 && opens(bytes.TrimSpace(text)) && !bytes.ContainsAny(text[len(text)-1:], "]}")
}

// jsonDocuments goes on from the text's first value. The documents are parts of the text.
func jsonDocuments(name string, text, value, rest []byte, written bool) ([]Document, error) {
	var docs []Document
	count, line, counted := tally{written: written}, 1, 0
	for start := len(text) - len(bytes.TrimLeft(text, jsonSpace)); ; value, rest = firstValue(rest) {
		line, counted = line+bytes.Count(text[counted:start], []byte("\n")), start
		if value == nil { // the parser's error quotes the text
			return nil, Errorf("%s is not valid JSON at line %d; %s", name, lineAt(text, len(text)-len(rest)-1), usualCauses)
		}
		doc := Document{Place: fmt.Sprintf("%s:%d", name, line), JSON: slices.Clip(value)}
		if err := count.add(doc); err != nil {
			return nil, err
		} else if string(value) != "null" {
			docs = append(docs, doc)
		}
		if start = len(text) - len(rest); rest == nil {
			return docs, checkJSON(name, text, written)
		}
	}
}

const jsonSpace = " \t\r\n"

// closingQuote returns where the string of valid JSON ends that begins at i.
func closingQuote(text []byte, i int) int {
	for i++; text[i] != '"'; i++ {
		if text[i] == '\\' {
			i++
		}
	}
	return i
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
			// Most objects are small, and take over the map of the one before.
			open = slices.Grow(open, 1)[:len(open)+1]
			if keys := &open[len(open)-1]; *keys == nil || len(*keys) > 32 {
				*keys = map[string]int{}
			} else {
				clear(*keys)
			}
		case c == '}':
			open = open[:len(open)-1]
		case c == '"':
			if i = closingQuote(text, i); !bytes.HasPrefix(bytes.TrimLeft(text[i+1:], jsonSpace), []byte(":")) {
				continue
			}
			if key = string(text[start+1 : i]); bytes.IndexByte(text[start:i], '\\') >= 0 {
				key = unquote(text[start : i+1])
			}
			if earlier, repeated := open[len(open)-1][key]; repeated {
				return repeatedKey(name, key, lineAt(text, start), lineAt(text, earlier))
			} else if len(open[len(open)-1]) == maxKeys {
				return tooManyKeys(name, lineAt(text, start))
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
