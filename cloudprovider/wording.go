package cloudprovider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/finding"
)

// object names what a finding or a step is about.
func object(kind, name string) string { return daytwo.ObjectName(kind, "", name) }

// componentObject names one of the component's flags or gates.
func componentObject(c release.Component, kind, name string) string {
	return daytwo.ObjectName(kind, string(c), name)
}

// note is a finding that asks for nothing.
func note(code daytwo.Code, object, message string) daytwo.Finding {
	return finding.New(daytwo.Info, code, object, message, "")
}

func blocks(findings []daytwo.Finding) bool { return daytwo.Plan{Findings: findings}.Err() != nil }

func texts[T ~string](values []T) []string {
	out := make([]string, len(values))
	for i, value := range values {
		out[i] = string(value)
	}
	return out
}

// prose writes "a, b and c".
func prose(words []string) string {
	if len(words) < 2 {
		return strings.Join(words, "")
	}
	return strings.Join(words[:len(words)-1], ", ") + " and " + words[len(words)-1]
}

// some writes a list that may be very long.
func some(names []string) string { return atMost(3, names) }

func atMost(shown int, names []string) string {
	if len(names) <= shown {
		return prose(names)
	}
	return fmt.Sprintf("%s and %d more", strings.Join(names[:shown], ", "), len(names)-shown)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// sorted returns each name once, in order.
func sorted(names []string) []string {
	names = slices.Clone(names)
	slices.Sort(names)
	return slices.Compact(names)
}

// thisObject stands in a fix for the name of the finding's object, after its namespace if it has one.
const thisObject = "{object}"

// groupFinding reports the named objects of a kind. A few share one finding that names them
// all. Many get one each, which a plan's text groups and its JSON keeps.
func groupFinding(code daytwo.Code, severity daytwo.Severity, kind string, names []string, message, fix string) (findings []daytwo.Finding) {
	const few = 10
	if names = sorted(names); len(names) > 1 && len(names) <= few {
		noun := strings.ToLower(strings.TrimPrefix(kind, "Persistent"))
		message, names = message+fmt.Sprintf("\nThis applies to %s: %s.", count(len(names), noun), prose(names)), names[:1]
	}
	findings = slices.Grow(findings, len(names))
	for _, name := range names {
		findings = append(findings, finding.New(severity, code, object(kind, name), message,
			strings.Replace(fix, thisObject, strings.Replace(name, "/", " ", 1), 1)))
	}
	return findings
}

// each maps a list, and keeps the difference between nil and empty.
func each[T any](values []T, f func(T) T) []T {
	out := slices.Clone(values)
	for i := range out {
		out[i] = f(out[i])
	}
	return out
}
