package rancherclient_test

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

// refused requires ErrPlanChanged with the texts, and no write.
func (r *rig) refused(apply func(*rig) error, says ...string) {
	r.t.Helper()
	other := r.as(r.token)
	err := apply(other)
	testkit.ErrorIs(r.t, err, daytwo.ErrPlanChanged, says...)
	testkit.Equal(r.t, len(testkit.ErrorAs[*daytwo.ApplyError](r.t, err).InDoubt), 0)
	testkit.Equal(r.t, other.recorder.Writes(), nil)
}

func applyWith(plan rancherapi.ApplyPlan, d rancherapi.Declaration) func(*rig) error {
	plan.Declaration = d
	return func(r *rig) error { return r.Apply(r.ctx, plan) }
}

func global(d rancherapi.Declaration) rancherapi.Values {
	return d.Clusters[0].Spec.RKEConfig.MachineGlobalConfig
}

func TestAStoredPlanDoesOnlyWhatItShowed(t *testing.T) {
	t.Parallel()
	type (
		declared = func(rancherapi.Declaration)
		live     = func(*rig)
	)
	san := func(d rancherapi.Declaration) { global(d)["tls-san"] = []string{"a.example.com"} }
	none := func(rancherapi.Declaration) {}
	manifest := func(text string) declared {
		return func(d rancherapi.Declaration) { d.Clusters[0].Spec.RKEConfig.AdditionalManifest = text }
	}
	key := func(text string) declared {
		return func(d rancherapi.Declaration) { d.Credentials[0].Secrets["secretKey"] = text }
	}
	disk := func(d rancherapi.Declaration) { d.MachineConfigs[1].Fields["rootSize"] = "100" }
	diskAlone := func(d rancherapi.Declaration) { disk(d); d.Clusters[0].Pools()[1].Quantity = nil }
	edit := func(change func(rke tree.Map)) live {
		return func(r *rig) { r.edit("Cluster", func(c tree.Map) { change(rke(c)) }) }
	}
	for name, test := range map[string]struct {
		reviewed, applied declared
		other             live
		says              string
	}{
		"an upgrade": {reviewed: san, applied: func(d rancherapi.Declaration) { san(d); d.Clusters[0].Spec.KubernetesVersion = "v1.31.1+rke2r1" },
			says: `spec.kubernetesVersion ("v1.30.5+rke2r1" -> "v1.31.1+rke2r1") was not in the plan`},
		"a hotfix": {reviewed: san, other: edit(func(rke tree.Map) { rke["machineGlobalConfig"].(tree.Map)["debug"] = true }),
			says: "machineGlobalConfig.debug (true -> (none)) was not in the plan"},
		"a hotfix of the same field": {reviewed: san,
			other: edit(func(rke tree.Map) { rke["machineGlobalConfig"].(tree.Map)["tls-san"] = []any{"b"} }), says: `would now be ["b"] ->`},
		"a harmless label": {reviewed: san, applied: func(d rancherapi.Declaration) { san(d); d.Clusters[0].Labels = map[string]string{"a": "b"} },
			says: "metadata.labels.a"},
		"less":                     {reviewed: san, applied: none, says: "is not done"},
		"nothing was to do":        {reviewed: none, applied: san, says: "was not in the plan"},
		"other lines, as many":     {reviewed: manifest("a: 1\nb: 2\n"), applied: manifest("a: 1\nb: 3\n"), says: "hidden values"},
		"another secret":           {reviewed: key("s3cr3t-1"), applied: key("s3cr3t-2"), says: "hidden values"},
		"the old secret again":     {reviewed: key("s3cr3t-1"), applied: none, says: "is not done"},
		"more machines to replace": {reviewed: diskAlone, other: edit(func(rke tree.Map) { pool(rke, 1)["quantity"] = 9 }), says: "[replaces-machines: 9]"},
		"a secret rotated since": {reviewed: key("s3cr3t-1"), says: "hidden values", other: func(r *rig) {
			d := sample(r.t, "amazonec2")
			key("s3cr3t-2")(d)
			r.apply(d)
		}},
		"a namesake": {reviewed: san, says: "deleted and created again", other: func(r *rig) {
			testkit.NoError(r.t, r.ApplyDelete(r.ctx, r.planDelete(shop, rancherapi.CodeDeletesMachines)))
			withShop(r)
		}},
	} {
		t.Run(name, func(t *testing.T) {
			r, reviewed, applied := newRig(t, ranchertest.Recorded), sample(t, "amazonec2"), sample(t, "amazonec2")
			withShop(r)
			if test.reviewed(reviewed); test.applied == nil {
				test.applied = test.reviewed
			}
			test.applied(applied)
			plan := stored(t, r.plan(reviewed, rancherapi.CodeReplacesMachines))
			testkit.Lacks(t, testkit.JSON(t, plan), "s3cr3t", "b: 2")
			if test.other != nil {
				test.other(r)
			}
			r.refused(applyWith(plan, applied), test.says)
		})
	}
}

