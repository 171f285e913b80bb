package mover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/terminal"
)

// close turns the error of a run into a [*daytwo.ApplyError]. What is left behind
// comes from the last look, and so includes what an earlier run of the plan left.
func (j *job) close(err error) error {
	var after apply.Aftermath
	s, target := j.seen, j.approved.to
	if err == nil || j.approved.uid != "" && j.approved.uid != s.UID {
		return j.ledger.Close(err, after)
	}
	// sent reports whether the write since that look was this one, and was not refused.
	sent := func(action daytwo.Action, machine string) bool {
		return j.sent.Action == action && j.sent.Machine == machine && slices.Contains(j.ledger.Begun(action), j.sent.Object)
	}
	note := func(object, format string, args ...any) {
		doubt := ""
		if object == j.sent.Object && j.sent.Step == j.retried && sent(j.sent.Action, j.sent.Machine) {
			doubt = " (in doubt)"
		}
		after.LeftBehind = append(after.LeftBehind, object+doubt+": "+fmt.Sprintf(format, args...))
	}

	var undo []string
	unpinned := sent(initnode.ActionUnpin, "") && j.sent.Step != j.retried
	pinned := sent(initnode.ActionPin, "") || s.Pin != "" && s.Pin == s.Move.Pin && s.Move.Target == target && !unpinned
	if pinned {
		note(j.object(), "the label %s pins the init node to %s. Rancher goes on with the restarts, and deleting that Machine hangs until the pin is removed",
			rke.PinLabel, target)
		undo = append(undo, j.wayBack())
	}
	for _, m := range s.Machines {
		if sent(initnode.ActionLabel, m.Name) || m.Secret.Labelled && target != "" {
			note(daytwo.ObjectName("Secret", s.Namespace, m.Secret.Name), "the label %s and the annotation %s, which restart nothing",
				rke.MachineIDLabel, rke.LabelledAnnotation)
			// A pin that needs the label stalls the cluster without it.
			if !pinned && (s.Pin == "" || s.Pin != m.ID || unpinned) {
				undo = append(undo, terminal.Command("kubectl", "-n", s.Namespace, "patch", "secret", m.Secret.Name, "--type", "merge", "-p",
					fmt.Sprintf(`{"metadata":{"labels":{%q:null},"annotations":{%q:null}}}`, rke.MachineIDLabel, rke.LabelledAnnotation)))
			}
		}
		if sent(initnode.ActionDelete, m.Name) || m.Deleting && j.deletes(m.Name) {
			note(j.machineObject(m.Name), "it is being deleted, which cannot be undone")
		}
	}
	after.Undo = strings.Join(undo, "\n")
	return j.ledger.Close(err, after)
}

func (j *job) deletes(machine string) bool {
	return slices.ContainsFunc(j.approved.Steps, func(s daytwo.Step) bool {
		return s.Action == initnode.ActionDelete && s.Object == j.machineObject(machine)
	})
}

// wayBack says how to be rid of our pin, other than by finishing the plan.
func (j *job) wayBack() string {
	const notByHand = "do not remove the pin by hand: until exactly one machine is labelled as the init node, Rancher would elect the first by name.\n"
	from, found := machineNamed(j.seen, j.approved.from)
	if !found || from.Deleting || !from.Secret.Etcd || from.Name == j.approved.to || j.deletes(from.Name) {
		return notByHand + "There is no earlier init node to go back to. Resume, or plan a repair: " +
			terminal.Command("initnode", "repair", "--cluster", j.cluster.String())
	}
	return notByHand + "Move the init node back, which restarts the servers again: " +
		terminal.Command("initnode", "move", "--cluster", j.cluster.String(), "--to", from.Name, "--allow", string(initnode.CodeMoveUnderWay))
}
