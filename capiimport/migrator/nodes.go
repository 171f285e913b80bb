package migrator

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/codec"
)

// editNodes patches each Node under its resourceVersion, since a patch replaces
// all of its taints. A Node that has gone is passed over.
func (m Migrator) editNodes(ctx context.Context, action daytwo.Action, nodes []capiimport.OldNode, edit nodeEdit) error {
	var limit apply.Limit
	return m.eachNode(ctx, action, nodes, func(ctx context.Context, node capiimport.OldNode) error {
		for {
			if err := m.editNode(ctx, node, edit); !apierrors.IsConflict(err) {
				return err
			}
			if err := limit.Conflict(nodeStep(action, node), ""); err != nil {
				return err
			}
		}
	})
}

// eachNode makes a write that can be repeated, and rides out the errors that pass.
func (m Migrator) eachNode(ctx context.Context, action daytwo.Action, nodes []capiimport.OldNode,
	write func(context.Context, capiimport.OldNode) error,
) error {
	for _, node := range nodes {
		if err := m.waiter().Wait(ctx, nodeStep(action, node), func(ctx context.Context) ([]string, error) {
			return nil, client.IgnoreNotFound(write(ctx, node))
		}); err != nil {
			return fmt.Errorf("node %s: %w", node.Name, err)
		}
	}
	return nil
}

func nodeStep(action daytwo.Action, node capiimport.OldNode) daytwo.Step {
	return daytwo.Step{Action: action, Object: daytwo.ObjectName("Node", "", node.Name)}
}

type nodeEdit func(*corev1.Node, capiimport.OldNode) error

func (m Migrator) editNode(ctx context.Context, old capiimport.OldNode, edit nodeEdit) error {
	node, err := m.Client.CoreV1().Nodes().Get(ctx, old.Name, metav1.GetOptions{})
	if err != nil || node.UID != old.UID {
		return err
	}
	before := node.DeepCopy()
	if err := edit(node, old); err != nil || equality.Semantic.DeepEqual(before, node) {
		return err
	}
	patch := client.MergeFromWithOptions(before, client.MergeFromWithOptimisticLock{})
	data, err := patch.Data(node)
	if err == nil {
		_, err = m.Client.CoreV1().Nodes().Patch(ctx, old.Name, patch.Type(), data, metav1.PatchOptions{})
	}
	return err
}

func isOurs(taint corev1.Taint) bool { return taint.Key == capiimport.MigrationTaint }

// amend changes the Node's record, and makes one if there is none.
func amend(node *corev1.Node, old capiimport.OldNode, change func(*record.Migration)) error {
	recorded, err := record.Read[record.Migration](node.Annotations, record.MigrationKey)
	if err != nil {
		return err
	}
	recorded = cmp.Or(recorded, &record.Migration{Pool: old.Pool, Cordoned: node.Spec.Unschedulable})
	change(recorded)
	metav1.SetMetaDataAnnotation(&node.ObjectMeta, record.MigrationKey, codec.Encode(*recorded))
	return nil
}

func taint(node *corev1.Node, old capiimport.OldNode) error {
	if !slices.ContainsFunc(node.Spec.Taints, isOurs) { // AKS has set it already
		node.Spec.Taints = append(node.Spec.Taints,
			corev1.Taint{Key: capiimport.MigrationTaint, Value: "true", Effect: corev1.TaintEffectNoSchedule})
	}
	return amend(node, old, func(*record.Migration) {})
}

func cordon(node *corev1.Node, _ capiimport.OldNode) error {
	node.Spec.Unschedulable = true
	return nil
}

func excludedByUs(node corev1.Node) bool {
	recorded, _ := record.Read[record.Migration](node.Annotations, record.MigrationKey) // the plan reports it
	return recorded != nil && recorded.Excluded
}

func exclude(node *corev1.Node, old capiimport.OldNode) error {
	if record.Excludes(node.Labels) {
		return nil
	}
	label := node.Labels[corev1.LabelNodeExcludeBalancers]
	metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, "true")
	return amend(node, old, func(recorded *record.Migration) { recorded.Excluded, recorded.Label = true, label })
}

func uncordon(node *corev1.Node, _ capiimport.OldNode) error {
	before, err := record.Read[record.Migration](node.Annotations, record.MigrationKey)
	if before != nil {
		node.Spec.Unschedulable = node.Spec.Unschedulable && before.Cordoned
		if before.Label != "" {
			metav1.SetMetaDataLabel(&node.ObjectMeta, corev1.LabelNodeExcludeBalancers, before.Label)
		} else if before.Excluded {
			delete(node.Labels, corev1.LabelNodeExcludeBalancers)
		}
	}
	node.Spec.Taints = slices.DeleteFunc(node.Spec.Taints, isOurs)
	delete(node.Annotations, record.MigrationKey)
	return err
}

func (m Migrator) deleteNode(ctx context.Context, node capiimport.OldNode) error {
	err := m.Client.CoreV1().Nodes().Delete(ctx, node.Name, *metav1.NewPreconditionDeleteOptions(string(node.UID)))
	if apierrors.IsConflict(err) { // another machine has taken the name
		return nil
	}
	return err
}
