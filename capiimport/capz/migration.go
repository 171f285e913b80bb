package capz

import (
	"encoding/json"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/codec"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

const (
	// recordTag cannot have our usual "/", which Azure forbids in a tag's key.
	recordTag      = "daytwo.io_migration"
	migrationTaint = capiimport.MigrationTaint + "=true:NoSchedule"
)

// record is what an abort puts back.
type record struct {
	Autoscaled bool  `json:"autoscaled,omitempty"`
	MinCount   int32 `json:"minCount,omitempty"`
	MaxCount   int32 `json:"maxCount,omitempty"`
	// Sizes holds the autoscale profiles of a VirtualMachines pool.
	Sizes []string `json:"sizes,omitempty"`
}

// OldPool is an agent pool as a migration sees it.
type OldPool struct {
	capiimport.Pool
	// FreezePatch and RestorePatch are JSON merge patches of the "properties" in
	// the pool's own JSON. Each is nil if it would change nothing.
	FreezePatch  json.RawMessage `json:"freezePatch,omitempty"`
	RestorePatch json.RawMessage `json:"restorePatch,omitempty"`
}

// DescribePools says what is left of migrating the named pools together.
func DescribePools(s Snapshot, names ...string) ([]OldPool, error) {
	c, err := s.parse("snapshot")
	if err != nil {
		return nil, err
	}
	return mapped(names, func(name string) OldPool {
		old := OldPool{Pool: capiimport.Pool{
			Name: name, Cluster: strings.ToLower(s.Cluster.ID), NodeLabels: map[string]string{"kubernetes.azure.com/agentpool": strings.ToLower(name)},
			// Other clusters have pools of the same name, but not this node group.
			ProviderIDPrefix: "azure://" + resourceID{subscription: c.id.subscription, group: c.NodeResourceGroup}.groupID() + "/",
		}}
		p, exists := c.pool(name)
		if old.Gone = !exists; exists {
			p.name = name
			old.describe(p)
			old.bind(c, p)
			old.Findings = append(old.Findings, c.checkMigration(p, names)...)
		}
		return old
	}), nil
}

func (o *OldPool) describe(p pool) {
	step := func(action daytwo.Action, disruption daytwo.Disruption, description string) []daytwo.Step {
		return []daytwo.Step{{Action: action, Object: p.object(), Description: description, Disruption: disruption}}
	}
	o.Remove = step(capiimport.ActionRemove, daytwo.Irreversible, "delete the agent pool")
	if isOneOf(p.ProvisioningState, "Deleting") {
		return
	}
	if o.Gateway = p.Mode == "Gateway"; !p.stopped() {
		o.Size = p.size()
	}
	if p.hidesMachines() {
		o.Findings = append(o.Findings, finding.Blocker(CodeInputUnknown, p.object(),
			"AKS does not show how many machines of each size the pool has, so turning its autoscaling off could remove some without a drain.",
			"Change the pool's autoscale profiles to manual ones yourself, and plan again."))
	}
	recorded, err := p.record()
	if err != nil {
		o.Findings = append(o.Findings, finding.Blocker(CodeUnreadableRecord, p.object(),
			"The pool's tag "+recordTag+" is damaged or in a newer format, so an abort could not restore the autoscaling that it records.",
			"Finish or abort the migration with the release of daytwo that began it."))
		return
	}
	o.FreezePatch, o.RestorePatch = p.freezePatch(recorded), p.restorePatch(recorded)
	// An operation under way may be one of these, from a run that was cut off.
	if o.FreezePatch != nil || p.busy() {
		description := "record its sizes and turn autoscaling off"
		if p.takesTaint() {
			description = "record its sizes, turn autoscaling off and taint it"
		}
		o.Freeze = step(capiimport.ActionFreeze, daytwo.NoDisruption, description)
	}
	if o.RestorePatch != nil {
		o.Restore = step(capiimport.ActionRestore, daytwo.NoDisruption, "put its autoscaling back and remove the taint")
	}
	if recorded == nil && len(p.Tags) >= maxTags {
		o.Findings = append(o.Findings, finding.Blocker(CodeTagLimit, p.object(),
			"The pool has as many tags as Azure allows, and the migration needs one more to record its sizes.", "Remove one of the pool's tags."))
	}
}

// takesTaint is false for a System pool, where AKS refuses ours. Only its Nodes get it.
func (p pool) takesTaint() bool { return p.Mode != "System" }

func (p pool) size() int {
	size := int(p.Count)
	for _, group := range list(p.body, nodesStatus) {
		if count, _ := at(group, "count").(float64); p.Count == 0 {
			size += int(count)
		}
	}
	return size
}

func (c *cluster) checkMigration(p pool, leaving []string) []daytwo.Finding {
	findings := []daytwo.Finding{finding.Warning(CodePoolMayBeManaged, p.object(),
		"If CAPZ manages this pool, it will take the migration's taint off, and create the pool again once it is deleted. Azure does not show whether it does.",
		"Migrate only pools that were left out of the adoption, or whose reconcile-policy is skip.")}
	if c.stopped() {
		findings = append(findings, c.stoppedBlocker())
	}
	if p.failed() {
		findings = append(findings, p.check(p.object())...)
	}
	if p.Mode == "System" && !isOneOf(p.ProvisioningState, "Deleting") && !slices.ContainsFunc(c.pools, func(other pool) bool {
		return other.Mode == "System" && !isOneOf(other.name, leaving...) && other.size() > 0 && !other.stopped() &&
			!other.failed() && !isOneOf(other.ProvisioningState, "Creating", "Deleting") &&
			!slices.Contains(other.NodeTaints, migrationTaint) && other.Tags[recordTag] == ""
	}) {
		findings = append(findings, finding.Blocker(CodeLastSystemPool, p.object(),
			"No other System pool is ready to take over. AKS needs one, and would refuse to delete this pool.", "Add a System pool and wait until it is ready."))
	}
	return findings
}

// checkNotMigrating looks at the pools that an adoption would hand to CAPZ.
func checkNotMigrating(pools []pool) (findings []daytwo.Finding) {
	for _, p := range pools {
		if _, frozen := p.Tags[recordTag]; frozen {
			findings = append(findings, finding.Risk(CodePoolMayBeManaged, p.object(),
				"The pool is being migrated. CAPZ would keep the migration's taint and fixed size on it, and create it again once it is deleted.",
				"Leave it out of the adoption, with --leave-pool.\nOr finish or abort its migration first."))
		}
	}
	return findings
}

// record returns nil for a pool that no migration has touched.
func (p pool) record() (*record, error) {
	value, found := p.Tags[recordTag]
	if !found {
		return nil, nil
	}
	recorded, err := codec.Decode[record](value)
	if err != nil {
		return nil, input.Errorf("pool %s: the tag %s %w", p.name, recordTag, err)
	}
	return &recorded, nil
}

// freezePatch writes the record in the same PUT as what it records.
func (p pool) freezePatch(recorded *record) json.RawMessage {
	patch := object{}
	sizes := p.autoscaledSizes()
	if recorded == nil {
		patch["tags"] = object{recordTag: codec.Encode(record{p.EnableAutoScaling, p.MinCount, p.MaxCount, sizes})}
	} else if len(sizes) > 0 && len(recorded.Sizes) == 0 { // an earlier release did not see them
		patch["tags"] = object{recordTag: codec.Encode(record{recorded.Autoscaled, recorded.MinCount, recorded.MaxCount, sizes})}
	}
	if len(sizes) > 0 {
		patch["virtualMachinesProfile"] = object{"scale": object{"autoscale": nil, "manual": p.fixedScale()}}
	}
	if p.EnableAutoScaling {
		patch["enableAutoScaling"], patch["minCount"], patch["maxCount"] = false, nil, nil
	}
	if p.takesTaint() && !slices.Contains(p.NodeTaints, migrationTaint) {
		patch["nodeTaints"] = append(slices.Clone(p.NodeTaints), migrationTaint)
	}
	return patchOrNil(patch)
}

func (p pool) restorePatch(recorded *record) json.RawMessage {
	patch := object{}
	if recorded != nil {
		patch["tags"] = object{recordTag: nil}
	}
	if recorded != nil && recorded.Autoscaled && !p.EnableAutoScaling {
		patch["enableAutoScaling"], patch["minCount"], patch["maxCount"] = true, recorded.MinCount, recorded.MaxCount
	}
	if recorded != nil && len(recorded.Sizes) > 0 && len(p.autoscaledSizes()) == 0 {
		patch["virtualMachinesProfile"] = p.autoscalePatch(recorded.Sizes)
	}
	if slices.Contains(p.NodeTaints, migrationTaint) {
		// AKS takes an empty list as "no taints", and may take no list as "no change".
		patch["nodeTaints"] = slices.DeleteFunc(slices.Clone(p.NodeTaints), func(t string) bool { return t == migrationTaint })
	}
	return patchOrNil(patch)
}

func patchOrNil(patch object) json.RawMessage {
	if len(patch) == 0 {
		return nil
	}
	return json.RawMessage(jsonText(patch))
}

// unfrozen copies the pool's body as it was before any migration.
func (p pool) unfrozen() (object, error) {
	recorded, err := p.record()
	if err != nil {
		return nil, err
	}
	data := []byte(jsonText(p.body))
	if patch := p.restorePatch(recorded); patch != nil {
		if data, err = jsonpatch.MergePatch(data, patch); err != nil {
			return nil, err
		}
	}
	var body object
	err = json.Unmarshal(data, &body)
	return body, err
}
