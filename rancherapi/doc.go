// Package rancherapi declares RKE2 and K3s clusters for Rancher's provisioning
// API, and says beforehand what a change will disturb.
//
// A [Declaration] holds clusters, machine configs and cloud credentials. Build one
// from the types here, or read Rancher's own YAML with [DecodeDeclaration].
// [PlanApply] validates it and compares it with a [Snapshot], with no state file.
// Each [Change] has an [Impact]; replacing or deleting machines, and whatever
// endangers etcd, blocks until it is accepted.
//
// [PlanEdit] judges the step from one stored [Cluster] to the next, for an admission
// webhook. [NewSnapshot] and [DecodeSnapshot] build a snapshot without a server.
//
// A plan of a fleet disturbs its clusters in [Wave]s, and can prune those that are no longer
// declared. [List] gives their state, and [ExportFleet] a file for each.
//
// [Export] turns a live cluster into a declaration. [PlanDelete] and
// [PlanOperation] plan deletion, etcd snapshots and restores, and rotations.
// [Registration.Command] builds the line that joins a custom node.
//
// This package does no I/O.
// [github.com/daytwo/daytwo/rancherapi/rancherclient] talks to a Rancher,
// and [github.com/daytwo/daytwo/rancherapi/ranchertest] is a fake one.
package rancherapi
