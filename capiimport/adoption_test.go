package capiimport_test

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/testkit"
)

type (
	object  = capiimport.ManagementObject
	objects = []capiimport.ManagementObject
)

func management(all ...object) capiimport.ManagementSnapshot {
	return capiimport.ManagementSnapshot{
		Namespace: "team", Objects: all, Guards: map[string]bool{"prod.team.deletion.daytwo.io": true},
		Kinds: []metav1.TypeMeta{sample.Cluster, sample.ControlPlane, sample.Infrastructure},
	}
}

func owned(kind metav1.TypeMeta, name string, owners ...object) object {
	o := object{TypeMeta: kind, Name: name, UID: types.UID(kind.Kind + "/" + name)}
	for _, owner := range owners {
		o.Owners = append(o.Owners, owner.UID)
	}
	return o
}

func clusterObject(name string, paused bool, record string) object {
	o := owned(sample.Cluster, name)
	o.Cluster, o.Paused = name, paused
	o.References = []string{"AWSManagedControlPlane/" + name, "AWSManagedCluster/" + name}
	if record != "" {
		o.Annotations = map[string]string{"daytwo.io/adoption": record}
	}
	return o
}

// The records are format 1, as stored in users' clusters.
func TestAdoptionGoesOnFromWhatIsRecorded(t *testing.T) {
	const (
		created  = `{"version":1,"id":"CLOUD/prod"}`
		unpaused = `{"version":1,"id":"cloud/prod","unpaused":true,"baseline":{"a":"b"}}`
		observed = `{"version":1,"id":"cloud/prod","unpaused":true,"verified":1,"baseline":{"a":"b"}}`
		finished = `{"version":1,"id":"cloud/prod","unpaused":true,"verified":2}`
		first    = "predict unpause wait verify "
		second   = "predict update wait verify"
	)
	with := func(paused bool, record string) objects {
		return objects{clusterObject("prod", paused, record), owned(sample.ControlPlane, "prod"), owned(sample.Infrastructure, "prod")}
	}
	deleting := with(true, created)
	deleting[1].Deleting = true
	stray := owned(sample.Infrastructure, "stray")
	stray.Cluster, stray.Deleting = "prod", true
	halfReleased := with(true, created)
	halfReleased[1].Annotations = map[string]string{"cluster.x-k8s.io/paused": "true"}
	releasing := with(true, finished)[:1]
	maps.Copy(releasing[0].Annotations, record.Hold(sample.Cluster.APIVersion))
	for name, test := range map[string]struct {
		objects         objects
		steps, blockers string
	}{
		"nothing yet":            {steps: "create create create " + first + second},
		"half created":           {objects: with(true, created)[:2], steps: "create " + first + second},
		"unpaused":               {objects: with(false, unpaused), steps: "wait verify " + second},
		"observed":               {objects: with(false, observed), steps: second},
		"finished":               {objects: with(false, finished)},
		"finished, then paused":  {objects: with(true, finished)},
		"paused midway":          {objects: with(true, observed), blockers: "Paused"},
		"applied by hand":        {objects: with(true, ""), blockers: "AppliedByHand"},
		"somebody's Cluster":     {objects: with(false, ""), blockers: "NameTaken"},
		"somebody's part":        {objects: with(true, "")[1:2], blockers: "NameTaken"},
		"a namesake elsewhere":   {objects: with(false, strings.Replace(finished, "cloud", "other", 1)), blockers: "NameTaken"},
		"a newer record":         {objects: with(true, `{"version":2}`), blockers: "UnreadableRecord"},
		"a pending deletion":     {objects: deleting, blockers: "Deleting"},
		"one outside the stage":  {objects: append(with(true, created), stray), blockers: "Deleting"},
		"half released":          {objects: halfReleased, blockers: "Paused"},
		"adopted, half released": {objects: releasing, blockers: "Paused"},
		"unpaused by hand":       {objects: with(false, created), blockers: "AppliedByHand"},
		"a part comes too late":  {objects: with(false, unpaused)[:2], blockers: "LateObject"},
	} {
		t.Run(name, func(t *testing.T) {
			plan, err := capiimport.PlanAdoption(management(test.objects...), sample.Import("team"), capiimport.AdoptionOptions{})
			testkit.NoError(t, err)
			testkit.Equal(t, codes(plan.Plan), "["+test.blockers+"] []")
			if test.blockers == "" {
				testkit.Equal(t, actions(plan.Plan), "["+test.steps+"]")
			}
		})
	}
}

