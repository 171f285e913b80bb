package patcher

import (
	"context"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/kube"
)

// write is one request, locked to a resourceVersion.
type write struct {
	step    daytwo.Step
	version string
	// do reports whether its reply proves that nothing is left to do for the step.
	do func(context.Context) (settled bool, err error)
}

// writes turns a plan into at most one write for each object.
func (p Patcher) writes(snapshot nodeprops.Snapshot, plan nodeprops.SyncPlan) []write {
	steps := map[string]daytwo.Step{}
	for _, step := range plan.Steps {
		if earlier, ok := steps[step.Object]; ok {
			step.Description = earlier.Description + "; " + step.Description
		}
		steps[step.Object] = step
	}
	observed := make(map[string]*corev1.Node, len(snapshot.Nodes))
	for i := range snapshot.Nodes {
		observed[snapshot.Nodes[i].Name] = &snapshot.Nodes[i]
	}
	var restorations, others []write
	restoring := map[string]bool{}
	for _, planned := range plan.Nodes {
		node := observed[planned.Name]
		w := write{steps[daytwo.ObjectName("Node", "", node.Name)], node.ResourceVersion, func(ctx context.Context) (bool, error) {
			asPlanned, err := p.patchNode(ctx, node, planned)
			return asPlanned && !planned.Restores, err // a restoration is yet to be recorded
		}}
		if restoring[node.Name] = planned.Restores; planned.Restores {
			restorations = append(restorations, w)
		} else {
			others = append(others, w)
		}
	}
	// A record of the new Node, stored before that is restored, would turn the
	// verdict to unknown if the run ended there. So it waits for the next round.
	records := slices.DeleteFunc(slices.Clone(plan.Records), func(r nodeprops.Record) bool { return restoring[r.Node] })
	return slices.Concat(restorations, p.offNodeWrites(snapshot, records, plan.Remediate, steps), others)
}

func (p Patcher) offNodeWrites(snapshot nodeprops.Snapshot, records []nodeprops.Record, remediate []string,
	steps map[string]daytwo.Step,
) []write {
	var writes []write
	annotate := func(id, name, value string) {
		i := slices.IndexFunc(snapshot.Machines, func(m nodeprops.Machine) bool { return m.Namespace+"/"+m.Name == id })
		version := snapshot.Machines[i].ResourceVersion
		writes = append(writes, write{steps["Machine/"+id], version, func(ctx context.Context) (bool, error) {
			return false, p.annotateMachine(ctx, id, version, name, value)
		}})
	}
	data := map[string]string{}
	for _, record := range records {
		if record.Machine == "" {
			data[record.Node] = record.Value
		} else {
			annotate(record.Machine, nodeprops.RecordAnnotation, record.Value)
		}
	}
	for _, machine := range remediate {
		annotate(machine, kube.RemediateAnnotation, "")
	}
	if stored := snapshot.Records; len(data) > 0 {
		step := steps[daytwo.ObjectName("ConfigMap", stored.Namespace, stored.Name)]
		writes = append(writes, write{step, stored.ResourceVersion, func(ctx context.Context) (bool, error) {
			return false, p.storeRecords(ctx, stored, data)
		}})
	}
	return writes
}
