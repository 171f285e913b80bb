package rancherclient_test

import (
	"context"
	"fmt"
	"net/http/httptest"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func Example_fleet() {
	ctx, fake := context.Background(), &ranchertest.Server{}
	server := httptest.NewServer(fake)
	defer server.Close()
	client, err := rancherclient.New(rancherclient.Options{URL: server.URL, Token: ranchertest.AdminToken, PollInterval: time.Millisecond})
	if err != nil {
		panic(err)
	}
	rollOut := func(declared rancherapi.Declaration) error {
		declared.Prune = "managed-by=git"
		live, err := client.Observe(ctx, declared)
		if err != nil {
			return err
		}
		plan, err := rancherapi.PlanApply(live, declared, rancherapi.ApplyOptions{Concurrency: 3, SnapshotFirst: true})
		if err != nil {
			return err
		}
		fmt.Println(plan.Summary.Totals())
		return client.Apply(ctx, plan)
	}
	if err := rollOut(sites(4, "v1.30.5+rke2r1")); err != nil {
		panic(err)
	}
	for i := range 4 {
		if err := fake.RegisterNode(site(i), rancherapi.NodeOptions{Etcd: true, ControlPlane: true, Worker: true}); err != nil {
			panic(err)
		}
	}
	fmt.Println(rollOut(sites(4, "v1.31.1+rke2r1")))
	// Output:
	// 4 clusters: 4 to create, 0 to update, 0 to delete, 0 unchanged.
	// 4 clusters: 0 to create, 4 to update, 0 to delete, 0 unchanged. 4 are changed in 2 waves; each wave starts when the one before it is healthy.
	// <nil>
}

// sites declares custom clusters, named site-00 and so on.
func sites(n int, version string) (d rancherapi.Declaration) {
	for i := range n {
		c := rancherapi.Cluster{Spec: rancherapi.ClusterSpec{KubernetesVersion: version, RKEConfig: &rancherapi.RKEConfig{}}}
		c.Name, c.Labels = site(i).Name, map[string]string{"managed-by": "git"}
		d.Clusters = append(d.Clusters, c)
	}
	return d
}

func site(i int) types.NamespacedName { return types.NamespacedName{Name: fmt.Sprintf("site-%02d", i)} }
