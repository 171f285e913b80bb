package rancherapi

import "github.com/daytwo/daytwo"

// The actions of this package's steps.
const (
	ActionActivateDriver daytwo.Action = "activate-driver"
	ActionCreate         daytwo.Action = "create"
	ActionUpdate         daytwo.Action = "update"
	ActionDelete         daytwo.Action = "delete"
	// Rancher does these to a pool, once it sees the writes.
	ActionReplaceMachines daytwo.Action = "replace-machines"
	ActionDeleteMachines  daytwo.Action = "delete-machines"
	// Rancher does this to a cluster whose S3 credential has changed, at a time of its choosing.
	ActionRestartEtcd daytwo.Action = "restart-etcd"
	// These are the one-shot operations.
	ActionSnapshot             daytwo.Action = "snapshot"
	ActionRestore              daytwo.Action = "restore"
	ActionRotateCertificates   daytwo.Action = "rotate-certificates"
	ActionRotateEncryptionKeys daytwo.Action = "rotate-encryption-keys"
	// ActionWait appears only in progress events.
	ActionWait daytwo.Action = "wait"
)
