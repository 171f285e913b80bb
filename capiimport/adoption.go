package capiimport

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/fingerprint"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/terminal"
)

// AdoptionOptions says how far an adoption goes.
type AdoptionOptions struct {
	// Guard insists on the [DeletionGuard]. An adoption installs it anyway, unless
	// Allow accepts [CodeUnguarded].
	Guard bool `json:"guard,omitempty"`
	// Until names the last stage to go through. The default is all of them.
	Until string             `json:"until,omitempty"`
	Allow []daytwo.Allowance `json:"allow,omitempty"`
}

// AdoptionPlan hands a cluster to Cluster API. It has the import's findings too.
type AdoptionPlan struct {
	daytwo.Plan
	Namespace string          `json:"namespace"`
	Name      string          `json:"name"`
	Import    Import          `json:"import"`
	Options   AdoptionOptions `json:"options"`
	// Operations is what the steps stand for.
	Operations []ManagementOperation `json:"operations,omitempty"`
	// Management is [ManagementSnapshot.UID], and UIDs holds, by name, those of the
	// manifests' objects that exist already.
	Management types.UID            `json:"management,omitempty"`
	UIDs       map[string]types.UID `json:"uids,omitempty"`
}

// PlanAdoption plans what is left of an import's stages. Once they are finished, it plans
// to adopt the import's pools that the Cluster does not manage yet.
func PlanAdoption(s ManagementSnapshot, imported Import, o AdoptionOptions) (AdoptionPlan, error) {
	plan := AdoptionPlan{Namespace: s.Namespace, Import: imported, Options: o, Management: s.UID}
	var checks finding.Coverage
	if len(imported.Stages) == 0 && imported.Err() != nil {
		checks.Include(imported.Plan)
		checks.Skip("the management cluster", "no manifests can be generated until the blockers are fixed")
		plan.Plan = checks.Plan(imported.Findings, nil, o.Allow)
		return plan, nil //nolint:nilerr // the plan holds the blockers
	}
	if slices.ContainsFunc(imported.Stages, func(stage Stage) bool { return stage.Manifests == "" && stage.Redacted != "" }) {
		return AdoptionPlan{}, input.Errorf("the saved plan lacks its manifests, because they hold a credential: " +
			"plan again, and pass both plans to adopter.Renew")
	}
	manifests, err := readManifests(daytwo.File{Name: "the manifests", Data: []byte(imported.Manifests())})
	if err != nil {
		return AdoptionPlan{}, err
	}
	if !manifests.paused || slices.ContainsFunc(manifests.objects, func(m input.Object) bool { return m.Namespace != s.Namespace }) {
		return AdoptionPlan{}, input.Errorf("the manifests must all be in the namespace %s, with the Cluster paused", s.Namespace)
	}
	stages, err := stagesUntil(imported.Stages, o.Until)
	if err != nil {
		return AdoptionPlan{}, err
	}
	plan.Name, plan.UIDs = manifests.cluster().Name, map[string]types.UID{}
	for _, manifest := range manifests.objects {
		if live, exists := s.stored(manifest); exists {
			plan.UIDs[s.name(live)] = live.UID
		}
	}
	checks.Check("how far the adoption has got")
	progress, findings := s.adoptionSoFar(manifests, imported.ID)
	guarding, unguarded := s.planGuard(&checks, plan.Name, o)
	plan.Operations, findings = guarding, append(findings, unguarded...)

	var work []ManagementOperation
	var noted []daytwo.Finding
	if progress.Verified < len(stages) {
		work, noted = s.planCreation(plan.Name, manifests.objects, "")
		noted = append(noted, s.checkMembers(plan.Name)...)
		err = s.planStages(&work, stages, progress, ImportedPool{})
	} else if progress.Verified >= len(imported.Stages) {
		checks.Check("which of the cloud's pools the Cluster manages")
		work, noted, err = s.planLatePools(manifests, imported, stages)
	}
	if err != nil {
		return AdoptionPlan{}, err
	}
	if plan.Operations, findings = append(plan.Operations, work...), append(findings, noted...); len(work) > 0 {
		findings = append(findings, imported.risks()...)
		checks.Include(imported.Plan)
		checks.Check("the kinds that the management cluster serves", "name clashes, pauses and deletions in the namespace")
		checks.Skip("the objects as the management cluster stores them", "they are checked during --apply, before the provider acts on them")
		if !imported.Empty() {
			findings = append(findings, finding.Blocker(CodeTagsMissing, daytwo.ObjectName("Cluster", s.Namespace, plan.Name),
				fmt.Sprintf("The cloud lacks %d of the tags that the provider needs or would write. It would refuse the cluster, or change them itself.", len(imported.Tags)),
				"Set them first: run capiimport eks or capiimport aks with --apply, and otherwise the same flags."))
		}
	}
	plan.Plan = checks.Plan(findings, stepsOfOperations(plan.Operations), o.Allow)
	return plan, nil
}

