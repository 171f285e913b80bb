package rancherclient_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

// waitWithin gives a wait so many requests.
func (r *rig) waitWithin(requests int, plan rancherapi.ApplyPlan) error {
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	return r.after(requests+1, cancel).Wait(ctx, plan)
}

// twoLooks is what a wait for the sample asks when all is settled.
const twoLooks = 8

// running returns a setting of each node that has it.
func (r *rig) running(key string) (values []string) {
	for _, node := range r.fake.Objects("Node") {
		if value := tree.Get[string](node, "config", key); value != "" {
			values = append(values, value)
		}
	}
	return values
}

func TestAWaitEndsAtOnceOnASettledClusterWithAnyChartValues(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, "v2.15.0").standardUser(), sample(t, "amazonec2")
	for _, values := range []any{tree.Map{}, nil, tree.Map{"global": tree.Map{"cattle": tree.Map{"clusterId": "theirs", "url": "a"}}}} {
		d.Clusters[0].Spec.RKEConfig.ChartValues["rke2-calico"] = values
		testkit.NoError(t, r.waitWithin(twoLooks, r.apply(d)))
	}
}

func TestAWaitEndsOnlyOnceAnEditedPoolHasRestarted(t *testing.T) {
	t.Parallel()
	for key, test := range map[string]struct {
		edit func(*rancherapi.MachinePool)
		lag  int
		want string
	}{
		"node-label": {func(p *rancherapi.MachinePool) { p.Labels["tier"] = "db" }, 60, `{"tier":"db"}`},
		"node-taint": {func(p *rancherapi.MachinePool) { p.Taints = []corev1.Taint{{Key: "a", Effect: "NoSchedule"}} }, 60, "a:NoSchedule"},
		// No restart is certain here, so the cluster is only watched for a while.
		"rke.cattle.io/control-plane-role": {func(p *rancherapi.MachinePool) { p.ControlPlaneRole = true }, 8, "true"},
	} {
		for _, version := range []string{ranchertest.Rancher28, ranchertest.Recorded} {
			t.Run(key+" "+version, func(t *testing.T) {
				r, d := newRig(t, version).standardUser(), sample(t, "amazonec2")
				r.write(d)
				want := append(r.running(key), test.want, test.want)
				if key == "node-label" {
					want = want[2:]
				}
				r.fake.SetLag(test.lag)
				test.edit(&d.Clusters[0].Pools()[1])
				r.write(d)
				resumed := r.plan(d)
				testkit.Equal(t, resumed.Steps, []daytwo.Step{})
				testkit.NoError(t, r.Wait(r.ctx, resumed))
				if testkit.Equal(t, r.running(key), want); version == ranchertest.Recorded {
					testkit.NoError(t, r.waitWithin(twoLooks, resumed))
				}
			})
		}
	}
}

func TestAWaitFollowsAnotherWritersEditOfAPool(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	plan := r.apply(sample(t, "amazonec2"))
	r.fake.SetLag(3)
	r.edit("Cluster", func(c tree.Map) { pool(rke(c), 1)["labels"] = tree.Map{"a": "b"} })
	testkit.NoError(t, r.Wait(r.ctx, plan))
	testkit.Equal(t, r.running("node-label"), []string{`{"a":"b"}`, `{"a":"b"}`})
}

func TestAWaitEndsThoughAnEditOfAPoolRestartsNothing(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	workers := &d.Clusters[0].Pools()[1]
	workers.Taints = []corev1.Taint{{Key: "a", Effect: "NoSchedule"}, {Key: "b", Effect: "NoSchedule"}}
	r.write(d)
	slices.Reverse(workers.Taints)
	testkit.NoError(t, r.waitWithin(twoLooks, r.apply(d)))

	r.fake.SetLag(1000)
	for _, workers.Labels["tier"] = range []string{"db", "web"} {
		r.write(d)
	}
	r.fake.Settle()
	testkit.NoError(t, r.waitWithin(60, r.plan(d)))
}

func TestAResumedWaitOutlastsRanchersOwnWriteToTheCluster(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), resized(t, 1)
	withShop(r)
	old := r.names("Machine")[3]
	d.MachineConfigs[1].Name, d.Clusters[0].Pools()[1].MachineConfigRef.Name = "bigger", "bigger"
	r.fake.SetLag(20)
	r.write(d, rancherapi.CodeReplacesMachines)
	r.edit("Cluster", func(c tree.Map) {
		pool(rke(c), 0)["dynamicSchemaSpec"] = pool(rke(c), 0)["dynamicSchemaSpec"].(string) + " "
	})
	testkit.NoError(t, r.Wait(r.ctx, r.plan(d)))
	testkit.Lacks(t, fmt.Sprint(r.names("Machine")), old)
}

func TestAnOwnerLearnsThatAnOperationFailedAndNobodyIsToldThatItWorked(t *testing.T) {
	t.Parallel()
	r := newRig(t, "v2.15.0").standardUser()
	withShop(r)
	plan := r.planOperation(rancherapi.OperationOptions{Action: rancherapi.ActionSnapshot, ID: "nightly"})
	testkit.NoError(t, r.ApplyOperation(r.ctx, plan))
	r.edit("RKEControlPlane", func(plane tree.Map) { tree.Get[tree.Map](plane, "status")["etcdSnapshotCreatePhase"] = "Failed" })
	testkit.Contains(t, fmt.Sprint(r.WaitOperation(r.ctx, plan)), `the snapshot "nightly" failed`)

	r.fake.Inject(ranchertest.Fault{Path: "rkecontrolplanes", Status: http.StatusForbidden, Times: always, Header: ranchers})
	testkit.Contains(t, fmt.Sprint(r.WaitOperation(r.ctx, plan)), `the snapshot "nightly" may have failed`)
}