func pool(rke tree.Map, i int) tree.Map { return rke["machinePools"].([]any)[i].(tree.Map) }

func TestMachinesThatWereToBeDrainedAreNotReplacedWithout(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), rancherapi.Declaration{MachineConfigs: sample(t, "amazonec2").MachineConfigs[1:]}
	withShop(r)
	d.MachineConfigs[0].Fields["rootSize"] = "100"
	plan := r.plan(d, rancherapi.CodeReplacesMachines)
	r.edit("Cluster", func(c tree.Map) { pool(rke(c), 1)["drainBeforeDelete"] = false })
	r.refused(applyWith(plan, d), "without draining")
}

func TestARestartWithADrainIsAnEvictionAndBinds(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	withShop(r)
	global(d)["tls-san"] = []string{"a.example.com"}
	testkit.Equal(t, disruptions(r.plan(d)), []string{"update Cluster/fleet-default/shop eviction"})

	d = sample(t, "amazonec2")
	d.Clusters[0].Spec.RKEConfig.UpgradeStrategy = rancherapi.UpgradeStrategy{}
	r.write(d)
	global(d)["tls-san"] = []string{"a.example.com"}
	plan := stored(t, r.plan(d))
	testkit.Equal(t, disruptions(plan), []string{"update Cluster/fleet-default/shop restart"})
	d.Clusters[0].Spec.RKEConfig.UpgradeStrategy = sample(t, "amazonec2").Clusters[0].Spec.RKEConfig.UpgradeStrategy
	r.write(sample(t, "amazonec2"))
	r.refused(applyWith(plan, d), `the disruption "restart", and it would now be "eviction"`)
}

func TestAFailedApplySaysWhereItStoppedAndTheSamePlanResumes(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	plan := stored(t, r.plan(d))
	r.fake.Inject(ranchertest.Fault{Method: http.MethodPost, Path: "/fleet-default/clusters", Status: http.StatusForbidden, Body: "no quota"})
	failure := testkit.ErrorAs[*daytwo.ApplyError](t, applyWith(plan, d)(r))
	testkit.Equal(t, [][]daytwo.Step{failure.Done, failure.InDoubt, failure.Left}, [][]daytwo.Step{plan.Steps[:3], {}, plan.Steps[3:]})
	testkit.Contains(t, failure.Error(), "no quota", "left behind:\n  Amazonec2Config/fleet-default/shop-servers", "to undo: delete what was created")

	testkit.NoError(t, applyWith(plan, d)(r))
	testkit.Equal(t, r.plan(d).Steps, []daytwo.Step{})
	r = r.as(r.token)
	testkit.NoError(t, applyWith(plan, d)(r))
	testkit.Equal(t, r.recorder.Writes(), nil)
}

func TestAPlanFromADumpBindsByWhatItHolds(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	withShop(r)
	objects := slices.Concat(r.fake.Objects("Cluster"), r.fake.Objects("Amazonec2Config"))
	for _, object := range objects {
		delete(object["metadata"].(tree.Map), "uid")
	}
	s, err := rancherapi.DecodeSnapshot(daytwo.File{Data: []byte(testkit.JSON(t, tree.Map{"apiVersion": "v1", "kind": "List", "items": objects}))})
	testkit.NoError(t, err)
	d.Clusters[0].Spec.RKEConfig.AdditionalManifest = "a: 1\n"
	plan, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
	testkit.NoError(t, err)
	d.Credentials[0].Secrets["secretKey"] = "unseen" // no dump holds credentials
	r.refused(applyWith(plan, d), "update CloudCredential/shop-aws was not in the plan")
	d.Credentials[0].Secrets["secretKey"] = awsSecret
	testkit.NoError(t, applyWith(plan, d)(r))
	testkit.Equal[any](t, rke(r.stored("Cluster"))["additionalManifest"], "a: 1\n")
}

