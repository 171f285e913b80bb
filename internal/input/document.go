// Package input is the one place where files become objects.
package input

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	strictjson "sigs.k8s.io/json"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/secret"
)

// Errorf returns an error that wraps [daytwo.ErrInvalidInput], and quotes no secret.
func Errorf(format string, args ...any) error {
	return fmt.Errorf("%w: %w", daytwo.ErrInvalidInput, secret.Error(fmt.Errorf(format, args...)))
}

// Text returns a file of at most limit bytes as UTF-8 with no byte order mark.
// The result may be the file's own bytes.
func Text(file daytwo.File, limit int) ([]byte, error) {
	if len(file.Data) > limit {
		return nil, Errorf("%s is larger than %d MiB", file.Name, limit>>20)
	}
	if utf8.Valid(file.Data) {
		return slices.Clip(bytes.TrimPrefix(file.Data, []byte("\ufeff"))), nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(encoding.UTF8Validator), file.Data)
	if err != nil {
		return nil, Errorf("%s: %w; save it as UTF-8", file.Name, err)
	}
	return text, nil
}

// Document is one YAML document or JSON value of a file.
type Document struct {
	// Place is "file:line", for messages.
	Place string
	JSON  json.RawMessage
}

// Documents splits a file that a person wrote, in YAML or JSON, leaving out
// empty documents. A file with nothing in it is an error.
func Documents(file daytwo.File) ([]Document, error) {
	return documents(file, MaxWrittenSize, true)
}

// Printed splits a file that a program wrote.
func Printed(file daytwo.File) ([]Document, error) {
	return documents(file, daytwo.MaxFileSize, false)
}

// Saved reads such a file of one document.
func Saved(file daytwo.File) (Document, error) {
	docs, err := Printed(file)
	if err != nil {
		return Document{}, err
	}
	if len(docs) > 1 {
		return Document{}, Errorf("%s holds %d documents, and must hold one", file.Name, len(docs))
	}
	return docs[0], nil
}

// Decode fills v, ignoring fields that it lacks. It suits what a server wrote.
func (d Document) Decode(v any) error {
	if err := json.Unmarshal(d.JSON, v); err != nil {
		return d.explain(err)
	}
	return nil
}

// DecodeStrict fills v and refuses unknown or repeated fields, as the
// Kubernetes API does. It suits what a person wrote.
func (d Document) DecodeStrict(v any) error {
	problems, err := strictjson.UnmarshalStrict(d.JSON, v)
	if err != nil {
		return d.explain(err)
	}
	if len(problems) > 0 {
		return Errorf("%s: %w (check the spelling and the letter case)", d.Place, errors.Join(problems...))
	}
	return nil
}

func (d Document) explain(err error) error {
	mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err)
	if !ok {
		return Errorf("%s: %w", d.Place, err)
	}
	// Value can go on with the number itself, which may be a secret.
	found, _, _ := strings.Cut(mismatch.Value, " ")
	where := strings.TrimSuffix(d.Place+": "+mismatch.Field, ": ")
	if mismatch.Type.Kind().String() == "string" && (found == "number" || found == "bool") {
		return Errorf("%s: found a %s where text belongs; put it in quotes", where, found)
	}
	return Errorf("%s: found %s, expected %s", where, found, mismatch.Type.Kind())
}

func documents(file daytwo.File, limit int, written bool) ([]Document, error) {
	text, err := Text(file, limit)
	if err != nil {
		return nil, err
	}
	var docs []Document
	if value, rest := firstValue(text); isJSON(text, value, rest) {
		docs, err = jsonDocuments(file.Name, text, value, rest, written)
	} else if docs, err = yamlDocuments(file.Name, text, written); err == nil && len(text) > 2<<20 {
		// The parser's nodes are garbage now, but the collector would wait for as much again.
		runtime.GC()
	}
	if err == nil && len(docs) == 0 {
		err = Errorf("%s is empty", file.Name)
	}
	return docs, err
}
