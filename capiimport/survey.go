package capiimport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/readiness"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

// survey sorts a cluster into what goes and what stays.
type survey struct {
	MigrationSnapshot
	old          []OldNode
	others       []*corev1.Node
	podsOn       map[string][]*corev1.Pod // by Node name, without finished pods
	evicted      []*corev1.Pod            // on old Nodes, and still to be evicted
	findings     []daytwo.Finding
	coverage     finding.Coverage
	stranded     []*corev1.Pod   // on old Nodes, and would come back if evicted
	pods         []*corev1.Pod   // without finished ones
	isOld        map[string]bool // by Node name
	excludedByUs map[string]bool // from load balancers, by Node name
	workloads    tallies
	recorded     map[string]bool // by pool name
	// readyBefore is the most Ready pods that the record gives each workload.
	readyBefore map[string]int
	// unwatched says that pods may have been evicted whose workloads it lacks.
	unwatched bool
}

func newSurvey(s MigrationSnapshot, abort bool) *survey {
	v := &survey{
		MigrationSnapshot: s, podsOn: map[string][]*corev1.Pod{}, isOld: map[string]bool{}, excludedByUs: map[string]bool{},
		recorded: map[string]bool{}, readyBefore: map[string]int{},
	}
	v.readRecord()
	for _, pod := range sorted(s.Pods, func(p *corev1.Pod) string { return p.Namespace + "/" + p.Name }) {
		if pod.Status.Phase != corev1.PodSucceeded && pod.Status.Phase != corev1.PodFailed {
			v.pods, v.podsOn[pod.Spec.NodeName] = append(v.pods, pod), append(v.podsOn[pod.Spec.NodeName], pod)
		}
	}
	balanced, listedIn := s.balanced(), map[string]int{}
	for i, pool := range slices.Backward(s.Pools) {
		for _, id := range pool.ProviderIDs {
			listedIn[id] = i
		}
	}
	for _, node := range sorted(s.Nodes, func(n *corev1.Node) string { return n.Name }) {
		recorded, err := record.Read[record.Migration](node.Annotations, record.MigrationKey)
		i, listed := listedIn[node.Spec.ProviderID]
		if !listed {
			i = slices.IndexFunc(s.Pools, func(p Pool) bool { return p.selects(node) })
		}
		inCloud := i >= 0 && !s.Pools[i].Gone
		tainted := slices.ContainsFunc(node.Spec.Taints, func(t corev1.Taint) bool { return t.Key == MigrationTaint })
		if i < 0 && recorded != nil && tainted { // its machine has been removed; a kubelet can forge the record, but not add the taint
			i = slices.IndexFunc(s.Pools, func(p Pool) bool { return p.Name == recorded.Pool })
		}
		if i < 0 {
			v.others = append(v.others, node)
			continue
		}
		if err != nil {
			f := unreadableRecord(daytwo.ObjectName("Node", "", node.Name), err)
			f.Fix += "\nOr remove it, after which an abort leaves the Node's cordon and labels as they are: " + kubectl("annotate", f.Object, record.MigrationKey+"-")
			v.findings = append(v.findings, f)
		}
		if v.isOld[node.Name] = true; recorded != nil {
			v.excludedByUs[node.Name] = recorded.Excluded
		}
		old := OldNode{
			Name: node.Name, UID: node.UID, Pool: s.Pools[i].Name, ProviderID: node.Spec.ProviderID,
			Dead: !inCloud || !readiness.NodeReady(node), Needs: []daytwo.Action{}, Pods: []types.UID{},
		}
		if !abort {
			v.sortPods(&old)
		}
		for _, need := range []struct {
			action daytwo.Action
			due    bool
		}{
			{ActionTaint, !abort && (!tainted || recorded == nil)},
			{ActionCordon, !abort && !node.Spec.Unschedulable},
			{ActionDrain, len(old.Pods) > 0},
			{ActionExclude, !abort && inCloud && balanced && !record.Excludes(node.Labels)},
			{ActionRemove, !abort && inCloud},
			{ActionDeleteNodes, !abort},
			{ActionUncordon, abort && (tainted || recorded != nil)},
		} {
			if need.due {
				old.Needs = append(old.Needs, need.action)
			}
		}
		v.old = append(v.old, old)
	}
	for _, pool := range s.Pools {
		if pool.Gone && !v.recorded[pool.Name] && !slices.ContainsFunc(v.old, func(n OldNode) bool { return n.Pool == pool.Name }) {
			v.findings = append(v.findings, finding.Warning(CodeNotFound, pool.object(),
				"The cloud has no pool "+pool.Name+" in this cluster.", "If its migration has finished, all is well. Otherwise check the name given to --pool."))
		}
	}
	v.workloads = v.tallyWorkloads()
	return v
}

