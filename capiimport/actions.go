package capiimport

import "github.com/daytwo/daytwo"

// The actions of an adoption, in order. All but the first two repeat by stage.
const (
	ActionGuard   daytwo.Action = "guard"
	ActionCreate  daytwo.Action = "create"
	ActionPredict daytwo.Action = "predict"
	ActionUnpause daytwo.Action = "unpause"
	ActionUpdate  daytwo.Action = "update"
	ActionWait    daytwo.Action = "wait"
	ActionVerify  daytwo.Action = "verify"
)

// The actions of a release, in order.
const (
	ActionPause   daytwo.Action = "pause"
	ActionUnguard daytwo.Action = "unguard"
	ActionRelease daytwo.Action = "release"
)

// The actions of a migration, in order, and then those of an abort.
const (
	ActionFreeze      daytwo.Action = "freeze"
	ActionTaint       daytwo.Action = "taint"
	ActionCordon      daytwo.Action = "cordon"
	ActionDrain       daytwo.Action = "drain"
	ActionExclude     daytwo.Action = "exclude"
	ActionRemove      daytwo.Action = "remove"
	ActionDeleteNodes daytwo.Action = "delete-nodes"
	ActionRestore     daytwo.Action = "restore"
	ActionUncordon    daytwo.Action = "uncordon"
)

func harmless(action daytwo.Action, object, description string) daytwo.Step {
	return daytwo.Step{Action: action, Object: object, Description: description, Disruption: daytwo.NoDisruption}
}
