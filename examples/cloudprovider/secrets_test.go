package main

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit/planted"
)

func TestNoPlantedSecretComesOut(t *testing.T) {
	t.Parallel()
	planted.Check(t, 3, func(t *planted.Trial) {
		t.Runs(map[string]daytwo.File{"dump.yaml": t.CloudDump(), "config.yaml": t.RKE2Config()}, "config.yaml",
			"cloudprovider check --config config.yaml --version v1.24.17+rke2r1 --effective",
			"cloudprovider configure --config config.yaml --version v1.24.17+rke2r1 --cloud aws --save-plan plan.json --write cloud.yaml",
			"cloudprovider migrate --config config.yaml --version v1.24.17+rke2r1 --cloud aws --upgrade-to 1.27",
			"cloudprovider check -f dump.yaml --effective")
	})
}
