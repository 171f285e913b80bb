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

func step(action daytwo.Action, object, description string) daytwo.Step {
	return daytwo.Step{Action: action, Object: object, Description: description, Disruption: daytwo.NoDisruption}
}
