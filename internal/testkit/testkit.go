// Package testkit holds small helpers for the tests of every package.
package testkit

import (
	stdcmp "cmp"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/daytwo/daytwo"
)

// T is what testing.T and rapid.T have in common.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Env returns a variable that make test sets, and skips the test without it.
func Env(t testing.TB, name string) string {
	t.Helper()
	value := os.Getenv(name)
	if value == "" {
		t.Skipf("%s is not set", name)
	}
	return value
}

// Data returns the path of recorded upstream data under DAYTWO_TESTDATA. The
// test is skipped if that is unset, and fails if the path is missing.
func Data(t testing.TB, path string) string {
	t.Helper()
	path = filepath.Join(Env(t, "DAYTWO_TESTDATA"), path)
	_, err := os.Stat(path)
	NoError(t, err)
	return path
}

// File reads a file.
func File(t T, path string) daytwo.File {
	t.Helper()
	file, err := daytwo.ReadFile(path)
	NoError(t, err)
	return file
}

// NoError stops the test on an error.
func NoError(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("unexpected error: %v", err)
	}
}

// Equal stops the test if the values differ.
func Equal[V any](t T, got, want V, options ...cmp.Option) {
	t.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		t.Fatalf("(-want +got)\n%s", diff)
	}
}

// ErrorIs stops the test unless err is target and says each of the texts.
func ErrorIs(t T, err, target error, says ...string) {
	t.Helper()
	if !errors.Is(err, target) {
		t.Fatalf("got the error %v, want %v", err, target)
	}
	Contains(t, fmt.Sprint(err), says...)
}

// ErrorAs returns the error of that type in err, and stops the test without one.
func ErrorAs[E error](t T, err error) E {
	t.Helper()
	typed, ok := errors.AsType[E](err)
	if !ok {
		t.Fatalf("got the error %v, want a %T", err, typed)
	}
	return typed
}

// Contains stops the test unless the text has each of the parts.
func Contains(t T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Fatalf("%q is not in:\n%s", part, text)
		}
	}
}

// Lacks stops the test if the text has any of the parts.
func Lacks(t T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			t.Fatalf("%q is in:\n%s", part, text)
		}
	}
}

// Between stops the test unless least <= got <= most.
func Between[V stdcmp.Ordered](t T, got, least, most V) {
	t.Helper()
	if got < least || got > most {
		t.Fatalf("got %v, want from %v to %v", got, least, most)
	}
}

// Golden compares text with a file, which UPDATE_GOLDEN=1 writes instead.
func Golden(t T, path, got string) {
	t.Helper()
	if Updating() {
		NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		NoError(t, os.WriteFile(path, []byte(got), 0o644))
	}
	Equal(t, got, string(File(t, path).Data))
}

// Updating reports whether expected output is being rewritten.
func Updating() bool { return os.Getenv("UPDATE_GOLDEN") != "" }

// JSON returns the value as indented JSON.
func JSON(t T, value any) string {
	t.Helper()
	data, err := json.MarshalIndent(value, "", "  ")
	NoError(t, err)
	return string(data)
}

// ViaJSON returns what is left of a value after a trip through JSON, and stops the
// test if that is not the value itself. Options name what JSON is meant to leave out.
// It also makes a deep copy.
func ViaJSON[V any](t T, value V, options ...cmp.Option) V {
	t.Helper()
	data, err := json.Marshal(value)
	NoError(t, err)
	var back V
	NoError(t, json.Unmarshal(data, &back))
	Equal(t, back, value, cmp.Options(options), cmpopts.EquateEmpty(), cmp.Exporter(func(reflect.Type) bool { return true }))
	return back
}

// Codes lists the codes of a plan's findings that have the severity.
func Codes(plan daytwo.Plan, severity daytwo.Severity) []daytwo.Code {
	var codes []daytwo.Code
	for _, f := range plan.Findings {
		if f.Severity == severity {
			codes = append(codes, f.Code)
		}
	}
	return codes
}