// planStages adds what is left of the stages: the Cluster's, or those of a pool that comes later.
func (s ManagementSnapshot) planStages(to *[]ManagementOperation, stages []Stage, progress record.Adoption, pool ImportedPool) (err error) {
	for i := progress.Verified; i < len(stages); i++ {
		operation := func(action daytwo.Action, description string) ManagementOperation {
			step := harmless(action, daytwo.ObjectName("Stage", pool.Name, stages[i].Name), description)
			return ManagementOperation{Step: step, Stage: stages[i].Name, Pool: pool.Name}
		}
		start := operation(ActionUnpause, stages[i].Description)
		if i > 0 {
			if start, err = s.withOverwrites(operation(ActionUpdate, stages[i].Description), stages[i-1], stages[i], pool); err != nil {
				return err
			}
		}
		if i > 0 || !progress.Unpaused {
			*to = append(*to, operation(ActionPredict, "read the cloud again, and stop if the provider would change anything in it"), start)
		}
		*to = append(*to, operation(ActionWait, "wait until the provider has reconciled the objects without error"),
			operation(ActionVerify, "check that the cloud's settings are as they were before"))
	}
	return nil
}

func stagesUntil(stages []Stage, until string) ([]Stage, error) {
	var names []string
	for i, stage := range stages {
		if names = append(names, stage.Name); strings.EqualFold(stage.Name, until) {
			return stages[:i+1], nil
		}
	}
	if until != "" {
		return nil, input.Errorf("there is no stage %q: choose %s", until, strings.Join(names, " or "))
	}
	return stages, nil
}

// withOverwrites shows which stored values a stage replaces that the one before did not write.
func (s ManagementSnapshot) withOverwrites(update ManagementOperation, previous, stage Stage, pool ImportedPool) (ManagementOperation, error) {
	before, errBefore := specsOf(previous)
	after, errAfter := specsOf(stage)
	update.Overwrites = map[string]string{}
	for _, live := range s.Objects {
		if name := s.name(live); before[name] != nil && (pool.Name == "" || pool.Object == live.Name && isPoolKind(live.Kind)) {
			maps.Copy(update.Overwrites, fingerprint.Overwritten(name, before[name], after[name], live.Spec))
		}
	}
	for _, field := range slices.Sorted(maps.Keys(update.Overwrites)) {
		update.Description += "\nreplaces " + field + ", whose stored value differs from the manifests of the stage " + previous.Name
	}
	return update, cmp.Or(errBefore, errAfter)
}

func specsOf(stage Stage) (map[string]map[string]string, error) {
	objects, err := input.Manifests(daytwo.File{Name: "the stage " + stage.Name, Data: []byte(stage.Manifests)})
	specs := map[string]map[string]string{}
	for _, manifest := range objects {
		var object unstructured.Unstructured
		if err := manifest.Decode(&object); err != nil {
			return nil, err
		}
		specs[daytwo.ObjectName(manifest.Kind, manifest.Namespace, manifest.Name)] = fingerprint.Spec(&object)
	}
	return specs, err
}

// adoptionSoFar reads the Cluster's record, and says why it is not ours to go on.
func (s ManagementSnapshot) adoptionSoFar(manifests manifestSet, id string) (record.Adoption, []daytwo.Finding) {
	cluster, exists := s.find(coreGroup, "Cluster", manifests.cluster().Name)
	if !exists {
		return record.Adoption{}, nil
	}
	object := s.name(cluster)
	recorded, err := record.Read[record.Adoption](cluster.Annotations, record.AdoptionKey)
	var refusal daytwo.Finding
	switch {
	case err != nil:
		refusal = unreadableRecord(object, err)
	case recorded == nil && !cluster.Paused, recorded != nil && !strings.EqualFold(recorded.ID, id),
		!slices.Contains(cluster.References, manifests.references[0]):
		refusal = nameTaken(object)
	case recorded == nil:
		refusal = finding.Risk(CodeAppliedByHand, object, called(object)+" already exists and is paused, but adopt did not create it. Going on would unpause it.",
			"Accept this if you applied the manifests yourself. Before it unpauses them, adopt checks that they change nothing in the cloud.")
	case !cluster.Paused && !recorded.Unpaused:
		refusal = unpausedByHand(object)
	case cluster.Paused && recorded.Unpaused && recorded.Baseline != nil, !isActive(cluster): // the latter by a release
		return *recorded, []daytwo.Finding{paused(object)}
	default:
		return *recorded, nil
	}
	return record.Adoption{}, []daytwo.Finding{refusal}
}

