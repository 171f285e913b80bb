package daytwo

import (
	"fmt"
	"strings"
)

// Code names a kind of finding. Codes are stable: programs may match on them.
type Code string

// Severity says how much a finding matters.
type Severity string

// The severities. Only a Blocker stops a plan from being applied.
const (
	Info    Severity = "info"
	Warning Severity = "warning"
	Blocker Severity = "blocker"
)

// Finding is something that a planner noticed, and what to do about it.
type Finding struct {
	Code     Code     `json:"code"`
	Severity Severity `json:"severity"`
	// Object is what the finding is about, as [ObjectName] writes it.
	Object  string `json:"object"`
	Message string `json:"message"`
	Fix     string `json:"fix"`
	// Risk marks a blocker that an [Allowance] can accept. Other blockers
	// describe what cannot work.
	Risk bool `json:"risk,omitempty"`
	// Accepted marks a risk that was accepted, which makes it a warning.
	Accepted bool `json:"accepted,omitempty"`
}

// ObjectName names an object in a finding, step or event: "Kind/name", or
// "Kind/namespace/name" where there is a namespace.
func ObjectName(kind, namespace, name string) string {
	if namespace == "" {
		return kind + "/" + name
	}
	return kind + "/" + namespace + "/" + name
}

// Allowance accepts a risk by its code: for one object, or for all when Object
// is empty. Object may leave out the leading "Kind/".
type Allowance struct {
	Code   Code   `json:"code"`
	Object string `json:"object,omitempty"`
}

// ParseAllowance reads "CODE" or "CODE=OBJECT".
func ParseAllowance(text string) (Allowance, error) {
	code, object, scoped := strings.Cut(text, "=")
	code, object = strings.TrimSpace(code), strings.TrimSpace(object)
	// "CODE=$UNSET" must not widen to every object.
	if code == "" || scoped && object == "" {
		return Allowance{}, fmt.Errorf("%w: allowance %q: write CODE or CODE=OBJECT", ErrInvalidInput, text)
	}
	return Allowance{Code: Code(code), Object: object}, nil
}