func TestDeletionsAndOperationsBind(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	absent := r.planDelete(shop)
	withShop(r)
	r.refused(func(r *rig) error { return r.ApplyDelete(r.ctx, absent) }, "delete Cluster/fleet-default/shop was not in the plan")
	deletion := r.planDelete(shop, rancherapi.CodeDeletesMachines)
	r.edit("Cluster", func(c tree.Map) { pool(rke(c), 1)["quantity"] = 9 })
	r.refused(func(r *rig) error { return r.ApplyDelete(r.ctx, deletion) }, "12 machines instead of 5")

	snapshot := func(id string) rancherapi.OperationPlan {
		return r.planOperation(rancherapi.OperationOptions{Action: rancherapi.ActionSnapshot, ID: id})
	}
	overtaken := snapshot("a")
	testkit.NoError(t, r.ApplyOperation(r.ctx, snapshot("b")))
	r.refused(func(r *rig) error { return r.ApplyOperation(r.ctx, overtaken) }, "generation 2")
	restore := r.planOperation(rancherapi.OperationOptions{Action: rancherapi.ActionRestore, ID: "c", Snapshot: "shop-on-demand-1"})
	replaced := restore
	replaced.SnapshotUID = "earlier"
	r.refused(func(r *rig) error { return r.ApplyOperation(r.ctx, replaced) }, "the snapshot with the UID earlier")

	testkit.NoError(t, r.ApplyDelete(r.ctx, r.planDelete(shop, rancherapi.CodeDeletesMachines)))
	r.refused(func(r *rig) error { return r.ApplyOperation(r.ctx, restore) }, "is gone")
	withShop(r)
	r.refused(func(r *rig) error { return r.ApplyOperation(r.ctx, restore) }, "the UID of Cluster/fleet-default/shop")
}

// The oracle is the fake's content: an apply that succeeds leaves the reviewed
// declaration in force, and alters no value that the plan did not show.
func TestWhateverChangesAfterTheReviewOnlyWhatWasApprovedIsDone(t *testing.T) {
	t.Parallel()
	edits := map[string]func(d rancherapi.Declaration, n int){
		"tls-san": func(d rancherapi.Declaration, n int) { global(d)["tls-san"] = []string{fmt.Sprint("host", n)} },
		"additionalManifest": func(d rancherapi.Declaration, n int) {
			d.Clusters[0].Spec.RKEConfig.AdditionalManifest = fmt.Sprintln("a:", n)
		},
		"labels": func(d rancherapi.Declaration, n int) { d.Clusters[0].Labels["n"] = fmt.Sprint(n) },
		"chartValues": func(d rancherapi.Declaration, n int) {
			d.Clusters[0].Spec.RKEConfig.ChartValues = rancherapi.Values{"a.b": tree.Map{"password": fmt.Sprint(n)}}
		},
	}
	names, outcomes := []string{"tls-san", "additionalManifest", "labels", "chartValues"}, map[bool]int{}
	rapid.Check(t, func(t *rapid.T) {
		declare := func(values []int) rancherapi.Declaration {
			d := sample(t, "custom-k3s")
			for i, n := range values {
				if n > 0 {
					edits[names[i]](d, n)
				}
			}
			return d
		}
		vary := func(values []int) []int {
			values = slices.Clone(values)
			for range pick(t, 0, 0, 1, 2) {
				values[pick(t, 0, 1, 2, 3)] = pick(t, 1, 2, 0)
			}
			return values
		}
		r, start := newRig(t, ranchertest.Recorded), vary([]int{1, 1, 1, 1})
		reviewed := vary(start)
		found, given := vary(start), vary(reviewed)
		r.write(declare(start))
		plan := stored(t, r.plan(declare(reviewed)))
		r.write(declare(found))
		r = r.as(r.token)
		err := applyWith(plan, declare(given))(r)
		if outcomes[err == nil]++; err != nil {
			testkit.ErrorIs(t, err, daytwo.ErrPlanChanged)
			testkit.Equal(t, r.recorder.Writes(), nil)
			if slices.Equal(found, start) && slices.Equal(given, reviewed) {
				t.Fatalf("nothing changed, but: %v", err)
			}
			return
		}
		want := slices.Clone(found)
		for i := range want {
			if start[i] != reviewed[i] {
				want[i] = reviewed[i]
			}
			if want[i] != found[i] && found[i] != start[i] {
				t.Fatalf("another writer's %s was overwritten", names[i])
			}
		}
		testkit.Equal(t, r.plan(declare(want)).Changes, []rancherapi.Change{})
	})
	draws := outcomes[true] + outcomes[false]
	testkit.Between(t, min(outcomes[true], outcomes[false]), draws/20, draws)
}

// firstRelease loads what the first release wrote about the sample, into a struct that lacks none of its keys.
func firstRelease[T any](r *rig, name string) (value T) {
	text := string(testkit.File(r.t, "../testdata/v1/"+name+".json").Data)
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	testkit.NoError(r.t, decoder.Decode(&value))
	return value
}

