package main

import (
	"net/http/httptest"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/planted"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func TestNoPlantedSecretComesOut(t *testing.T) {
	t.Parallel()
	planted.Check(t, 3, func(t *planted.Trial) {
		server := httptest.NewServer(&ranchertest.Server{})
		defer server.Close()
		env := "AWS_ACCESS_KEY_ID=dummy AWS_SECRET_ACCESS_KEY=" + t.Secret() + " "
		live := env + "RANCHER_URL=" + server.URL + " RANCHER_TOKEN_KEY=" + ranchertest.AdminToken + " "
		t.Runs(map[string]daytwo.File{"shop.yaml": t.Rancher("amazonec2.yaml"), "live.yaml": t.Rancher("amazonec2-live.yaml")}, "shop.yaml",
			env+"rancherapi apply -f shop.yaml --live live.yaml --save-plan update.json",
			"rancherapi export --cluster shop -f live.yaml")
		t.Working = true
		t.Runs(map[string]daytwo.File{"shop.yaml": t.Rancher("amazonec2.yaml")}, "",
			live+"rancherapi apply -f shop.yaml --save-plan create.json --apply --wait",
			live+"rancherapi list",
			live+"rancherapi export --cluster shop",
			live+"rancherapi snapshot --cluster shop --id one --save-plan snapshot.json --apply",
			live+"rancherapi delete --cluster shop --allow DeletesMachines --save-plan delete.json --apply")
		testkit.Lacks(t, t.Output.String(), ranchertest.AdminToken)
	})
}
