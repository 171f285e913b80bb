package main

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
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
		t.Working = true
		t.Runs(map[string]daytwo.File{"rke2/config.yaml": t.RKE2Config()}, "",
			"cloudprovider configure --config rke2 --version v1.24.17+rke2r1 --cloud aws --save-plan plan.json --apply")
	})
}

func TestNoPlantedSecretComesOutOfALiveCluster(t *testing.T) {
	t.Parallel()
	server := kubetest.Start(t, kubetest.Options{})
	planted.Check(t, 1, func(t *planted.Trial) {
		kubetest.Create(t, server.Client, kubetest.Objects(t, t.CloudDump())...)
		live := t.Kubeconfig(server.Config) + " cloudprovider "
		t.Runs(nil, "", live+"check --effective", live+"migrate --upgrade-to 1.27")
	})
}
