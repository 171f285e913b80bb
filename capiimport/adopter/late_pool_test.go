package adopter_test

import (
	"context"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/adopter"
	"github.com/daytwo/daytwo/capiimport/internal/sample"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

func adoptedWithoutPools(t *testing.T) *world {
	w, _ := inMemory(t, sample.MachinePool, sample.ProviderPool)
	testkit.NoError(t, w.adopt(t.Context(), w.plain(), unguarded("")))
	return w
}

func (w *world) planPools(ctx context.Context, a adopter.Adopter) (capiimport.AdoptionPlan, error) {
	snapshot, err := a.Observe(ctx, w.namespace)
	if err != nil {
		return capiimport.AdoptionPlan{}, err
	}
	return capiimport.PlanAdoption(snapshot, sample.ImportWithPool(w.namespace), unguarded(""))
}

func (w *world) addPools(ctx context.Context, a adopter.Adopter) error {
	plan, err := w.planPools(ctx, a)
	if err != nil {
		return err
	}
	return a.Apply(ctx, testkit.ViaJSON(w.t, plan))
}

func (w *world) poolIsPaused() bool {
	_, paused := w.get(sample.MachinePool).GetAnnotations()["cluster.x-k8s.io/paused"]
	return paused
}

func TestALatePoolIsCreatedPausedPredictedAndVerified(t *testing.T) {
	w, calm := adoptedWithoutPools(t), new(faults.Recorder).Wrap
	plan, err := w.planPools(t.Context(), w.plain())
	testkit.NoError(t, err)
	testkit.Contains(t, plan.String(), "PoolNotManaged  Pool/batch", "MachinePool/team/prod: create it", "Stage/web/manage")

	a := w.adopter(calm, after(capiimport.ActionCreate, func() { w.predicted = []capiimport.Change{{Effect: capiimport.EffectReimage}} }))
	err = a.Apply(t.Context(), plan)
	wantBlocked(t, err, capiimport.CodePredictedReimage)
	testkit.Contains(t, err.Error(), "MachinePool/team/prod may exist")
	testkit.Contains(t, w.judged[len(w.judged)-1], "AWSManagedControlPlane", "eksNodegroupName")
	testkit.Equal(t, w.poolIsPaused(), true)

	w.predicted = nil
	a = w.adopter(calm, after(capiimport.ActionUnpause, func() { w.settings = map[string]string{"version": "1.34"} }))
	wantBlocked(t, a.Apply(t.Context(), plan), capiimport.CodeCloudChanged)
	w.settings = map[string]string{"version": "1.33"}
	testkit.NoError(t, w.plain().Apply(t.Context(), plan))
	testkit.Equal(t, w.poolIsPaused(), false)
	testkit.Contains(t, w.state(), "AWSManagedMachinePool paused=false manage", `MachinePool paused=false {"version":1,"id":"cloud/prod","unpaused":true,"verified":2}`)
	plan, err = w.planPools(t.Context(), w.plain())
	testkit.NoError(t, err)
	testkit.Equal(t, plan.Steps, []daytwo.Step{})
}

func TestAPoolThatAnotherObjectManagesIsNotAdoptedTwice(t *testing.T) {
	w := adoptedWithoutPools(t)
	w.addMember(sample.ProviderPool, "theirs")
	theirs := w.object(sample.ProviderPool)
	theirs.SetName("theirs")
	w.patch(theirs, `{"spec":{"eksNodegroupName":"web"}}`)
	plan, err := w.planPools(t.Context(), w.plain())
	testkit.NoError(t, err)
	testkit.Equal(t, plan.Steps, []daytwo.Step{})

	w.patch(theirs, `{"spec":{"eksNodegroupName":"other"}}`)
	w.addMember(sample.MachinePool, "prod")
	wantBlocked(t, w.addPools(t.Context(), w.plain()), capiimport.CodeNameTaken)
}

func TestFaultsWhileAddingAPool(t *testing.T) {
	t.Parallel()
	faults.Sweep(t, func(t *testing.T) faults.World[string] {
		w := adoptedWithoutPools(t)
		return w.swept(true, func(ctx context.Context, wrap faults.Wrap) error { return w.addPools(ctx, w.adopter(wrap, nil)) })
	})
}