func (v *survey) sortPods(node *OldNode) {
	for _, pod := range v.podsOn[node.Name] {
		switch {
		case staysWithNode(pod):
		case pod.DeletionTimestamp != nil:
			if !node.Dead {
				node.Pods = append(node.Pods, pod.UID)
			}
		case toleratesDrain(pod):
			v.stranded = append(v.stranded, pod)
		default:
			node.Pods, v.evicted = append(node.Pods, pod.UID), append(v.evicted, pod)
		}
	}
}

// checkPools makes sure that every machine can be drained. It is also what
// notices a kubeconfig for another cluster, in which every pool looks empty.
func (v *survey) checkPools() []daytwo.Finding {
	var findings []daytwo.Finding
	v.coverage.Check("a Node for every machine")
	for _, pool := range v.Pools {
		findings = append(findings, pool.Findings...)
		v.coverage.Include(daytwo.Plan{Checked: pool.Checked, Unchecked: pool.Unchecked})
		missing, registered := sets.New(pool.ProviderIDs...), 0
		for _, node := range v.old {
			if node.Pool == pool.Name && slices.Contains(node.Needs, ActionRemove) {
				missing.Delete(node.ProviderID)
				// A Node can outlive its machine, and would then be counted for another.
				if !node.Dead {
					registered++
				}
			}
		}
		// A kubelet sets its own labels, so it can claim to be in a pool whose machines are only counted.
		if pool.Size > 0 && registered > pool.Size {
			findings = append(findings, finding.Risk(CodeMachineWithoutNode, pool.object(),
				fmt.Sprintf("The pool %s has %d machines, but %d Ready Nodes carry its labels. A Node that is not the pool's would be drained and deleted too.",
					pool.Name, pool.Size, registered),
				"If the pool has just shrunk, wait a minute. Otherwise find the Node with the wrong labels: "+
					terminal.Command("kubectl", "get", "nodes", "-o", "wide", "-l", labels.Set(pool.NodeLabels).String())))
		}
		message := fmt.Sprintf("The pool %s has %d machines but %d Ready Nodes.", pool.Name, pool.Size, registered)
		if len(missing) > 0 {
			message = "These machines of the pool " + pool.Name + " have no Node: " + strings.Join(sets.List(missing), ", ") + "."
		} else if registered >= pool.Size {
			continue
		}
		findings = append(findings, finding.Risk(CodeMachineWithoutNode, pool.object(), message+" A machine without a Node cannot be drained.",
			"Check that --context names this cluster, and wait for the machines to join: kubectl get nodes -o wide\nOr accept that they are removed without a drain."))
	}
	return findings
}

func (v *survey) machinesLeft() bool {
	return slices.ContainsFunc(v.old, func(n OldNode) bool { return slices.Contains(n.Needs, ActionRemove) })
}

// unread reports a list without which a check that could block is not made.
func (v *survey) unread(check, list string) daytwo.Finding {
	v.coverage.Skip(check, v.Unread[list])
	return finding.Risk(CodeInputUnknown, list, "The cluster's "+list+" could not be listed ("+v.Unread[list]+"). Without them, the migration may break a workload unnoticed.",
		"Grant the right to list "+list+" in all namespaces.\nOr accept that what the plan lists under \"Not checked\" is not checked.")
}

// sorted returns pointers to the items, in the order of their keys.
func sorted[T any](items []T, key func(*T) string) []*T {
	type keyed struct {
		key  string
		item *T
	}
	all, pointers := make([]keyed, len(items)), make([]*T, len(items))
	for i := range items {
		all[i] = keyed{key(&items[i]), &items[i]}
	}
	slices.SortFunc(all, func(a, b keyed) int { return cmp.Compare(a.key, b.key) })
	for i := range all {
		pointers[i] = all[i].item
	}
	return pointers
}
