package initnode

import "github.com/daytwo/daytwo"

// The actions. Restarts are Rancher's doing: they are listed so that a plan shows
// all that it disturbs.
const (
	ActionLabel   daytwo.Action = "label"   // add the machine ID to a plan secret
	ActionPin     daytwo.Action = "pin"     // set the pin, and the record beside it
	ActionUnmark  daytwo.Action = "unmark"  // remove a stray init node mark
	ActionDelete  daytwo.Action = "delete"  // delete a Machine
	ActionRelease daytwo.Action = "release" // let a held deletion go on
	ActionRestart daytwo.Action = "restart" // Rancher restarts RKE2 or K3s on a machine
	ActionWait    daytwo.Action = "wait"    // wait for Rancher
	ActionUnpin   daytwo.Action = "unpin"   // remove the pin and the record
	ActionUnlabel daytwo.Action = "unlabel" // remove a machine ID that we added
	ActionMove    daytwo.Action = "move"    // one cluster of a fleet, in events only
)

// Operation is a step with what it takes to carry it out, and to tell later whether
// it is still the same change.
type Operation struct {
	daytwo.Step
	// UID is that of the step's object. A dump may lack it.
	UID string `json:"uid,omitempty"`
	// Machine names the Machine that the object is, or whose plan secret it is. It is
	// empty if the object is the Cluster.
	Machine string `json:"machine,omitempty"`
	// From and To are the pin, machine ID or join URL before and after.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
}

func operation(action daytwo.Action, object, uid, machine, description string) Operation {
	step := daytwo.Step{Action: action, Object: object, Description: description, Disruption: daytwo.NoDisruption}
	return Operation{Step: step, UID: uid, Machine: machine}
}

func (s Snapshot) onCluster(action daytwo.Action, description string) Operation {
	return operation(action, s.object(), s.UID, "", description)
}

func (s Snapshot) onMachine(action daytwo.Action, m Machine, description string) Operation {
	return operation(action, s.machineObject(m), m.UID, m.Name, description)
}

func (s Snapshot) onSecret(action daytwo.Action, m Machine, description string) Operation {
	return operation(action, s.secretObject(m), m.Secret.UID, m.Name, description)
}

func (o Operation) changing(from, to string) Operation {
	o.From, o.To = from, to
	return o
}

func (o Operation) disrupting(disruption daytwo.Disruption) Operation {
	o.Disruption = disruption
	return o
}

func stepsOf(operations []Operation) []daytwo.Step {
	steps := make([]daytwo.Step, len(operations))
	for i, o := range operations {
		steps[i] = o.Step
	}
	return steps
}