func TestAdoptionNeedsTagsAndProviders(t *testing.T) {
	snapshot, imported := management(), sample.Import("team")
	snapshot.Kinds, imported.Steps = snapshot.Kinds[1:], []daytwo.Step{{Action: "tag"}}
	plan, err := capiimport.PlanAdoption(snapshot, imported, capiimport.AdoptionOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, codes(plan.Plan), "[KindNotServed TagsMissing] []")
}

func TestAdoptionRefusesBadInput(t *testing.T) {
	unpaused := sample.Import("team")
	unpaused.Stages[0].Manifests = strings.Replace(unpaused.Manifests(), "paused: true", "paused: false", 1)
	for _, test := range []struct {
		imported capiimport.Import
		until    string
	}{{unpaused, ""}, {sample.Import("elsewhere"), ""}, {capiimport.Import{}, ""}, {sample.Import("team"), "watch"}} {
		_, err := capiimport.PlanAdoption(management(), test.imported, capiimport.AdoptionOptions{Until: test.until})
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
	}
}

func TestAdoptionNeverStartsAStageUnpredicted(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		verified := rapid.IntRange(0, 2).Draw(t, "verified")
		record := fmt.Sprintf(`{"version":1,"id":"cloud/prod","unpaused":%t,"verified":%d}`, verified > 0 || rapid.Bool().Draw(t, "unpaused"), verified)
		all := objects{clusterObject("prod", rapid.Bool().Draw(t, "paused"), record), owned(sample.ControlPlane, "prod")}
		snapshot := management(all[:rapid.IntRange(0, 2).Draw(t, "created")]...)
		options := capiimport.AdoptionOptions{Guard: rapid.Bool().Draw(t, "guard"), Until: rapid.SampledFrom([]string{"", "Observe"}).Draw(t, "until")}
		plan, err := capiimport.PlanAdoption(snapshot, sample.Import("team"), options)
		testkit.NoError(t, err)
		for i, step := range testkit.ViaJSON(t, plan).Steps {
			if step.Action == capiimport.ActionUnpause || step.Action == capiimport.ActionUpdate {
				testkit.Equal(t, plan.Steps[i-1].Action, capiimport.ActionPredict)
				if options.Until != "" {
					testkit.Equal(t, step.Object, "Stage/observe")
				}
			}
		}
	})
}

func TestReleaseTakesItsOwnObjectsCloudwardFirst(t *testing.T) {
	core := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: sample.Cluster.APIVersion, Kind: kind}
	}
	provider := func(kind string) metav1.TypeMeta {
		return metav1.TypeMeta{APIVersion: sample.Infrastructure.APIVersion, Kind: kind}
	}
	prod, other := clusterObject("prod", false, ""), clusterObject("other", false, "")
	controlPlane, otherPlane := owned(sample.ControlPlane, "prod", prod), owned(sample.ControlPlane, "other", other)
	otherPlane.Cluster = "other"
	pool := owned(core("MachinePool"), "pool")
	pool.Cluster, pool.References = "prod", []string{"AWSManagedMachinePool/pool", "AWSMachineTemplate/shared"}
	other.References = append(other.References, "AWSMachineTemplate/shared")
	operated := owned(sample.Operated, "prod", controlPlane)
	want := objects{
		owned(sample.Operated, "child", operated), operated, controlPlane,
		owned(sample.Infrastructure, "prod"), owned(provider("AWSManagedMachinePool"), "pool"), pool, prod,
	}
	foreign := objects{
		other, otherPlane, owned(provider("AWSMachineTemplate"), "shared"), owned(sample.Operated, "both", controlPlane, otherPlane),
	}
	rapid.Check(t, func(t *rapid.T) {
		// Whatever is left after any number of steps, in any order, gives the rest.
		left := want[rapid.IntRange(0, len(want)).Draw(t, "released"):]
		snapshot := management(rapid.Permutation(slices.Concat(left, foreign)).Draw(t, "objects")...)
		snapshot.Guards = nil
		plan, err := capiimport.PlanRelease(snapshot, capiimport.ReleaseOptions{Name: "prod"})
		testkit.NoError(t, errors.Join(err, plan.Err()))
		testkit.Equal(t, append(objects{}, testkit.ViaJSON(t, plan).Objects...), left)
		testkit.Equal(t, plan.Empty(), len(left) == 0)
	})
}

