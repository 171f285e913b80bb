package rancherclient

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/rancherapi"
)

// NotStoredError means that Rancher accepted a write but pruned or rewrote part
// of it, as an older server does with a newer field.
type NotStoredError struct {
	// Changes lead from what was stored to what was declared.
	Changes []rancherapi.Change `json:"changes"`
}

func (e *NotStoredError) Error() string {
	lines := []string{"Rancher dropped or rewrote fields that were sent, so these changes were not stored:"}
	for _, change := range e.Changes {
		change.Impact, change.Machines = rancherapi.NoImpact, 0
		lines = append(lines, change.Object+" "+change.String())
	}
	return strings.Join(lines, "\n  ")
}

// Apply does what the plan shows, or what is left of it, and otherwise stops with
// [daytwo.ErrPlanChanged]. It writes credentials, machine configs and clusters, in that
// order, and checks what Rancher stored: see [NotStoredError]. It returns once each new
// cluster has its ID, which takes no node. [Client.Wait] waits for the rest.
//
// If the plan has waves, Apply writes one at a time and waits until that is healthy, so give it a deadline.
// An empty plan of several clusters waits for those that are not. It prunes last, and waits until those clusters are gone.
func (c *Client) Apply(ctx context.Context, plan rancherapi.ApplyPlan) error {
	a := &applier{run: c.newRun(plan.Steps), approved: plan, seenHealthy: map[string]bool{}, saved: map[string]bool{}}
	err := a.apply(ctx)
	if why := a.live.Unread.MachineConfigs; why != "" && rancherSaid(err, http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity) {
		err = fmt.Errorf("%w; the node driver may be off, which this user cannot see: %s", err, why)
	}
	return a.ledger.Close(err, a.aftermath())
}

// applier keeps its snapshot up to date from the replies to its writes, since a
// standard user's lists can lag.
type applier struct {
	*run
	approved, fresh rancherapi.ApplyPlan
	live            rancherapi.Snapshot
	// later holds the objects whose wave has not come.
	later sets.Set[string]
	// seenHealthy holds the clusters that this run has waited for, and saved those whose snapshot is done.
	seenHealthy, saved map[string]bool
	// stalled says that the rollout has stopped at a cluster.
	stalled bool
}

func (a *applier) apply(ctx context.Context) error {
	d := a.approved.Declaration
	undeclared := len(d.Clusters)+len(d.MachineConfigs)+len(d.Credentials) == 0
	if err := a.approved.Err(); err != nil || undeclared && a.approved.Empty() {
		return err
	} else if undeclared {
		return input.Errorf("the plan has no Declaration, which JSON leaves out; set it again")
	}
	if err := a.replanning(ctx, func() error {
		if err := a.refresh(ctx); err != nil {
			return err
		}
		return a.writeAllBut(ctx, a.fresh.Waves)
	}); err != nil {
		return err
	}
	if err := a.rollOut(ctx); err != nil {
		return err
	}
	return a.prune(ctx)
}

func (a *applier) refresh(ctx context.Context) (err error) {
	// A cluster that was to be pruned and no longer matches must not pass for one that is gone.
	pruned := sets.New[string]()
	for _, target := range a.approved.Targets {
		if target.Action == rancherapi.ActionDelete {
			pruned.Insert(target.Object)
		}
	}
	if a.live, err = a.observe(ctx, a.approved.Declaration, pruned); err != nil {
		return err
	}
	return a.replan()
}

