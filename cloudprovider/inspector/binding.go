package inspector

import (
	"cmp"
	"errors"
	"maps"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/secret"
)

// hiddenOnce is what plans of the first release show for a value that may be a secret.
const hiddenOnce = "********"

// remaining returns the approved changes that the files still lack, and an error if the
// files now call for any others.
//
// It plans from the files with the finished changes taken back. What one file needs depends
// on what another held, so a plan made half way would not be the rest of the approved one.
func remaining(approved cloudprovider.SetupPlan, live cloudprovider.Config) ([]cloudprovider.Change, error) {
	lacking := func(plan cloudprovider.SetupPlan) []cloudprovider.Change {
		return slices.DeleteFunc(slices.Clone(plan.Changes), func(c cloudprovider.Change) bool { return made(live, plan, c) })
	}
	left := lacking(approved)
	before := cloudprovider.Config{Version: approved.Version, Role: approved.Role, Salt: approved.Salt}
	for _, layer := range live.Layers {
		layer.Settings = maps.Clone(layer.Settings)
		for _, change := range slices.Backward(approved.Changes) {
			if change.Layer == layer.Name && !slices.Contains(left, change) {
				takeBack(layer.Settings, change)
			}
		}
		before.Layers = append(before.Layers, layer)
	}
	fresh, err := cloudprovider.PlanSetup(before, approved.Options)
	if err != nil {
		return left, err
	}
	due := slices.DeleteFunc(lacking(fresh), func(c cloudprovider.Change) bool { // its entry may be one that was taken back
		return c.Old != "" && !slices.Contains(settingsOf(live, c)[c.Key], c.Old)
	})
	binding, effects := apply.Bind(effectsOf(approved, left)), effectsOf(fresh, due)
	err = errors.Join(binding.Check(fresh.Plan, effects), binding.Accounted(effects, func(apply.Effect) bool { return false }))
	if err != nil {
		return left, err
	}
	// An emptied list is deleted only if both plans say so.
	return slices.DeleteFunc(due, func(c cloudprovider.Change) bool {
		return c.Operation == cloudprovider.UnsetKey && !slices.Contains(left, c)
	}), nil
}

// needNothing returns an error if a plan for these files would edit or block.
func needNothing(approved cloudprovider.SetupPlan, files []daytwo.File) error {
	config, err := cloudprovider.DecodeConfig(files...)
	if err != nil {
		return err
	}
	config.Version, config.Role = approved.Version, approved.Role
	further, err := cloudprovider.PlanSetup(config, approved.Options)
	if err != nil {
		return err
	}
	return apply.Bind(nil).Check(further.Plan, effectsOf(further, further.Changes))
}

// settingsOf returns nil if the change's file does not exist.
func settingsOf(live cloudprovider.Config, c cloudprovider.Change) cloudprovider.Settings {
	if i := slices.IndexFunc(live.Layers, func(l cloudprovider.Layer) bool { return l.Name == c.Layer }); i >= 0 {
		return live.Layers[i].Settings
	}
	return nil
}

// made reports whether the files show a change of the plan.
func made(live cloudprovider.Config, plan cloudprovider.SetupPlan, c cloudprovider.Change) bool {
	settings := settingsOf(live, c)
	if settings == nil {
		return false
	}
	entries, present := settings[c.Key]
	switch c.Operation {
	case cloudprovider.UnsetKey:
		return !present
	case cloudprovider.SetKey:
		return len(entries) > 0 && entries[len(entries)-1] == c.New
	}
	// One entry can become what another was.
	returns := slices.ContainsFunc(plan.Changes, func(other cloudprovider.Change) bool {
		return other.Layer == c.Layer && other.Key == c.Key && other.New == c.Old && !slices.Contains(entries, other.Old)
	})
	return (c.New == "" || slices.Contains(entries, c.New)) && (c.Old == "" || returns || !slices.Contains(entries, c.Old))
}

// takeBack leaves an emptied key in place, where it draws the change to the same file again.
func takeBack(settings cloudprovider.Settings, c cloudprovider.Change) {
	entries := slices.Clone(settings[c.Key])
	at := c.At
	if at < 0 || at >= len(entries) || entries[at] != c.New {
		at = slices.Index(entries, c.New)
	}
	switch {
	case c.Operation == cloudprovider.UnsetKey:
	case c.Operation == cloudprovider.RemoveEntry:
		entries = slices.Insert(entries, max(0, min(c.At, len(entries))), c.Old)
	case at >= 0 && c.Old == "":
		entries = slices.Delete(entries, at, at+1)
	case at >= 0:
		entries[at] = c.Old
	}
	settings[c.Key] = entries
}

// effectsOf leaves out the deletion of an emptied list, which changes no value.
func effectsOf(plan cloudprovider.SetupPlan, changes []cloudprovider.Change) (effects []apply.Effect) {
	for _, c := range changes {
		e := apply.Effect{
			Action: cloudprovider.ActionConfigure, Object: objectOf(c), Field: c.Key,
			From: cmp.Or(c.OldDigest, c.Old), To: c.New, Disruption: stepOf(plan, c).Disruption,
		}
		if c.Operation != cloudprovider.SetKey {
			e.Field += " entry " + cmp.Or(c.Old, c.New)
		}
		if e.From == hiddenOnce || e.From == secret.Hidden {
			e.Unproven = "the plan hides the value that it overwrites, and cannot tell whether that has changed"
		}
		if c.Operation != cloudprovider.UnsetKey {
			effects = append(effects, e)
		}
	}
	return effects
}

func objectOf(c cloudprovider.Change) string { return daytwo.ObjectName("Config", "", c.Layer) }

func stepsOf(plan cloudprovider.SetupPlan, changes []cloudprovider.Change) []daytwo.Step {
	return slices.DeleteFunc(slices.Clone(plan.Steps), func(step daytwo.Step) bool {
		return !slices.ContainsFunc(changes, func(c cloudprovider.Change) bool { return objectOf(c) == step.Object })
	})
}

// stepOf returns the zero step, which allows no restart, for a change that the plan does not show.
func stepOf(plan cloudprovider.SetupPlan, c cloudprovider.Change) daytwo.Step {
	return append(stepsOf(plan, []cloudprovider.Change{c}), daytwo.Step{})[0]
}
