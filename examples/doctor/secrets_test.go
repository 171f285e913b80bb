package main

import (
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit/planted"
)

func TestNoPlantedSecretComesOut(t *testing.T) {
	t.Parallel()
	planted.Check(t, 3, func(t *planted.Trial) {
		t.Runs(map[string]daytwo.File{
			"init.yaml": t.InitNodes(), "nodes.yaml": t.Nodes(), "cloud.yaml": t.CloudDump(), "rancher.yaml": t.Rancher("amazonec2.yaml"),
			"gate.yaml": {Data: []byte("apiVersion: kubelet.config.k8s.io/v1beta1\nkind: KubeletConfiguration\n" +
				"featureGates: {" + planted.Ordinary + ": true}\nstaticPodURLHeader: {Authorization: [" + t.Secret() + "]}\n")},
		}, "init.yaml",
			"doctor --verbose -f init.yaml -f nodes.yaml", "doctor --verbose -f cloud.yaml --upgrade-to 1.27",
			"doctor --verbose -f rancher.yaml -f gate.yaml --upgrade-to 1.34")
	})
}
