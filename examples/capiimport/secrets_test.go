package main

import (
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/planted"
)

func TestNoPlantedSecretComesOut(t *testing.T) {
	t.Parallel()
	planted.Check(t, 3, func(t *planted.Trial) {
		state := sample.Cluster("prod")
		state.Addons[0].Configuration = testkit.JSON(t, t.Values(""))
		server, stop := awstest.Serve(state)
		defer stop()
		aws := strings.Join(server.Env(), " ") + " AWS_REGION=" + sample.Region + " "
		t.Runs(map[string]daytwo.File{
			"aks.yaml": t.AKS(), "aso.yaml": t.AKSManifests(),
			"kube-system.yaml": t.File("capiimport/capa/testdata/kube-system.yaml", nil), "capa.yaml": t.File("capiimport/capa/testdata/prod.yaml", nil),
		}, "aks.yaml",
			"capiimport aks -f aks.yaml --save-plan aks-plan.json",
			"capiimport aks -f aks.yaml --predict aso.yaml",
			aws+"capiimport eks --name prod -f kube-system.yaml --allow SecretInConfiguration --save saved.json --save-plan eks-plan.json",
			"capiimport eks -f saved.json --predict capa.yaml")
	})
}
