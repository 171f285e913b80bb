package rancherclient_test

import (
	"fmt"
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func backups(key, bucket string) rancherapi.Declaration {
	return rancherapi.Declaration{Credentials: []rancherapi.CloudCredential{
		rancherapi.NewCloudCredential("backups", rancherapi.S3Credential{AccessKey: "id", SecretKey: key, DefaultBucket: bucket})}}
}

// withBackups makes a custom cluster of one node, whose etcd uses that credential.
func (r *rig) withBackups(key types.NamespacedName, ownBucket string) {
	d := sample(r.t, "custom-k3s")
	d.Credentials, d.Clusters[0].Namespace, d.Clusters[0].Name = backups("old", "a").Credentials, key.Namespace, key.Name
	d.Clusters[0].Spec.RKEConfig.Etcd.S3 = rancherapi.S3{CloudCredentialName: "backups", Bucket: ownBucket}
	r.write(d)
	testkit.NoError(r.t, r.fake.RegisterNode(key, allRoles))
}

func disruptions(plan rancherapi.ApplyPlan) (lines []string) {
	for _, step := range plan.Steps {
		lines = append(lines, fmt.Sprint(step.Action, " ", step.Object, " ", step.Disruption))
	}
	return lines
}

func TestAChangedS3CredentialIsARestartOfEveryClusterThatItReaches(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	r.withBackups(shop, "")
	r.withBackups(types.NamespacedName{Namespace: "fleet-other", Name: "far"}, "its-own")
	const update, near, far = "update CloudCredential/backups ", "restart-etcd RKEControlPlane/fleet-default/shop restart",
		"restart-etcd RKEControlPlane/fleet-other/far restart"
	rotation, described := r.plan(backups("new", "a")), backups("old", "a")
	described.Credentials[0].Description = "nightly"
	testkit.Equal(t, disruptions(rotation), []string{update + "restart", near, far})
	testkit.Equal(t, disruptions(r.plan(backups("old", "b"))), []string{update + "restart", near})
	testkit.Equal(t, disruptions(r.plan(described)), []string{update + "none"})
	testkit.Equal(t, len(r.plan(described).Findings), 0)
	testkit.Contains(t, rotation.String(), "Cluster/fleet-other/far", "reconcile", "Do not revoke the old key yet")

	r.withBackups(edge, "")
	r.refused(applyWith(stored(t, rotation), backups("new", "a")), "RKEControlPlane/fleet-default/edge was not in the plan")
}

func TestAnyCredentialRestartsEtcdThatUsesItAndNoneRestartsAPool(t *testing.T) {
	t.Parallel()
	for name, want := range map[string]daytwo.Disruption{"": daytwo.NoDisruption, "shop-aws": daytwo.Restart} {
		r, d := newRig(t, ranchertest.Recorded).standardUser(), sample(t, "amazonec2")
		d.Clusters[0].Spec.RKEConfig.Etcd.S3 = rancherapi.S3{Bucket: "a", CloudCredentialName: name}
		r.write(d)
		d.Credentials[0].Secrets["secretKey"] = "new"
		plan := r.apply(d)
		testkit.Equal(t, plan.Steps[0].Disruption, want)
		if name != "" { // the sample drains its servers
			testkit.Equal(t, disruptions(plan)[1], "restart-etcd RKEControlPlane/fleet-default/shop eviction")
		}
		testkit.Contains(t, fmt.Sprint(plan.Unchecked), "sees only some clusters")
	}
}

func TestAWaitForAnS3CredentialEndsOnlyOnceItHasArrived(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), backups("new", "a")
	r.withBackups(shop, "")
	first, resumed := r.apply(d), r.plan(d)
	testkit.Equal(t, testkit.Codes(resumed.Plan, daytwo.Warning), []daytwo.Code{rancherapi.CodeDeferredRestart})
	for _, plan := range []rancherapi.ApplyPlan{first, resumed} {
		testkit.Contains(t, testkit.ErrorAs[*daytwo.WaitError](t, r.waitWithin(80, plan)).Pending[0], "reconcile", "snapshot")
	}
	testkit.Equal(t, r.running("etcd-s3-secret-key"), []string{"old"})

	r.fake.SetLag(20)
	testkit.NoError(t, r.ApplyOperation(r.ctx, r.planOperation(rancherapi.OperationOptions{Action: rancherapi.ActionSnapshot, ID: "now"})))
	testkit.NoError(t, r.Wait(r.ctx, resumed))
	testkit.Equal(t, r.running("etcd-s3-secret-key"), []string{"new"})
	testkit.Equal(t, len(r.plan(d).Findings), 0)
}

func TestFaultsWhileRotatingAnS3Credential(t *testing.T) {
	t.Parallel()
	sweepAs(t, false, func(r *rig) { r.withBackups(shop, "") }, applying(backups("new", "a")))
}

func TestAResumedWaitFollowsAConfigToAClusterThatIsNotDeclared(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), rancherapi.Declaration{MachineConfigs: resized(t, 1).MachineConfigs[1:]}
	withShop(r)
	old := r.names("Machine")[3]
	r.fake.SetLag(30)
	r.write(d, rancherapi.CodeReplacesMachines)
	testkit.NoError(t, r.Wait(r.ctx, r.plan(d)))
	testkit.Lacks(t, fmt.Sprint(r.names("Machine")), old)
}

