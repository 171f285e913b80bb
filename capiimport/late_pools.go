package capiimport

import (
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

func isPoolKind(kind string) bool { return strings.HasSuffix(kind, "MachinePool") }

// planLatePools adopts, one after the other, the pools that a running Cluster lacks. A
// pool's MachinePool takes the Cluster's part: it is created paused, and holds the
// record. No provider acts on its own pool object until the MachinePool has claimed it.
func (s ManagementSnapshot) planLatePools(manifests manifestSet, imported Import, stages []Stage) (
	operations []ManagementOperation, findings []daytwo.Finding, err error,
) {
	name := manifests.cluster().Name
	members := s.members(name)
	for _, pool := range imported.Pools {
		owner, _ := s.find(coreGroup, "MachinePool", pool.Object)
		recorded, unreadable := record.Read[record.Adoption](owner.Annotations, record.AdoptionKey)
		managed := slices.ContainsFunc(members, func(o ManagementObject) bool { return strings.EqualFold(o.Pool, pool.Name) })
		switch {
		case unreadable != nil:
			findings = append(findings, unreadableRecord(s.name(owner), unreadable))
			continue
		case recorded == nil && managed, recorded != nil && recorded.Verified >= len(stages):
			continue
		case pool.Object == "":
			findings = append(findings, finding.Info(CodePoolNotManaged, daytwo.ObjectName("Pool", "", pool.Name),
				"The pool "+pool.Name+" is left out of the manifests, so Cluster API does not manage it. It keeps running.",
				"To add it, adopt again without its --leave-node-group or --leave-pool. If it is still left out, capiimport eks or capiimport aks says why."))
			continue
		}
		objects := slices.DeleteFunc(slices.Clone(manifests.objects), func(o input.Object) bool { return o.Name != pool.Object || !isPoolKind(o.Kind) })
		if len(objects) > 0 && objects[0].Kind != "MachinePool" { // it goes first, since it holds the record
			slices.Reverse(objects)
		}
		var progress record.Adoption
		_, isPaused := owner.Annotations[record.PausedKey]
		switch {
		case recorded == nil:
			for _, object := range objects {
				if live, exists := s.stored(object); exists {
					findings = append(findings, nameTaken(s.name(live)))
				}
			}
		case isPaused && recorded.Unpaused:
			findings = append(findings, paused(s.name(owner)))
		case !isPaused && !recorded.Unpaused:
			findings = append(findings, unpausedByHand(s.name(owner)))
		default:
			progress = *recorded
		}
		creations, conflicts := s.planCreation(name, objects, pool.Name)
		if len(creations) > 0 && recorded != nil && !isPaused {
			conflicts = append(conflicts, finding.Blocker(CodeLateObject, creations[0].Object,
				called(creations[0].Object)+" does not exist yet, and its MachinePool is not paused. The provider would act on it before adopt could check what that changes.",
				"Pause the MachinePool: "+kubectl("annotate", s.name(owner), record.PausedKey+"=true")))
		}
		operations, findings = append(operations, creations...), append(findings, conflicts...)
		if err := s.planStages(&operations, stages, progress, pool); err != nil {
			return nil, nil, err
		}
	}
	if cluster, _ := s.find(coreGroup, "Cluster", name); cluster.Paused && len(operations) > 0 {
		findings = append(findings, finding.Blocker(CodePaused, s.name(cluster),
			called(s.name(cluster))+" has spec.paused set, so the provider would not take up a new pool.",
			"Unpause the Cluster, or leave the pool out with --leave-node-group or --leave-pool."))
	}
	return operations, findings, nil
}
