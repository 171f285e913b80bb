package rancherapi

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"runtime"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/tree"
)

// Target is what a step acts on.
type Target struct {
	Action daytwo.Action `json:"action"`
	Object string        `json:"object"`
	// UID is a credential's ID, and for a pool that of its cluster. A new object has none.
	UID string `json:"uid,omitempty"`
	// Driver is the node driver to activate.
	Driver string `json:"driver,omitempty"`
	// Replaces names the Machines that the write is certain to replace, as "NAMESPACE/NAME".
	Replaces []string `json:"replaces,omitempty"`
	// Undrained says that a pool's machines go without being drained.
	Undrained bool `json:"undrained,omitempty"`
	// Machines is the size of a cluster that is to be deleted. One that has grown since is not.
	Machines int `json:"machines,omitempty"`
	// FromDigest and ToDigest stand for the values that the object's changes do not show.
	FromDigest string `json:"fromDigest,omitempty"`
	ToDigest   string `json:"toDigest,omitempty"`
}

// Replan returns what is left to do of an approved plan. If that is anything but what
// the plan showed, or if a part of the plan is neither done nor left, the error is
// [daytwo.ErrPlanChanged]. The new plan is returned with such an error too.
func Replan(s Snapshot, approved ApplyPlan) (ApplyPlan, error) {
	p, err := replanner(s, approved)
	if err != nil {
		return ApplyPlan{}, err
	}
	b := binder{planner: p, approved: byTarget(approved), reached: map[apply.Effect]func() bool{}}
	shown, now := b.approvedEffects(), b.freshEffects()
	for _, e := range shown {
		if e.Unproven != "" { // done or not, nothing can tell
			now = append(now, e)
		}
	}
	binding := apply.Bind(shown)
	return p.plan, errors.Join(apply.Same("the selector to prune by", approved.Prune, p.plan.Prune), binding.Check(p.plan.Plan, now),
		binding.Accounted(now, func(e apply.Effect) bool { return b.reached[e]() }))
}

// part is all that a plan holds about one step.
type part struct {
	daytwo.Step
	// target is zero in a plan of the first release.
	target  Target
	changes []Change
}

type partKey struct {
	action daytwo.Action
	object string
}

func byTarget(plan ApplyPlan) map[partKey]part {
	targets, changes := map[partKey]Target{}, map[string][]Change{}
	for _, t := range plan.Targets {
		targets[partKey{t.Action, t.Object}] = t
	}
	for _, c := range plan.Changes {
		changes[c.Object] = append(changes[c.Object], c)
	}
	parts := make(map[partKey]part, len(plan.Steps))
	for _, step := range plan.Steps {
		key := partKey{step.Action, step.Object}
		if parts[key] = (part{Step: step, target: targets[key]}); step.Action != ActionSnapshot { // it precedes the write to its object
			parts[key] = part{step, targets[key], changes[step.Object]}
		}
	}
	return parts
}

func (p part) effect(field, from, to string, disturbs daytwo.Disruption) apply.Effect {
	return apply.Effect{Action: p.Action, Object: p.Object, UID: p.target.UID, Field: field, From: from, To: to, Disruption: disturbs}
}

var unshown = regexp.MustCompile(regexp.QuoteMeta(Hidden) + `|"\(\d+ lines?\)"`)

// unshownPaths returns where the changes hide or only count an old value, and a new one.
func (p part) unshownPaths() (from, to []string, field string) {
	var either []string
	for _, c := range p.changes {
		if unshown.MatchString(c.From) {
			from = append(from, c.Path)
		}
		if unshown.MatchString(c.To) {
			to = append(to, c.Path)
		}
		if unshown.MatchString(c.From + c.To) {
			either = append(either, c.Path)
		}
	}
	if len(either) > 0 {
		field = "the hidden values of " + strings.Join(either, ", ")
	}
	return from, to, field
}

// digest takes an object's values together, since each digest is slow.
func (p part) digest(of tree.Map, paths []string) string {
	if len(paths) == 0 {
		return ""
	}
	values := map[string][]any{}
	for _, text := range paths {
		for _, path := range tree.Parse(of, text) {
			values[text] = append(values[text], tree.Get[any](of, path...))
		}
	}
	data, _ := json.Marshal(values) // it came from JSON
	return secret.Digest(p.Object+"/"+p.target.UID, string(data))
}

// seal adds the digests by which a stored plan binds what it does not show.
func (p *planner) seal() {
	parts := byTarget(p.plan)
	inParallel(len(p.plan.Targets), func(i int) {
		t := p.plan.Targets[i]
		part, v := parts[partKey{t.Action, t.Object}], p.views[t.Object]
		from, to, _ := part.unshownPaths()
		p.plan.Targets[i].FromDigest, p.plan.Targets[i].ToDigest = part.digest(v.before, from), part.digest(v.after, to)
	})
}

