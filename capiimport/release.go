package capiimport

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// ReleaseOptions names the Cluster to release.
type ReleaseOptions struct {
	Name string `json:"name"`
}

// ReleasePlan takes a Cluster out of Cluster API and leaves the cloud as it is.
type ReleasePlan struct {
	daytwo.Plan
	Namespace string `json:"namespace"`
	// Objects holds what is deleted, in order.
	Objects []ManagementObject `json:"objects"`
	Options ReleaseOptions     `json:"options"`
	// Operations is what the steps stand for.
	Operations []ManagementOperation `json:"operations,omitempty"`
	// Management is [ManagementSnapshot.UID].
	Management types.UID `json:"management,omitempty"`
	// Scope is the UID of the Cluster whose objects are released, also those that it
	// gains after planning. Without it only those listed are.
	Scope types.UID `json:"scope,omitempty"`
}

// String lays the plan out for people, with its scope.
func (p ReleasePlan) String() string {
	if p.Scope == "" {
		return p.Plan.String()
	}
	return fmt.Sprintf("Scope: the objects of %s (UID %s), also those that it gains before it is released.\n\n%s",
		daytwo.ObjectName("Cluster", p.Namespace, p.Options.Name), p.Scope, p.Plan)
}

// PlanRelease plans to un-adopt a Cluster, whether its adoption succeeded or not.
func PlanRelease(s ManagementSnapshot, o ReleaseOptions) (ReleasePlan, error) {
	if o.Name == "" {
		return ReleasePlan{}, input.Errorf("a release needs the Cluster's name")
	}
	plan := ReleasePlan{Namespace: s.Namespace, Objects: s.inReleaseOrder(s.members(o.Name)), Options: o, Management: s.UID}
	object := daytwo.ObjectName("Cluster", s.Namespace, o.Name)
	var findings []daytwo.Finding
	cluster, exists := s.find(coreGroup, "Cluster", o.Name)
	var checks finding.Coverage
	checks.Check("the Cluster's objects, by label, reference and owner", "the deletion guard")
	if s.guardsUnread() {
		checks.Skip("the deletion guard", s.NoGuards)
	}
	if plan.Scope = cluster.UID; exists {
		checks.Check("the kind of its control plane")
	}
	if !exists {
		findings = append(findings, finding.Warning(CodeNotFound, object,
			"The management cluster has no Cluster "+o.Name+" in the namespace "+s.Namespace+".",
			"If it has been released, all is well. Otherwise check the name: kubectl get clusters.cluster.x-k8s.io -A"))
	} else if !slices.ContainsFunc(cluster.References, isHostedControlPlane) {
		findings = append(findings, finding.Blocker(CodeNotReleasable, object,
			"The control plane of Cluster "+o.Name+" is neither EKS nor AKS. Deleting its objects would delete the Secrets with its certificate authorities.",
			"Move it to another management cluster instead, with clusterctl move."))
	}
	if exists && !cluster.Paused || slices.ContainsFunc(plan.Objects, isActive) {
		pause := harmless(ActionPause, object, fmt.Sprintf("pause the Cluster and its objects, %d in all", len(plan.Objects)))
		plan.Operations = append(plan.Operations, ManagementOperation{Step: pause})
	}
	guard := guardName(s.Namespace, o.Name)
	if _, guarded := s.Guards[guard]; guarded {
		plan.Operations = append(plan.Operations, guardOperation(ActionUnguard, guard, "remove the deletion guard"))
	}
	for i, member := range plan.Objects {
		plan.Objects[i].Spec = nil // a quick digest is no way to store a secret
		step := harmless(ActionRelease, s.name(member), "remove its finalizers and delete it; the cloud is left as it is")
		if member.Kind == "Machine" {
			step.Description, step.Disruption = "delete it; its instance keeps running, but cannot be adopted again", daytwo.Irreversible
		}
		target := ManagementObject{TypeMeta: member.TypeMeta, Name: member.Name, UID: member.UID}
		plan.Operations = append(plan.Operations, ManagementOperation{Step: step, Target: target})
		if member.Deleting && isActive(member) {
			findings = append(findings, finding.Warning(CodeDeleting, s.name(member),
				called(s.name(member))+" is already being deleted, and the provider may be deleting what it stands for in the cloud.",
				"Stop that at once, and then check what the cloud has lost: "+s.releaseCommand(o.Name)))
		}
	}
	plan.Plan = checks.Plan(findings, stepsOfOperations(plan.Operations), nil)
	return plan, nil
}

// isActive reports whether the object's controller may still act on the cloud.
func isActive(o ManagementObject) bool { return !record.Held(o.APIVersion, o.Annotations) }

func isHostedControlPlane(reference string) bool {
	kind, _, _ := strings.Cut(reference, "/")
	return slices.Contains([]string{"AWSManagedControlPlane", "AzureManagedControlPlane", "AzureASOManagedControlPlane"}, kind)
}

// members finds a Cluster's objects. It has to find all that the garbage
// collector would, since those would be deleted with their finalizers on.
func (s ManagementSnapshot) members(cluster string) []ManagementObject {
	foreign, foreignReferences := map[types.UID]bool{}, map[string]bool{}
	for _, o := range s.Objects {
		if foreign[o.UID] = o.Cluster != "" && o.Cluster != cluster; foreign[o.UID] {
			for _, reference := range o.References {
				foreignReferences[reference] = true
			}
		}
	}
	var members []ManagementObject
	ours, referenced := map[types.UID]bool{}, map[string]bool{}
	for found := true; found; {
		found = false
		for _, o := range s.Objects {
			reference := o.Kind + "/" + o.Name
			owned := slices.ContainsFunc(o.Owners, func(owner types.UID) bool { return ours[owner] })
			shared := slices.ContainsFunc(o.Owners, func(owner types.UID) bool { return foreign[owner] && !ours[owner] })
			named := o.Cluster == cluster || referenced[reference] && !foreign[o.UID] && !foreignReferences[reference]
			if ours[o.UID] || shared || !owned && !named {
				continue
			}
			members, ours[o.UID], found = append(members, o), true, true
			for _, reference := range o.References {
				referenced[reference] = true
			}
		}
	}
	return members
}

// inReleaseOrder puts first what acts on the cloud, and the owned before their
// owners. What is left after any step still leads to all the rest.
func (s ManagementSnapshot) inReleaseOrder(members []ManagementObject) []ManagementObject {
	depth := map[types.UID]int{}
	for range members {
		for _, o := range members {
			for _, owner := range o.Owners {
				depth[o.UID] = max(depth[o.UID], min(depth[owner]+1, len(members)))
			}
		}
	}
	tier := func(o ManagementObject) int {
		switch {
		case !strings.HasSuffix(o.group(), coreGroup):
			return 0 // Azure Service Operator's
		case o.group() != coreGroup:
			return 1 // a provider's
		case !o.isCluster():
			return 2
		}
		return 3
	}
	return slices.SortedFunc(slices.Values(members), func(a, b ManagementObject) int {
		return cmp.Or(cmp.Compare(tier(a), tier(b)), cmp.Compare(depth[b.UID], depth[a.UID]),
			cmp.Compare(s.name(a), s.name(b)), cmp.Compare(a.APIVersion, b.APIVersion))
	})
}