// writeAllBut creates and updates the objects that are in none of the waves.
func (a *applier) writeAllBut(ctx context.Context, later []rancherapi.Wave) error {
	a.later = sets.New[string]()
	for _, wave := range later {
		a.later.Insert(wave.Objects...)
	}
	// Each stage rests on what the one before stored, such as a credential's ID.
	for _, stage := range []func(context.Context) error{a.drivers, a.credentials, a.snapshots, a.configs, a.clusters} {
		if err := stage(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (a *applier) replan() (err error) {
	if a.fresh, err = rancherapi.Replan(a.live, a.approved); err == nil {
		a.ledger.Remaining(a.fresh.Steps)
	}
	return err
}

func (a *applier) aftermath() (after apply.Aftermath) {
	created, updated := a.ledger.Begun(rancherapi.ActionCreate), a.ledger.Begun(rancherapi.ActionUpdate)
	for _, config := range a.fresh.Desired.MachineConfigs {
		if name := configName(config); slices.Contains(created, name) && !slices.ContainsFunc(a.live.Clusters, func(c rancherapi.Cluster) bool {
			return slices.ContainsFunc(configsOf(c), func(used rancherapi.MachineConfig) bool { return configName(used) == name })
		}) {
			after.LeftBehind = append(after.LeftBehind, name+", if no cluster uses it yet: from 2.9.2 Rancher deletes such a config after an hour or more")
		}
	}
	for _, c := range a.approved.Changes {
		if c.Impact == rancherapi.ReplacesMachines && slices.Contains(updated, c.Object) {
			after.LeftBehind = append(after.LeftBehind, "the replacement of machines that a write to "+c.Object+" sets off, which Rancher carries on")
		}
	}
	after.LeftBehind = slices.Compact(after.LeftBehind)
	for _, object := range a.ledger.Begun(rancherapi.ActionDelete) {
		after.LeftBehind = append(after.LeftBehind, "the deletion of "+object+", which Rancher carries on and nothing can stop")
	}
	if a.stalled {
		after.Resume = resumeRollout
	}
	var undo []string
	if len(updated) > 0 {
		undo = append(undo, "plan and apply the earlier declaration, which may restart or replace machines again")
	}
	if len(created) > 0 {
		undo = append(undo, "delete what was created")
	}
	after.Undo = strings.Join(undo, "; ")
	return after
}

// carryOut writes a target of the fresh plan.
func (a *applier) carryOut(target rancherapi.Target, do func() error) error {
	i := slices.IndexFunc(a.fresh.Steps, func(s daytwo.Step) bool { return s.Action == target.Action && s.Object == target.Object })
	return a.write(a.fresh.Steps[i], do)
}

// stage writes those of the desired objects that have a step, then verifies them.
func stage[T any](a *applier, desired []T, name func(T) string, write func(T, rancherapi.Target) error) error {
	targets, written := map[string]rancherapi.Target{}, map[string]bool{}
	for _, target := range a.fresh.Targets {
		if written := target.Action == rancherapi.ActionCreate || target.Action == rancherapi.ActionUpdate; written && !a.later.Has(target.Object) {
			targets[target.Object] = target
		}
	}
	for _, object := range desired {
		if target, planned := targets[name(object)]; planned {
			if err := write(object, target); err != nil {
				return err
			}
			written[target.Object] = true
		}
	}
	if len(written) == 0 {
		return nil
	}
	err := a.replan()
	if left := slices.DeleteFunc(slices.Clone(a.fresh.Changes), func(c rancherapi.Change) bool { return !written[c.Object] }); len(left) > 0 {
		return &NotStoredError{Changes: left}
	}
	return err
}

// take removes an object from a list and returns it, or the zero value.
func take[T any](list *[]T, matches func(T) bool) (taken T) {
	if i := slices.IndexFunc(*list, matches); i >= 0 {
		taken = (*list)[i]
		*list = slices.Delete(*list, i, i+1)
	}
	return taken
}

func (a *applier) drivers(ctx context.Context) error {
	for _, target := range a.fresh.Targets {
		if target.Action != rancherapi.ActionActivateDriver {
			continue
		}
		if err := a.carryOut(target, func() error {
			return a.do(ctx, http.MethodPost, "/v3/nodedrivers/"+url.PathEscape(target.Driver)+"?action=activate", nil, nil)
		}); err != nil {
			return err
		}
		kind := target.Driver + "Config"
		if err := a.poll(ctx, waiting, target.Object, func(ctx context.Context) ([]string, error) {
			err := a.get(ctx, machineConfigs(kind).collection(rancherapi.DefaultNamespace)+"?limit=1", nil)
			if rancherSaid(err, http.StatusNotFound) {
				return []string{"Rancher to download the driver"}, nil
			}
			return nil, optional(err)
		}); err != nil {
			return err
		}
		a.live.InactiveKinds = slices.DeleteFunc(a.live.InactiveKinds, func(k string) bool { return strings.EqualFold(k, kind) })
	}
	return nil
}

func (a *applier) credentials(ctx context.Context) error {
	name := func(c rancherapi.CloudCredential) string { return daytwo.ObjectName("CloudCredential", "", c.Name) }
	return stage(a, a.fresh.Desired.Credentials, name, func(c rancherapi.CloudCredential, target rancherapi.Target) error {
		live := take(&a.live.Credentials, func(live rancherapi.CloudCredential) bool { return live.ID == c.ID })
		err := a.carryOut(target, func() (err error) {
			c, err = a.writeCredential(ctx, live, c)
			return err
		})
		if a.live.Credentials = append(a.live.Credentials, c); err != nil || target.Action == rancherapi.ActionUpdate {
			return err
		}
		// Until a standard user's rights arrive, the webhook refuses a cluster that uses
		// the credential, and another run would not find it.
		if err := a.awaitReadable(ctx, target.Object, credentialPath(c.ID)); err != nil {
			return err
		}
		return a.keepOne(ctx, target.Object, c)
	})
}

func (a *applier) configs(ctx context.Context) error {
	return stage(a, a.fresh.Desired.MachineConfigs, configName, func(m rancherapi.MachineConfig, target rancherapi.Target) error {
		live := take(&a.live.MachineConfigs, func(m rancherapi.MachineConfig) bool { return configName(m) == target.Object })
		a.noteReplacing(target, &m.ObjectMeta, live, m)
		stored, err := store(ctx, a, target, machineConfigs(m.Kind), keyOf(m.ObjectMeta), live, m)
		if rancherSaid(err, http.StatusNotFound) && !isNotFound(err) {
			return fmt.Errorf("%w; have an administrator activate the node driver", err)
		}
		a.live.MachineConfigs = append(a.live.MachineConfigs, stored)
		return err
	})
}

func (a *applier) clusters(ctx context.Context) error {
	return stage(a, a.fresh.Desired.Clusters, objectName, func(c rancherapi.Cluster, target rancherapi.Target) error {
		live := take(&a.live.Clusters, func(c rancherapi.Cluster) bool { return objectName(c) == target.Object })
		a.noteReplacing(target, &c.ObjectMeta, live, c)
		noteRestarting(live, &c)
		stored, err := store(ctx, a, target, clusters, c.Key(), live, c)
		if a.live.Clusters = append(a.live.Clusters, stored); err == nil && target.Action == rancherapi.ActionCreate {
			_, err = a.identified(ctx, stored)
		}
		return err
	})
}

// store creates or updates an object, and returns it as stored once the user may read it.
func store[T any](ctx context.Context, a *applier, target rancherapi.Target, r resource, key types.NamespacedName, live, desired T) (
	stored T, err error,
) {
	err = a.carryOut(target, func() (err error) {
		if target.Action == rancherapi.ActionUpdate {
			stored, err = update(ctx, a.Client, r, key, live, desired)
		} else {
			stored, err = create(ctx, a.Client, r, key, desired)
		}
		return err
	})
	if err == nil && target.Action == rancherapi.ActionCreate {
		err = a.awaitReadable(ctx, target.Object, r.path(key))
	}
	return stored, err
}
