package capz

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/capiimport"
)

// systemPoolRefusals says what AKS has against a pool's body if that is a System pool's.
func systemPoolRefusals(body object) (refusals []string) {
	if text(body, "mode") != "System" {
		return nil
	}
	for _, item := range list(body, "nodeTaints") {
		taint := fmt.Sprint(item)
		if !strings.HasPrefix(taint, "CriticalAddonsOnly=") && !strings.HasPrefix(taint, "CriticalAddonsOnly:") && !strings.HasSuffix(taint, ":PreferNoSchedule") {
			refusals = append(refusals, "with the taint "+taint+", as it takes only CriticalAddonsOnly or the effect PreferNoSchedule (SystemPoolHasRestrictedTaint)")
		}
	}
	for _, setting := range [][2]string{{"osType", "Windows"}, {"scaleSetPriority", "Spot"}, {"count", "0"}, {"minCount", "0"}} {
		if fmt.Sprint(body[setting[0]]) == setting[1] {
			refusals = append(refusals, "whose "+setting[0]+" is "+setting[1])
		}
	}
	return refusals
}

// judgeSystemPool passes what the live pool has already, since AKS once took that.
func (in *intent) judgeSystemPool(about string, live pool, sent object) {
	for _, refusal := range systemPoolRefusals(sent) {
		if !slices.Contains(systemPoolRefusals(live.body), refusal) {
			in.predict(capiimport.EffectRejected, about, "Change that setting, or set the pool's mode to User.", "AKS rejects a System pool %s.", refusal)
		}
	}
	if live.Mode == "System" && text(sent, "mode") == "User" &&
		!slices.ContainsFunc(in.pools, func(p pool) bool { return p.Mode == "System" && p.name != live.name }) &&
		!slices.ContainsFunc(in.resources, func(r resource) bool { return text(r.Spec, "mode") == "System" }) {
		in.predict(capiimport.EffectRejected, about, "Add another System pool first.", "AKS rejects making its last System pool a User pool.")
	}
}
