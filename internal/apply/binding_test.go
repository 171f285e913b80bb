package apply

import (
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
)

var upgrade = Effect{
	Action: "update", Object: "Cluster/shop", UID: "1", Field: "version", From: "1.29", To: "1.30", Disruption: daytwo.Restart,
}

func TestABindingNamesTheDifference(t *testing.T) {
	for want, change := range map[string]func(*Effect){
		"update Cluster/shop, cni (1.29 -> 1.30) was not in the plan":                                    func(e *Effect) { e.Field = "cni" },
		"Cluster/shop was deleted and created again: its UID was 1, and is 2":                            func(e *Effect) { e.UID = "2" },
		"update Cluster/shop, version: the plan showed 1.29 -> 1.30, and it would now be 1.29 -> 1.31":   func(e *Effect) { e.To = "1.31" },
		"update Cluster/shop, version: the plan showed 1.29 -> 1.30, and it would now be (none) -> 1.30": func(e *Effect) { e.From = "" },
		`update Cluster/shop, version: the plan showed the disruption "restart", and it would now be "eviction"`: func(e *Effect) {
			e.Disruption = daytwo.Eviction
		},
	} {
		fresh := upgrade
		change(&fresh)
		err := Bind([]Effect{upgrade}).Check(daytwo.Plan{}, []Effect{fresh})
		testkit.Equal(t, testkit.ErrorAs[*daytwo.PlanChangedError](t, err).Differences, []string{want})
	}
}

func TestAnOldPlanBindsByWhatItHolds(t *testing.T) {
	old := upgrade
	old.UID = ""
	testkit.NoError(t, Bind([]Effect{old}).Check(daytwo.Plan{}, []Effect{upgrade}))
	old.Unproven = "the plan does not hold the secret's value"
	testkit.ErrorIs(t, Bind([]Effect{old}).Check(daytwo.Plan{}, []Effect{upgrade}), daytwo.ErrPlanChanged, old.Unproven, "new plan")
	testkit.NoError(t, Bind([]Effect{old}).Check(daytwo.Plan{}, nil))
}

func TestABlockedPlanIsRefusedWithItsDifferences(t *testing.T) {
	blocked := daytwo.Plan{Findings: []daytwo.Finding{{Severity: daytwo.Blocker}}}
	err := Bind(nil).Check(blocked, []Effect{upgrade})
	testkit.ErrorIs(t, err, daytwo.ErrBlocked)
	testkit.ErrorIs(t, err, daytwo.ErrPlanChanged)
}

func TestWhatDropsOutOfAPlanMustBeDone(t *testing.T) {
	binding := Bind([]Effect{upgrade})
	testkit.NoError(t, binding.Accounted([]Effect{upgrade}, func(Effect) bool { return false }))
	testkit.NoError(t, binding.Accounted(nil, func(Effect) bool { return true }))
	testkit.ErrorIs(t, binding.Accounted(nil, func(Effect) bool { return false }), daytwo.ErrPlanChanged, "is not done")
}

func TestABindingPassesExactlyWhatWasApproved(t *testing.T) {
	word := rapid.SampledFrom([]string{"a", "b"})
	effect := rapid.Custom(func(t *rapid.T) Effect {
		return Effect{
			Action: daytwo.Action(word.Draw(t, "action")), Object: word.Draw(t, "object"), UID: word.Draw(t, "uid"),
			Field: word.Draw(t, "field"), From: word.Draw(t, "from"), To: word.Draw(t, "to"),
		}
	})
	rapid.Check(t, func(t *rapid.T) {
		approved := rapid.SliceOfN(effect, 1, 20).Draw(t, "approved")
		rest := rapid.SliceOf(rapid.SampledFrom(approved)).Draw(t, "rest")
		testkit.NoError(t, Bind(approved).Check(daytwo.Plan{}, rest))
		if other := effect.Draw(t, "other"); !slices.Contains(approved, other) {
			testkit.ErrorIs(t, Bind(approved).Check(daytwo.Plan{}, append(rest, other)), daytwo.ErrPlanChanged)
		}
	})
}

func TestADifferenceThatIsCutShortShowsNoSecret(t *testing.T) {
	err := Same("the proxy", "", strings.Repeat(" ", 280)+"http://me:hunter2-and-more@proxy")
	testkit.Lacks(t, err.Error(), "hunter2")
}
