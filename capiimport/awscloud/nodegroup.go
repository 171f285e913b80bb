package awscloud

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/eks/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
)

func migrationTaint() []types.Taint {
	return []types.Taint{{Key: new(capiimport.MigrationTaint), Value: new("true"), Effect: types.TaintEffectNoSchedule}}
}

func isTainted(group *capa.NodeGroup) bool {
	return slices.ContainsFunc(group.Taints, func(t capa.Taint) bool { return t.Key == capiimport.MigrationTaint })
}

// capNodeGroup sends no desired size, since EKS's may be out of date.
func (p Pools) capNodeGroup(ctx context.Context, step daytwo.Step, pool capa.OldPool) error {
	request := &eks.UpdateNodegroupConfigInput{}
	if pool.NodeGroup.Size.Max > pool.Cap {
		request.ScalingConfig = &types.NodegroupScalingConfig{MaxSize: &pool.Cap}
	}
	if !isTainted(pool.NodeGroup) {
		request.Taints = &types.UpdateTaintsPayload{AddOrUpdateTaints: migrationTaint()}
	}
	return p.update(ctx, step, pool.Name, request)
}

func (p Pools) restoreNodeGroup(ctx context.Context, step daytwo.Step, pool capa.OldPool) error {
	// An update that adds nodes cannot finish while launches are suspended.
	if err := p.resume(ctx, pool); err != nil {
		return err
	}
	request := &eks.UpdateNodegroupConfigInput{}
	if size := pool.Restored; size != pool.NodeGroup.Size {
		request.ScalingConfig = &types.NodegroupScalingConfig{
			MinSize: &size.Min, MaxSize: &size.Max, DesiredSize: raised(pool, pool.NodeGroup.Size),
		}
	}
	if isTainted(pool.NodeGroup) {
		request.Taints = &types.UpdateTaintsPayload{RemoveTaints: migrationTaint()}
	}
	if request.ScalingConfig == nil && request.Taints == nil {
		return nil
	}
	return p.update(ctx, step, pool.Name, request)
}

func (p Pools) update(ctx context.Context, step daytwo.Step, name string, request *eks.UpdateNodegroupConfigInput) error {
	request.ClusterName, request.NodegroupName = &p.cluster, &name
	started, err := p.eks.UpdateNodegroupConfig(ctx, request)
	if err != nil {
		return err
	}
	update := value(started.Update)
	return p.cloud.waiter().Wait(ctx, step, func(ctx context.Context) ([]string, error) {
		if update.Status != types.UpdateStatusSuccessful {
			out, err := p.eks.DescribeUpdate(ctx, &eks.DescribeUpdateInput{Name: &p.cluster, NodegroupName: &name, UpdateId: update.Id})
			if err != nil {
				return nil, err
			}
			update = value(out.Update)
		}
		switch update.Status {
		case types.UpdateStatusSuccessful:
			return nil, nil
		case types.UpdateStatusFailed, types.UpdateStatusCancelled:
			causes := convert(update.Errors, func(e types.ErrorDetail) string { return value(e.ErrorMessage) })
			return nil, fmt.Errorf("EKS's update of the node group ended as %s: %s", update.Status, strings.Join(causes, "; "))
		}
		return []string{"EKS to finish updating the node group"}, nil
	})
}

func (p Pools) deleteNodeGroup(ctx context.Context, step daytwo.Step, pool capa.OldPool) error {
	if pool.NodeGroup.Status != string(types.NodegroupStatusDeleting) {
		_, err := p.eks.DeleteNodegroup(ctx, &eks.DeleteNodegroupInput{ClusterName: &p.cluster, NodegroupName: &pool.Name})
		if err != nil && !hasCode(err, "ResourceNotFoundException") {
			return err
		}
	}
	return p.cloud.waiter().Wait(ctx, step, func(ctx context.Context) ([]string, error) {
		out, err := p.eks.DescribeNodegroup(ctx, &eks.DescribeNodegroupInput{ClusterName: &p.cluster, NodegroupName: &pool.Name})
		switch {
		case hasCode(err, "ResourceNotFoundException"):
			return nil, nil
		case err != nil:
			return nil, err
		case value(out.Nodegroup).Status == types.NodegroupStatusDeleteFailed:
			causes := convert(value(out.Nodegroup.Health).Issues, func(i types.Issue) string { return value(i.Message) })
			return nil, fmt.Errorf("EKS could not delete the node group: %s", strings.Join(causes, "; "))
		}
		return []string{"EKS to delete the node group"}, nil
	})
}