func TestPlansOfTheFirstReleaseBindByWhatTheyHold(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	r.refused(applyWith(firstRelease[rancherapi.ApplyPlan](r, "plan-create"), d), "accessKey, secretKey: the plan holds no digest", "a new plan")
	withShop(r)
	d.Clusters[0].Spec.RKEConfig.AdditionalManifest = "a: 1\nb: 2\nc: 3\n"
	r.refused(applyWith(firstRelease[rancherapi.ApplyPlan](r, "plan-manifest"), d), "additionalManifest: the plan holds no digest")

	d, plan := sample(t, "amazonec2"), firstRelease[rancherapi.ApplyPlan](r, "plan-update")
	global(d)["tls-san"], d.MachineConfigs[1].Fields["rootSize"] = []string{"a.example.com"}, "100"
	d.Clusters[0].Spec.KubernetesVersion = "v1.31.1+rke2r1"
	r.refused(applyWith(plan, d), "spec.kubernetesVersion")
	d.Clusters[0].Spec.KubernetesVersion = "v1.30.5+rke2r1"
	testkit.NoError(t, errors.Join(applyWith(plan, d)(r), applyWith(plan, d)(r), r.Wait(r.ctx, plan)))
	testkit.Equal(t, r.plan(d).Changes, []rancherapi.Change{})

	snapshot, deletion := firstRelease[rancherapi.OperationPlan](r, "plan-snapshot"), firstRelease[rancherapi.DeletePlan](r, "plan-delete")
	restore := firstRelease[rancherapi.OperationPlan](r, "plan-restore")
	uid := r.observe(shop).Clusters[0].UID
	snapshot.UID, restore.UID, deletion.UID = uid, uid, uid
	testkit.NoError(t, errors.Join(r.ApplyOperation(r.ctx, snapshot), r.ApplyOperation(r.ctx, restore)))
	testkit.Equal(t, tree.Get[string](rke(r.stored("Cluster")), "etcdSnapshotRestore", "name"), "shop-on-demand-1")
	testkit.NoError(t, r.ApplyDelete(r.ctx, deletion))
	testkit.Equal(t, r.names("Cluster"), nil)
}

const digestKey = "daytwo.io/secrets-digest"

// keepsTheFirstDigest requires that a plain SHA-256 still tells changed secrets, and gives way at the next write.
func keepsTheFirstDigest(r *rig, first string) {
	digest := func() string { return tree.Get[string](r.stored("CloudCredential"), "annotations", digestKey) }
	created := digest()
	r.edit("CloudCredential", func(c tree.Map) { tree.Get[tree.Map](c, "annotations")[digestKey] = first })
	same, rotated := sample(r.t, "amazonec2"), sample(r.t, "amazonec2")
	rotated.Credentials[0].Secrets["secretKey"] = "another"
	for _, description := range []string{"once", "again"} {
		testkit.Equal(r.t, r.plan(same).Changes, []rancherapi.Change{})
		testkit.Contains(r.t, r.plan(rotated).String(), "secretKey")
		same.Credentials[0].Description = description
		r.write(same)
		testkit.Contains(r.t, digest(), "v2:", ":argon2id:")
		testkit.Lacks(r.t, digest(), created) // the same secrets, under another salt
	}
}

func TestAnnotationsAndExportsOfTheFirstReleaseStillHold(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	withShop(r)
	annotations := firstRelease[map[string]string](r, "annotations")
	keepsTheFirstDigest(r, annotations[digestKey])
	r.edit("Cluster", func(c tree.Map) {
		tree.Get[tree.Map](c, "metadata", "annotations")["daytwo.io/operations"] = annotations["daytwo.io/operations"]
	})
	again := r.planOperation(rancherapi.OperationOptions{Action: rancherapi.ActionSnapshot, ID: "nightly"})
	testkit.Equal(t, testkit.Codes(again.Plan, daytwo.Info), []daytwo.Code{rancherapi.CodeAlreadyRequested})

	d, err := rancherapi.DecodeDeclaration(testkit.File(t, "../testdata/v1/export.yaml"))
	testkit.NoError(t, err)
	d.Clusters[0].Spec.CloudCredentialSecretName = r.names("CloudCredential")[0]
	d.Clusters[0].Spec.RKEConfig.UpgradeStrategy = sample(t, "amazonec2").Clusters[0].Spec.RKEConfig.UpgradeStrategy // the sample did not drain then
	testkit.Equal(t, r.plan(d).Changes, []rancherapi.Change{})
	testkit.Equal(t, firstRelease[rancherapi.Exported](r, "export").Declaration.MachineConfigs, d.MachineConfigs)
}
