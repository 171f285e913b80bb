package main

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit/planted"
)

func TestNoPlantedSecretComesOut(t *testing.T) {
	t.Parallel()
	planted.Check(t, 3, func(t *planted.Trial) {
		t.Runs(map[string]daytwo.File{"dump.yaml": t.InitNodes()}, "dump.yaml",
			"initnode status -f dump.yaml --save saved.json",
			"initnode move -f dump.yaml --all --save-plan move.json",
			"initnode repair -f saved.json --save-plan repair.json",
			"initnode predict -f dump.yaml --if-deleted custom-1")
	})
}
