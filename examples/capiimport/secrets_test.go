package main

import (
	"errors"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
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

// One API server is both the management cluster and the adopted one.
func TestNoPlantedSecretComesOutOfALiveCluster(t *testing.T) {
	t.Parallel()
	server := startCAPA(t)
	planted.Check(t, 1, func(t *planted.Trial) {
		state := sample.Cluster("prod")
		state.Addons[0].Configuration = testkit.JSON(t, t.Values(""))
		aws, stop := awstest.Serve(state)
		defer stop()
		kubetest.Create(t, server.Client, kubetest.Objects(t, t.File("examples/capiimport/testdata/planted.yaml", nil))...)
		aws.KubeURL, aws.KubeCA = server.Config.Host, string(server.Config.CAData)
		env := strings.Join(aws.Env(), " ") + " AWS_REGION=" + sample.Region + " "
		live := env + t.Kubeconfig(server.Config) + " capiimport "
		refusing := func(path string) string { return "!" + env + t.Kubeconfig(server.Config, path) + " capiimport " }
		ready, patch := &corev1.Node{}, client.RawPatch(client.Merge.Type(), []byte(`{"spec":{"taints":null},"status":{"conditions":[{"type":"Ready","status":"True"}]}}`))
		ready.Name = "new"
		testkit.NoError(t, errors.Join(server.Client.Patch(t.Context(), ready, patch), server.Client.Status().Patch(t.Context(), ready, patch)))
		// The proxy would not pass for the cluster's own endpoint, so it stands only for the management cluster.
		accepted := " --name prod --allow SecretInConfiguration --kubeconfig " + server.Kubeconfig
		adopt := "adopt" + accepted + " --poll-interval 10ms --apply"
		migrate := "migrate --name prod --pool batch --scan-wait 1ms --poll-interval 10ms --apply"
		t.Runs(nil, "",
			live+"eks"+accepted+" --apply",
			refusing("controlplanes")+adopt+" --save-plan adopt.json",
			live+adopt,
			refusing("/eviction")+migrate+" --save-plan migrate.json",
			live+migrate+" --abort",
			live+migrate)
		t.Annotate(server.Client, "default", "cluster.x-k8s.io/v1beta2 Cluster", controlPlane+" AWSManagedControlPlane")
		t.Runs(nil, "",
			refusing("controlplanes")+"release --cluster default/prod --save-plan release.json --apply",
			live+"release --cluster default/prod --apply")
		testkit.Contains(t, t.Output.String(), "verify Stage/manage", "remove Pool/batch", "release Cluster/default/prod")
	})
}
