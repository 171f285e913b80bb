package awscloud

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/autoscaling"
	"github.com/aws/aws-sdk-go-v2/service/eks"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/internal/poolchange"
	"github.com/daytwo/daytwo/internal/apply"
)

// Pools is the AWS side of a migration, for package migrator. A pool's name is
// that of a managed node group or of a self-managed Auto Scaling group.
type Pools struct {
	cloud   Cloud
	cluster string
	services
}

// Format keeps the credentials out of logs.
func (p Pools) Format(out fmt.State, _ rune) { fmt.Fprint(out, "the pools of ", p.cluster) }

// Pools returns the pools of the EKS cluster of that name.
func (c Cloud) Pools(cluster string) Pools { return Pools{c, cluster, c.services()} }

// Observe describes the pools that are migrated together, in the order given.
func (p Pools) Observe(ctx context.Context, names ...string) ([]capiimport.Pool, error) {
	o, err := p.read(ctx, names...)
	if err != nil {
		return nil, service.Own(err)
	}
	// Deleting a node group can cut off other instances that share its role.
	if slices.ContainsFunc(o.NodeGroups, func(g capa.NodeGroup) bool { return slices.Contains(names, g.Name) }) {
		err := o.readInstances(ctx)
		if service.Passes(err) || err != nil && ctx.Err() != nil {
			return nil, service.Own(fmt.Errorf("reading the instances of the EKS cluster %s: %w", p.cluster, err))
		}
		o.note(capa.PartInstances, err)
	}
	pools, err := capa.DescribePools(o.Snapshot, names...)
	if slices.ContainsFunc(pools, func(old capa.OldPool) bool { return daytwo.Plan{Findings: old.Findings}.Has(capa.CodeSharedNodeRole) }) {
		if err := o.readAccess(ctx); service.Passes(err) { // after a refusal the risk stays
			return nil, service.Own(fmt.Errorf("reading the access entries of the EKS cluster %s: %w", p.cluster, err))
		}
		pools, err = capa.DescribePools(o.Snapshot, names...)
	}
	return convert(pools, func(old capa.OldPool) capiimport.Pool {
		old.Cluster = p.cluster + " in " + p.cloud.Config.Region
		return old.Pool
	}), err
}

func (p Pools) read(ctx context.Context, names ...string) (*observer, error) {
	o := &observer{services: p.services, failures: map[capa.Part]error{}}
	o.Cluster.Name, o.Known = p.cluster, []capa.Part{capa.PartNodeGroups, capa.PartAutoScalingGroups}
	err := o.readNodeGroups(ctx)
	if err == nil {
		err = o.readAutoScalingGroups(ctx, names...)
	}
	if err != nil {
		return nil, fmt.Errorf("reading the pools of the EKS cluster %s: %w", p.cluster, err)
	}
	return o, nil
}

func (p Pools) pool(ctx context.Context, name string) (capa.OldPool, error) {
	o, err := p.read(ctx, name)
	if err != nil {
		return capa.OldPool{}, err
	}
	pools, err := capa.DescribePools(o.Snapshot, name)
	if err != nil {
		return capa.OldPool{}, err
	}
	return pools[0], nil
}

// await polls a pool until pending returns "".
func (p Pools) await(ctx context.Context, step daytwo.Step, name string, pending func(capa.OldPool) string) (pool capa.OldPool, _ error) {
	err := p.cloud.waiter().Wait(ctx, step, func(ctx context.Context) (_ []string, err error) {
		pool, err = p.pool(ctx, name)
		if err != nil {
			return nil, err
		}
		return distinct([]string{pending(pool)}), nil
	})
	return pool, err
}

// settled reads a pool, and waits out an update that an earlier run began, since
// EKS takes one at a time.
func (p Pools) settled(ctx context.Context, name string) (capa.OldPool, error) {
	updating := func(pool capa.OldPool) string {
		if pool.Busy {
			return "an update of the node group"
		}
		return ""
	}
	pool, err := p.pool(ctx, name)
	if err != nil || updating(pool) == "" {
		return pool, err
	}
	return p.await(ctx, daytwo.Step{Action: capiimport.ActionWait, Object: daytwo.ObjectName("NodeGroup", "", name)}, name, updating)
}

// Freeze records the pool's size in a tag, suspends its scaling processes, and caps it. A
// node group gets the migration's taint; a self-managed group gets the tag that
// tells the autoscaler of it.
func (p Pools) Freeze(ctx context.Context, name string) error {
	// Each step starts from a new reading, so the cap is that of a group that can
	// no longer grow.
	return p.converge(ctx, name, capiimport.ActionFreeze, func(pool capa.OldPool) []daytwo.Step { return pool.Freeze }, p.freeze)
}

