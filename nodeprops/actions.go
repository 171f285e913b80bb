package nodeprops

import "github.com/daytwo/daytwo"

// The actions of steps.
const (
	// ActionRestore gives a control-plane Node back its labels and taints.
	ActionRestore daytwo.Action = "restore"
	// ActionUpdate patches any other Node.
	ActionUpdate daytwo.Action = "update"
	// ActionRecord stores what was seen of a control-plane Node, on its Machine or in a ConfigMap.
	ActionRecord daytwo.Action = "record"
	// ActionRemediate asks Cluster API to replace a Machine.
	ActionRemediate daytwo.Action = "remediate"
)
