// Package finding is how planners build their findings and plans.
package finding

import "github.com/daytwo/daytwo"

// New returns a finding of any severity.
func New(severity daytwo.Severity, code daytwo.Code, object, message, fix string) daytwo.Finding {
	return daytwo.Finding{Code: code, Severity: severity, Object: object, Message: message, Fix: fix}
}

// Info returns a finding that is merely worth knowing.
func Info(code daytwo.Code, object, message, fix string) daytwo.Finding {
	return New(daytwo.Info, code, object, message, fix)
}

// Warning returns a finding that does not stop a plan.
func Warning(code daytwo.Code, object, message, fix string) daytwo.Finding {
	return New(daytwo.Warning, code, object, message, fix)
}

// Blocker returns a blocker that cannot be accepted.
func Blocker(code daytwo.Code, object, message, fix string) daytwo.Finding {
	return New(daytwo.Blocker, code, object, message, fix)
}

// Risk returns a blocker that can be accepted.
func Risk(code daytwo.Code, object, message, fix string) daytwo.Finding {
	return daytwo.Finding{Code: code, Severity: daytwo.Blocker, Object: object, Message: message, Fix: fix, Risk: true}
}