// planCreation plans to create the objects that are missing. Only those of a late pool,
// which is paused by itself, can join a Cluster that is running.
func (s ManagementSnapshot) planCreation(clusterName string, objects []input.Object, pool string) (
	creations []ManagementOperation, findings []daytwo.Finding,
) {
	cluster, begun := s.find(coreGroup, "Cluster", clusterName)
	for _, manifest := range objects {
		kind := metav1.TypeMeta{APIVersion: manifest.APIVersion, Kind: manifest.Kind}
		object := daytwo.ObjectName(manifest.Kind, s.Namespace, manifest.Name)
		live, exists := s.stored(manifest)
		switch {
		case !slices.Contains(s.Kinds, kind):
			findings = append(findings, finding.Blocker(CodeKindNotServed, daytwo.ObjectName("Kind", "", manifest.Kind),
				"The management cluster has no CRD that serves "+manifest.Kind+" as "+manifest.APIVersion+", so the manifests cannot be applied.",
				"Install the provider, or choose the installed version of Cluster API with --capi-version.\n"+
					"See what is served: "+terminal.Command("kubectl", "api-resources", "--api-group", kind.GroupVersionKind().Group)))
		case !exists && begun && !cluster.Paused && pool == "":
			findings = append(findings, finding.Blocker(CodeLateObject, object,
				called(object)+" does not exist yet, and its Cluster is already unpaused. The provider would act on it before adopt could check what that changes.",
				"Finish the adoption with the flags of its first run (--leave-node-group or --leave-pool), then adopt again to add the pool.\n"+
					"Or release the Cluster, and adopt it again: "+s.releaseCommand(clusterName)))
		case !exists:
			creations = append(creations, ManagementOperation{
				Step: harmless(ActionCreate, object, "create it"), Target: ManagementObject{TypeMeta: kind, Name: manifest.Name}, Pool: pool,
			})
		case live.Deleting:
			findings = append(findings, s.pendingDeletion(object, clusterName))
		case !begun, live.Cluster != "" && live.Cluster != clusterName:
			findings = append(findings, nameTaken(object))
		}
	}
	return creations, findings
}

// checkMembers looks at all the Cluster's objects, since unpausing also starts
// those that the manifests omit.
func (s ManagementSnapshot) checkMembers(name string) (findings []daytwo.Finding) {
	cluster, _ := s.find(coreGroup, "Cluster", name)
	for _, member := range s.members(name) {
		if _, isPaused := member.Annotations[record.PausedKey]; isPaused {
			findings = append(findings, paused(s.name(member)))
		}
		if member.Deleting && cluster.Paused {
			findings = append(findings, s.pendingDeletion(s.name(member), name))
		}
	}
	return findings
}

func paused(object string) daytwo.Finding {
	return finding.Blocker(CodePaused, object, called(object)+" was paused during its adoption, or by a release that has not finished. The provider ignores it, so the adoption cannot finish.",
		"If a release paused it, run that release again.\nOtherwise unpause it: remove the annotation "+record.PausedKey+" and, on a Cluster, spec.paused.")
}

func (s ManagementSnapshot) pendingDeletion(object, cluster string) daytwo.Finding {
	return finding.Blocker(CodeDeleting, object,
		called(object)+" is being deleted. Once the Cluster is unpaused, the provider would delete what it stands for in the cloud.",
		"Release the Cluster, and then adopt it again: "+s.releaseCommand(cluster))
}

func nameTaken(object string) daytwo.Finding {
	return finding.Blocker(CodeNameTaken, object, called(object)+" already exists in the management cluster, and belongs to something else. The adoption needs that name.",
		"Choose another name with --cluster-name, or another namespace with --namespace.")
}

func unpausedByHand(object string) daytwo.Finding {
	return finding.Risk(CodeAppliedByHand, object, called(object)+" was unpaused by something other than adopt. The cloud's settings were not recorded first, so adopt cannot tell what the provider has changed.",
		"Check the cloud's audit log yourself, and then accept this to go on.")
}
