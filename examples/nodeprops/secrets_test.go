package main

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit/planted"
)

func TestNoPlantedSecretComesOut(t *testing.T) {
	t.Parallel()
	planted.Check(t, 3, func(t *planted.Trial) {
		t.Runs(map[string]daytwo.File{"dump.yaml": t.Nodes(), "rules.json": t.NodeRules()}, "dump.yaml",
			"nodeprops sync -f dump.yaml --rules rules.json --save-plan plan.json")
	})
}