func TestAnEmptyValueThatSuppressesADefaultIsShownAndBinds(t *testing.T) {
	t.Parallel()
	declare := func(fields rancherapi.Values) rancherapi.Declaration {
		return rancherapi.Declaration{MachineConfigs: []rancherapi.MachineConfig{{Kind: "Amazonec2Config", Fields: fields,
			ObjectMeta: sample(t, "amazonec2").MachineConfigs[0].ObjectMeta}}}
	}
	for field, empty := range map[string]any{"instanceType": "", "securityGroup": []any{}} {
		r, omitted, blank := newRig(t, ranchertest.Recorded), declare(rancherapi.Values{"vpcId": ""}), declare(rancherapi.Values{field: empty})
		plan := stored(t, r.plan(blank))
		testkit.Equal(t, len(r.plan(omitted).Changes), 0) // that field has no default
		testkit.Contains(t, plan.String(), "+ "+field+": "+testkit.JSON(t, empty))
		r.refused(applyWith(r.plan(omitted), blank), field, "was not in the plan")
		r.refused(applyWith(plan, omitted), field, "is not done")
		for range 2 {
			testkit.NoError(t, applyWith(plan, blank)(r))
		}
		testkit.Equal(t, r.stored("Amazonec2Config")[field], empty)
		testkit.Equal(t, r.plan(blank).Steps, []daytwo.Step{})
	}
}

func TestAPlanThatTakesServersAwaySaysWhatElseRestarts(t *testing.T) {
	t.Parallel()
	r, five := newRig(t, ranchertest.Rancher28), sample(t, "amazonec2")
	five.Clusters[0].Pools()[0].Quantity = new(int32(5))
	five.Clusters[0].Spec.RKEConfig.UpgradeStrategy.WorkerDrainOptions.Enabled = true
	r.write(five)
	said := func(d rancherapi.Declaration, code daytwo.Code, withMachines bool) string {
		s, err := r.Observe(r.ctx, d)
		if testkit.NoError(t, err); !withMachines {
			s.Machines = nil
		}
		plan, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
		testkit.NoError(t, err)
		return fmt.Sprint(slices.DeleteFunc(plan.Findings, func(f daytwo.Finding) bool { return f.Code != code }))
	}
	servers := rancherapi.Declaration{MachineConfigs: resized(t, 0).MachineConfigs}
	workers, three := rancherapi.Declaration{MachineConfigs: resized(t, 1).MachineConfigs}, sample(t, "amazonec2")
	for _, read := range []bool{true, false} {
		testkit.Contains(t, said(servers, rancherapi.CodeRestartsOthers, read), ") is among the machines that are deleted. Each time", "restarts all etcd and control plane servers",
			"can happen up to 5 times", "2 workers can restart, each up to 5 times", "drains")
		testkit.Contains(t, said(three, rancherapi.CodeRestartsOthers, read), "If the init node", "can happen up to 2 times", "each up to 2 times")
		testkit.Equal(t, said(workers, rancherapi.CodeRestartsOthers, read), "[]")
		testkit.Equal(t, said(servers, rancherapi.CodePinnedInitNode, read), "[]")
	}

	r.edit("Cluster", func(c tree.Map) {
		c["metadata"].(tree.Map)["labels"] = tree.Map{"rke.cattle.io/init-node-machine-id": "abc"}
	})
	last := r.fake.Objects("Machine")[4]
	tree.Get[tree.Map](last, "metadata", "labels")["rke.cattle.io/machine-id"] = "abc"
	r.fake.Put(last)
	testkit.Contains(t, said(three, rancherapi.CodePinnedInitNode, true), r.names("Machine")[4], "would hang")
	testkit.Contains(t, said(servers, rancherapi.CodePinnedInitNode, false), "was not read")
	testkit.Equal(t, said(workers, rancherapi.CodePinnedInitNode, true), "[]")
}

func TestAPlanFromADumpWarnsOfAnS3CredentialThatItCannotCompare(t *testing.T) {
	t.Parallel()
	r, named := newRig(t, ranchertest.Recorded), sample(t, "custom-k3s")
	r.withBackups(shop, "")
	r.withBackups(edge, "")
	s, err := rancherapi.DecodeSnapshot(daytwo.File{Data: []byte(testkit.JSON(t, tree.Map{"apiVersion": "v1", "kind": "List", "items": r.fake.Objects("Cluster")}))})
	testkit.NoError(t, err)
	named.Credentials, named.Clusters[0].Name = backups("new", "a").Credentials, "shop"
	named.Clusters[0].Spec.RKEConfig.Etcd.S3.CloudCredentialName = "backups"
	for want, d := range map[string]rancherapi.Declaration{"[Cluster/fleet-default/edge Cluster/fleet-default/shop]": named,
		"[CloudCredential/backups]": backups("new", "a"), "[]": {Credentials: sample(t, "amazonec2").Credentials}} {
		plan, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
		testkit.NoError(t, err)
		var objects []string
		for _, f := range plan.Findings {
			if f.Code == rancherapi.CodeDeferredRestart {
				objects = append(objects, f.Object)
			}
		}
		testkit.Equal(t, fmt.Sprint(objects), want)
	}
}