// inParallel is for digests, which are slow on purpose: a fleet can need thousands.
func inParallel(n int, do func(i int)) {
	var workers sync.WaitGroup
	var next atomic.Int64
	for range min(n, runtime.GOMAXPROCS(0), 16) { // each takes 7 MiB
		workers.Go(func() {
			for i := int(next.Add(1)); i <= n; i = int(next.Add(1)) {
				do(i - 1)
			}
		})
	}
	workers.Wait()
}

// binder holds its planner's plan against the approved one.
type binder struct {
	*planner
	approved map[partKey]part
	// reached tells whether an approved effect that is no longer planned has come about.
	reached map[apply.Effect]func() bool
}

func (b binder) approvedEffects() (effects []apply.Effect) {
	add := func(e apply.Effect, reached func() bool) { effects, b.reached[e] = append(effects, e), reached }
	// The ID of a credential is known only once it exists.
	ids := map[string]string{}
	for name, c := range b.credentials {
		ids[shownText(name+newCredential)] = shownText(cmp.Or(c.ID, name+newCredential))
	}
	for _, p := range b.approved {
		// Where nothing is left to change, what will be is what is.
		v, declared := b.views[p.Object]
		same := declared && cmp.Or(p.target.UID, v.uid) == v.uid
		written := p.Action == ActionCreate || p.Action == ActionUpdate // the other steps follow from these
		if p.target.Object == "" && p.Disruption == daytwo.Restart {    // the first release said so with a drain too
			p.Disruption = daytwo.Eviction
		}
		add(p.effect("", "", "", p.Disruption), func() bool {
			if live, exists := b.clusters[p.Object]; p.Action == ActionDelete {
				return !exists || cmp.Or(p.target.UID, string(live.UID)) != string(live.UID)
			}
			return same || !written
		})
		masked := sync.OnceValue(func() tree.Map { return secret.Tree(v.after) })
		for _, c := range p.changes {
			to := cmp.Or(ids[c.To], c.To)
			add(p.effect(c.Path, c.From, to, c.Impact.disruption()), func() bool {
				return same && (shows(masked(), c.Path, to) || shows(v.after, c.Path, to) || to != "" && shows(v.blank, c.Path, to))
			})
		}
		if _, to, field := p.unshownPaths(); field != "" {
			e := p.effect(field, p.target.FromDigest, p.target.ToDigest, "")
			if e.From+e.To == "" {
				e.Unproven = "the plan holds no digest of them"
			}
			add(e, func() bool { return same && p.digest(v.after, to) == e.To })
		}
	}
	return effects
}

// shows reports whether a plan would write the value at the path so. A digest
// judges what a plan does not show.
func shows(masked tree.Map, text, want string) bool {
	paths := tree.Parse(masked, text)
	_, found := find(paths, func(path tree.Path) bool { return unshown.MatchString(want) || show(masked, path) == want })
	return found || want == "" && len(paths) == 0
}

// freshEffects names machines and draining only where they go beyond the approved
// plan: to disturb less is no difference.
func (b binder) freshEffects() (effects []apply.Effect) {
	for key, p := range byTarget(b.plan) {
		approved, step := b.approved[key], p.effect("", "", "", p.Disruption)
		if p.target.Undrained && approved.target.Object != "" && !approved.target.Undrained {
			step.To = undrained
		} else if approved.Object != "" && p.target.Machines > approved.target.Machines {
			step.To = fmt.Sprintf("%d machines instead of %d", p.target.Machines, approved.target.Machines)
		}
		if effects = append(effects, step); approved.Object == "" {
			continue
		}
		v := b.views[p.Object]
		for i, c := range p.changes {
			was, found := find(approved.changes, func(was Change) bool { return was.Path == c.Path })
			// The first release hid less, and its plan binds by the values that it shows.
			if found && approved.target.Object == "" && !unshown.MatchString(was.From+was.To) &&
				shows(v.before, c.Path, was.From) && shows(v.after, c.Path, was.To) {
				c.From, c.To = was.From, was.To
				p.changes[i] = c
			}
			e := p.effect(c.Path, c.From, c.To, c.Impact.disruption())
			if e.Disruption == daytwo.Replacement && c.Machines > was.Machines {
				e.To += fmt.Sprintf(" [%s: %d]", c.Impact, c.Machines)
			}
			effects = append(effects, e)
		}
		if from, to, field := p.unshownPaths(); field != "" {
			effects = append(effects, p.effect(field, approved.digest(v.before, from), approved.digest(v.after, to), ""))
		}
	}
	return effects
}

func shownText(text string) string { return show(tree.Map{"": text}, tree.Path{""}) }
