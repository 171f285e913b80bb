package capa

import (
	"fmt"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// loss is a setting that the new pool lacks. It is a blocker if nodes may not work
// without it, and info if it speaks only of the old pool.
type loss struct {
	severity daytwo.Severity
	what     string
}

type losses []loss

func (l *losses) when(present bool, severity daytwo.Severity, format string, args ...any) {
	if present {
		*l = append(*l, loss{severity, fmt.Sprintf(format, args...)})
	}
}

func (l *losses) list(severity daytwo.Severity, what string, items []string) {
	l.when(len(items) > 0, severity, "%s: %s", what, strings.Join(items, ", "))
}

func (r *replacement) reportLosses() {
	of := func(severity daytwo.Severity) string {
		return strings.Join(names(filter(r.lost, func(l loss) bool { return l.severity == severity }), func(l loss) string { return l.what }), "\n")
	}
	if lost := of(daytwo.Blocker); lost != "" {
		r.report(finding.Risk, CodeNotCarried, "The new nodes or their pods may not work without these settings of the old pool, which are not carried over:\n"+lost,
			"Accept this risk to get the manifests, and add what is needed before you apply them.\n"+
				"MachineDeployments (--machine-deployments) can carry security groups, disks and labels that a node group cannot.")
	}
	if lost := of(daytwo.Warning); lost != "" {
		r.report(finding.Warning, CodeNotCarried, "The new nodes do not get these settings of the old pool:\n"+lost, "Edit the manifests if anything relies on them.")
	}
}
