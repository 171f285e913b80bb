package daytwo_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestWhatRepeatsIsGroupedAndWhatDiffersStillShows(t *testing.T) {
	var findings []daytwo.Finding
	var steps []daytwo.Step
	var coverage finding.Coverage
	for i := range 5000 {
		name := fmt.Sprintf("w%04d", i)
		findings = append(findings, finding.Warning("Stuck", "Node/"+name, fmt.Sprintf("Node %s has waited %dm.", name, i), "Read: kubectl describe node "+name))
		steps = append(steps, daytwo.Step{Action: "patch", Object: "Node/" + name, Description: "add a label", Disruption: daytwo.NoDisruption})
		coverage.Skip("pods of "+name, "forbidden")
	}
	findings = append(findings, finding.Warning("Stuck", "Node/x", "Its disk is full.", ""))
	plan := coverage.Plan(findings, steps, nil)
	testkit.Equal(t, plan.String(), `warning  Stuck  Node/w0000 and 4999 more
         Node w0000 has waited 0m.
         fix: Read: kubectl describe node w0000
         also, each with its own form of that fix: Node/w0001, Node/w0002, Node/w0003 and 4996 more (-o json lists all)
warning  Stuck  Node/x
         Its disk is full.

STEP    ACTION  DISRUPTION  WHAT
1-5000  patch   none        Node/w0000, Node/w0001, Node/w0002 and 4997 more (-o json lists all): add a label

Not checked: pods of w0000, pods of w0001, pods of w0002 and 4997 more (-o json lists all): forbidden`)
	testkit.Equal(t, len(testkit.ViaJSON(t, plan).Findings), 5001)
}

func TestOnlyRepeatsAcrossManyObjectsAreGrouped(t *testing.T) {
	var ofOneFile, ofManyNodes daytwo.Plan
	for letter := 'a'; letter <= 'z'; letter++ {
		message, node := fmt.Sprintf("Gate %c is gone.", letter), fmt.Sprint("Node/", letter)
		ofOneFile.Findings = append(ofOneFile.Findings, finding.Blocker("Gone", "File/config", message, ""))
		ofOneFile.Steps = append(ofOneFile.Steps, daytwo.Step{Action: "drain", Object: node, Disruption: daytwo.Eviction})
		ofManyNodes.Findings = append(ofManyNodes.Findings, finding.Warning("Gone", node, message, ""))
	}
	testkit.Equal(t, strings.Count(ofOneFile.String(), "is gone"), 26)
	testkit.Equal(t, strings.Count(ofOneFile.String(), "drain"), 26)
	testkit.Equal(t, strings.Count(ofManyNodes.String(), "is gone"), 10)
	testkit.Contains(t, ofOneFile.Err().Error(), "Gate j is gone.; and 16 more")
	testkit.Contains(t, ofManyNodes.String(), "warning  Gone  16 more\n", "Node/107, Node/108, Node/109 and 13 more")
}

func TestGroupingKeepsVersionsApartAndNamesTheBlockers(t *testing.T) {
	var plan daytwo.Plan
	for letter := 'A'; letter <= 'Z'; letter++ {
		gate := "Gate" + string(letter)
		plan.Findings = append(plan.Findings,
			finding.Blocker("Gone", "FeatureGate/"+gate, gate+" is refused.", fmt.Sprintf("Remove it. That is safe from 1.%d on.", 20+letter%13)))
	}
	text := plan.String()
	for _, f := range plan.Findings {
		testkit.Contains(t, text, f.Object)
	}
	testkit.Equal(t, strings.Count(text, "That is safe"), 13)
	testkit.Contains(t, text, "FeatureGate/GateA and 1 more", "safe from 1.20 on.\n         also: FeatureGate/GateN\n")
}

func TestAnEventIsOneReadableLine(t *testing.T) {
	event := daytwo.Event{Phase: daytwo.Started, Action: "freeze", Object: "Pool/a\nb", Message: "tag it\nsuspend it"}
	testkit.Equal(t, event.String(), `started  freeze Pool/a\nb: tag it; suspend it`)
}
