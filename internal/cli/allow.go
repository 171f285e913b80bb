package cli

import (
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// knownCodes is generated with docs/findings.md.
//
//go:embed codes.txt
var knownCodes string

// Codes lists the codes of all findings.
func Codes() []string { return strings.Fields(knownCodes) }

// idleAllowances names each --allow that accepts nothing. That is no error, since a
// resumed run has the risks of its finished steps behind it.
func idleAllowances(allow []daytwo.Allowance, findings []daytwo.Finding) (notices []string) {
	for _, a := range allow {
		named := func(code string) bool { return strings.EqualFold(code, string(a.Code)) }
		ofCode := slices.DeleteFunc(slices.Clone(findings), func(f daytwo.Finding) bool { return !named(string(f.Code)) })
		why := "this plan has no such risk"
		switch risk := slices.IndexFunc(ofCode, func(f daytwo.Finding) bool { return f.Risk }); {
		case slices.ContainsFunc(ofCode, func(f daytwo.Finding) bool { return finding.Allows(a, f) }):
			continue
		case risk >= 0:
			why = "that risk is on another object, such as " + ofCode[risk].Object
		case len(ofCode) > 0:
			why = "that finding is not a risk that can be accepted"
		case !slices.ContainsFunc(Codes(), named):
			why = "there is no such code; a plan prints the code of each risk"
		}
		notices = append(notices, fmt.Sprintf("--allow %s matches nothing: %s", strings.TrimSuffix(string(a.Code)+"="+a.Object, "="), why))
	}
	return notices
}
