package judge

import (
	"fmt"
	"strconv"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
)

// NoEffect stands for the value of a setting that the cloud ignores.
const NoEffect = "(without effect)"

// Drift reports each difference between two readings of
// [capiimport.Prediction.Settings] as a risk.
func Drift(before, after map[string]string, allow []daytwo.Allowance) daytwo.Plan {
	show := func(settings map[string]string, path string) string {
		if value, ok := settings[path]; ok {
			return strconv.Quote(value)
		}
		return "absent"
	}
	var findings []daytwo.Finding
	for path := range sets.KeySet(before).Union(sets.KeySet(after)) {
		if was, is := show(before, path), show(after, path); was != is && after[path] != NoEffect {
			findings = append(findings, finding.Risk(capiimport.CodeCloudChanged, daytwo.ObjectName("Setting", "", path),
				fmt.Sprintf("The cloud's setting %s was %s before the provider started, and is now %s.", path, was, is),
				"Find out who changed it, in CloudTrail or Azure's activity log. Put it back or accept this, and run adopt again to finish.\n"+
					"To back out, run capiimport release. Never delete the Cluster: that deletes the cluster in the cloud."))
		}
	}
	return finding.Plan(findings, nil, allow)
}
