package rancherapi

import (
	"fmt"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
)

// String lays the plan out for people, with the edit and the stages that are left.
func (p CloudMigrationPlan) String() string {
	var out strings.Builder
	out.WriteString(p.Plan.String())
	later := p.Stages
	if !p.Empty() {
		next := later[0]
		fmt.Fprintf(&out, "\n\nThe edit:\n%s", cloudprovider.Diff(next.Changes))
		if len(next.Manifests) > 0 {
			out.WriteString("--- additionalManifest\n")
		}
		for line := range strings.Lines(strings.TrimPrefix(next.YAML(), "---\n")) {
			out.WriteString("+ " + line)
		}
		fmt.Fprintf(&out, "\nWay back: %s", next.WayBack)
		later = later[1:]
	}
	if len(later) > 0 {
		out.WriteString("\n\nStill to come:")
	}
	for i, stage := range later {
		back := "can be undone"
		if stage.Disruption == daytwo.Irreversible {
			back = "no way back"
		}
		fmt.Fprintf(&out, "\n%3d. %s %s: %s (%s)", i+1, stage.Action, stage.Object, stage.Description, back)
		for _, r := range stage.Requirements {
			fmt.Fprintf(&out, "\n     needs %s: %s", r.Subject, r.Description)
		}
	}
	return out.String()
}