func TestReleaseFindsWhatAMislabelledObjectOwns(t *testing.T) {
	prod := clusterObject("prod", false, "")
	parent := owned(sample.Operated, "parent", prod)
	parent.Cluster = "other"
	child := owned(sample.Operated, "child", parent)
	plan, err := capiimport.PlanRelease(management(child, parent, prod), capiimport.ReleaseOptions{Name: "prod"})
	testkit.NoError(t, err)
	testkit.Equal(t, plan.Objects, objects{child, parent, prod})
}

func TestReleaseRefusesAClusterThatKeepsItsKeysInObjects(t *testing.T) {
	kubeadm := clusterObject("prod", false, "")
	kubeadm.References = []string{"KubeadmControlPlane/prod"}
	plan, err := capiimport.PlanRelease(management(kubeadm), capiimport.ReleaseOptions{Name: "prod"})
	testkit.NoError(t, err)
	testkit.Equal(t, codes(plan.Plan), "[NotReleasable] []")
}

func TestOnlyAPredictedChangeThatCanWorkCanBeAccepted(t *testing.T) {
	changes := []capiimport.Change{{Effect: capiimport.EffectDelete, Object: "Addon/a"}, {Effect: capiimport.EffectError, Object: "Role/b"}}
	allow := []daytwo.Allowance{{Code: capiimport.CodePredictedDelete}, {Code: capiimport.CodePredictedError}}
	prediction := judge.New(changes, nil, finding.Coverage{}, allow)
	testkit.Equal(t, codes(prediction.Plan), "[PredictedError] [PredictedDelete]")
	testkit.Equal(t, actions(prediction.Plan), "[delete error]")
}

func TestDriftNamesBothValues(t *testing.T) {
	before := map[string]string{"version": "1.33", "addons.coredns": "v1.11"}
	drift := judge.Drift(before, map[string]string{"version": "1.33"}, nil)
	testkit.Equal(t, len(drift.Findings), 1)
	testkit.Contains(t, drift.String(), "Setting/addons.coredns", `was "v1.11" before the provider started, and is now absent.`)
}

func TestAnAdoptionGuardsUnlessThatRiskIsAccepted(t *testing.T) {
	accept := []daytwo.Allowance{{Code: capiimport.CodeUnguarded, Object: "team/prod"}}
	for name, c := range map[string]struct {
		noGuards string
		options  capiimport.AdoptionOptions
		guards   bool
		codes    string
	}{
		"by default":          {guards: true, codes: "[] []"},
		"declined":            {options: capiimport.AdoptionOptions{Allow: accept}, codes: "[] [Unguarded]"},
		"insisted on":         {options: capiimport.AdoptionOptions{Guard: true, Allow: accept}, guards: true, codes: "[] []"},
		"an old server":       {noGuards: "too old", codes: "[Unguarded] []"},
		"that one, accepted":  {noGuards: "too old", options: capiimport.AdoptionOptions{Allow: accept}, codes: "[] [Unguarded]"},
		"that one, insisting": {noGuards: "too old", options: capiimport.AdoptionOptions{Guard: true, Allow: accept}, codes: "[Unguarded] []"},
	} {
		t.Run(name, func(t *testing.T) {
			snapshot := management()
			snapshot.Guards, snapshot.NoGuards = map[string]bool{}, c.noGuards
			plan, err := capiimport.PlanAdoption(snapshot, sample.Import("team"), c.options)
			testkit.NoError(t, err)
			testkit.Equal(t, codes(plan.Plan), c.codes)
			testkit.Equal(t, plan.Steps[0].Action == capiimport.ActionGuard, c.guards)
		})
	}
}
