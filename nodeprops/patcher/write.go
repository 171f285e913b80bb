package patcher

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/kube"
)

func nodeObject(name string) string  { return daytwo.ObjectName("Node", "", name) }
func machineObject(id string) string { return daytwo.ObjectName("Machine", "", id) }

func recordObject(r nodeprops.Record) string {
	if r.Machine != "" {
		return machineObject(r.Machine)
	}
	return daytwo.ObjectName("ConfigMap", nodeprops.RecordNamespace, nodeprops.RecordConfigMap)
}

func nodeAction(n *nodeprops.NodePlan) daytwo.Action {
	if n.Restores {
		return nodeprops.ActionRestore
	}
	return nodeprops.ActionUpdate
}

// cluster is a snapshot with its objects indexed.
type cluster struct {
	nodeprops.Snapshot
	nodes    map[string]*corev1.Node       // by nodeObject
	machines map[string]*nodeprops.Machine // by "namespace/name"
}

func index(s nodeprops.Snapshot) cluster {
	c := cluster{s, make(map[string]*corev1.Node, len(s.Nodes)), make(map[string]*nodeprops.Machine, len(s.Machines))}
	for i := range s.Nodes {
		c.nodes[nodeObject(s.Nodes[i].Name)] = &s.Nodes[i]
	}
	for i := range s.Machines {
		c.machines[s.Machines[i].Namespace+"/"+s.Machines[i].Name] = &s.Machines[i]
	}
	return c
}

func (c cluster) hasMachines(cluster string) bool {
	return slices.ContainsFunc(c.Machines, func(m nodeprops.Machine) bool { return m.Namespace+"/"+m.ClusterName == cluster })
}

// record returns what is stored in the record's place.
func (c cluster) record(r nodeprops.Record) string {
	if m := c.machines[r.Machine]; m != nil {
		return m.Annotations[nodeprops.RecordAnnotation]
	} else if r.Machine == "" && c.Records != nil {
		return c.Records.Data[r.Node]
	}
	return ""
}

// write is one request, locked to a resourceVersion.
type write struct {
	object, version string
	// of tells apart the writes of different records to the one ConfigMap.
	of string
	// do reports whether its reply proves that nothing is left to do on the object.
	do func(context.Context) (settled bool, err error)
}

// writes turns a plan into at most one write for each object, restorations first.
func (p Patcher) writes(live cluster, plan nodeprops.SyncPlan) []write {
	var restorations, others []write
	restoring := map[string]bool{}
	for i := range plan.Nodes {
		planned, object := &plan.Nodes[i], nodeObject(plan.Nodes[i].Name)
		node := live.nodes[object]
		w := write{object, node.ResourceVersion, "", func(ctx context.Context) (bool, error) {
			asPlanned, err := p.patchNode(ctx, node, planned)
			return asPlanned && !planned.Restores, err // a restoration is yet to be recorded
		}}
		if planned.Restores {
			restorations, restoring[node.Name] = append(restorations, w), true
		} else {
			others = append(others, w)
		}
	}
	return slices.Concat(restorations, p.offNodeWrites(live, plan, restoring), others)
}

// offNodeWrites holds back the record of a Node until a read shows it restored: a run that
// saw the record first would turn the verdict to unknown.
func (p Patcher) offNodeWrites(live cluster, plan nodeprops.SyncPlan, restoring map[string]bool) (writes []write) {
	annotate := func(id, name, value string) {
		machine := live.machines[id]
		writes = append(writes, write{machineObject(id), machine.ResourceVersion, "", func(ctx context.Context) (bool, error) {
			return p.annotateMachine(ctx, machine, name, value)
		}})
	}
	data, whole := map[string]*string{}, true
	for _, r := range plan.Records {
		switch {
		case restoring[r.Node]:
			whole = whole && r.Machine != ""
		case r.Value == "":
			data[r.Node] = nil
		case r.Machine == "":
			data[r.Node] = &r.Value
		default:
			annotate(r.Machine, nodeprops.RecordAnnotation, r.Value)
		}
	}
	for _, id := range plan.Remediate {
		annotate(id, kube.RemediateAnnotation, "")
	}
	if len(data) > 0 {
		of := fmt.Sprintf(" of the records of %.200s", strings.Join(slices.Sorted(maps.Keys(data)), ", "))
		writes = append(writes, write{recordObject(nodeprops.Record{}), live.Records.ResourceVersion, of, func(ctx context.Context) (bool, error) {
			stored, err := p.storeRecords(ctx, live.Records, data)
			return stored && whole, err
		}})
	}
	return writes
}