// converge takes the first of the steps that are due, until a reading shows none.
func (p Pools) converge(ctx context.Context, name string, action daytwo.Action,
	due func(capa.OldPool) []daytwo.Step, take func(context.Context, daytwo.Step, capa.OldPool) error,
) (err error) {
	defer func() { err = service.Own(err) }()
	var (
		limit    apply.Limit
		guard    poolchange.Guard
		previous string
	)
	for {
		pool, err := p.settled(ctx, name)
		if err != nil || len(due(pool)) == 0 {
			return err
		}
		step, state := due(pool)[0], poolchange.State(pool.Pool, action)
		if err := guard.Check(pool.Pool, action); err != nil {
			return err
		}
		if step.Description+state == previous { // Auto Scaling's reads lag behind its writes
			previous, err = "", apply.Sleep(ctx, step, p.cloud.pollInterval(), "AWS to show the change")
		} else if err = limit.Write(step, state); err == nil {
			if previous, err = step.Description+state, take(ctx, step, pool); err != nil {
				err = fmt.Errorf("%s: %w", step.Description, err)
			}
		}
		if err != nil {
			return err
		}
	}
}

func (p Pools) freeze(ctx context.Context, step daytwo.Step, pool capa.OldPool) (err error) {
	switch managed := pool.NodeGroup != nil; {
	case step.Action == capa.ActionSuspend:
		request := &autoscaling.SuspendProcessesInput{AutoScalingGroupName: &pool.Group.Name, ScalingProcesses: pool.Processes}
		_, err = p.asg.SuspendProcesses(ctx, request)
	case step.Action == capa.ActionRecord && managed:
		_, err = p.eks.TagResource(ctx, &eks.TagResourceInput{ResourceArn: &pool.NodeGroup.ARN, Tags: pool.Tags})
	case step.Action == capa.ActionRecord:
		_, err = p.asg.CreateOrUpdateTags(ctx, &autoscaling.CreateOrUpdateTagsInput{Tags: recordTags(pool)})
	case managed:
		err = p.capNodeGroup(ctx, step, pool)
	default:
		err = p.resize(ctx, pool.Name, nil, &pool.Cap, nil)
	}
	return err
}

// Remove deletes a node group, or empties a self-managed group, which is left
// for whatever created it to delete. It touches no machine that is not drained.
func (p Pools) Remove(ctx context.Context, name string, drained []string) (err error) {
	defer func() { err = service.Own(err) }()
	pool, err := p.settled(ctx, name)
	if err != nil || len(pool.Remove) == 0 {
		return err
	}
	step := pool.Remove[0]
	if pool.NodeGroup == nil {
		return p.emptyGroup(ctx, step, pool, drained)
	}
	if slices.ContainsFunc(pool.ProviderIDs, func(id string) bool { return !slices.Contains(drained, id) }) {
		return nil
	}
	return p.deleteNodeGroup(ctx, step, pool)
}

// Restore puts back what Freeze recorded, and removes the record last.
func (p Pools) Restore(ctx context.Context, name string) error {
	return p.converge(ctx, name, capiimport.ActionRestore, func(pool capa.OldPool) []daytwo.Step { return pool.Restore }, p.restore)
}

// restore removes the record only once a reading shows the rest undone, since
// nothing could be put back after that.
func (p Pools) restore(ctx context.Context, step daytwo.Step, pool capa.OldPool) (err error) {
	undone := poolchange.State(pool.Pool, capiimport.ActionRestore) == ""
	switch managed := pool.NodeGroup != nil; {
	case undone && managed:
		_, err = p.eks.UntagResource(ctx, &eks.UntagResourceInput{ResourceArn: &pool.NodeGroup.ARN, TagKeys: slices.Sorted(maps.Keys(pool.Tags))})
	case undone:
		pool.Tags = maps.Clone(pool.Tags)
		for key := range pool.Tags { // as they are stored
			pool.Tags[key] = pool.Group.Tags[key]
		}
		_, err = p.asg.DeleteTags(ctx, &autoscaling.DeleteTagsInput{Tags: recordTags(pool)})
	case managed:
		err = p.restoreNodeGroup(ctx, step, pool)
	default:
		err = p.restoreGroup(ctx, pool)
	}
	return err
}

func (p Pools) resume(ctx context.Context, pool capa.OldPool) error {
	if len(pool.Processes) == 0 { // an empty list would resume those that the owner suspended
		return nil
	}
	request := &autoscaling.ResumeProcessesInput{AutoScalingGroupName: &pool.Group.Name, ScalingProcesses: pool.Processes}
	_, err := p.asg.ResumeProcesses(ctx, request)
	return err
}
