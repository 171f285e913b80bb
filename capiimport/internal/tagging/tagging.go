// Package tagging holds both clouds' tag plans to what was approved.
package tagging

import (
	"strconv"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/apply"
)

// SameCluster passes the cluster of an import, and no other and no namesake.
func SameCluster(approved capiimport.Import, id, uid string) error {
	switch {
	case id != approved.ID && (!isAzure(id) || !strings.EqualFold(id, approved.ID)):
		return apply.Changed("the plan is for the cluster %s, not %s", approved.ID, id)
	case approved.UID != "" && uid != "" && uid != approved.UID:
		return apply.Changed("%s was deleted and created again: its unique ID was %s, and is %s", id, approved.UID, uid)
	}
	return nil
}

// Check passes a fresh plan that sets what is left of the approved tags, and no others.
// Shown says whether the cloud has a tag.
func Check(approved, fresh capiimport.Import, shown func(capiimport.Tag) bool) error {
	if err := SameCluster(approved, fresh.ID, fresh.UID); err != nil {
		return err
	}
	binding := apply.Bind(effects(approved.Tags))
	if err := binding.Check(fresh.Plan, effects(fresh.Tags)); err != nil {
		return err
	}
	reached := map[apply.Effect]bool{}
	for _, tag := range approved.Tags {
		reached[effect(tag)] = shown(tag)
	}
	return binding.Accounted(effects(fresh.Tags), func(e apply.Effect) bool { return reached[e] })
}

// Azure spells one ID in several letter cases.
func isAzure(id string) bool { return strings.HasPrefix(id, "/") }

func effect(tag capiimport.Tag) apply.Effect {
	e := apply.Effect{Action: "tag", Object: tag.Resource, Field: tag.Key, To: strconv.Quote(tag.Value), Disruption: daytwo.NoDisruption}
	if isAzure(e.Object) {
		e.Object = strings.ToLower(e.Object)
	}
	if tag.Present != nil {
		e.From = strconv.Quote(*tag.Present)
	}
	return e
}

func effects(tags []capiimport.Tag) []apply.Effect {
	all := make([]apply.Effect, len(tags))
	for i, tag := range tags {
		all[i] = effect(tag)
	}
	return all
}
