// Package daytwo holds the words shared by five packages for the risky day-2
// jobs of Rancher and Cluster API clusters:
//
//   - [github.com/daytwo/daytwo/initnode] moves Rancher's init node.
//   - [github.com/daytwo/daytwo/nodeprops] keeps node labels and taints right.
//   - [github.com/daytwo/daytwo/cloudprovider] gets feature gates and cloud
//     settings right, and migrates to external providers and CSI.
//   - [github.com/daytwo/daytwo/capiimport] adopts EKS and AKS clusters into
//     Cluster API and moves their compute.
//   - [github.com/daytwo/daytwo/rancherapi] declares and operates RKE2 and K3s
//     clusters through Rancher's API.
//
// # Observe, plan, apply
//
// Every job has the same three calls. An adapter's Observe reads a Snapshot
// from a live system; DecodeSnapshot reads one from saved files instead. A
// planner, named Plan and its job, is a pure function from a snapshot and
// options to a value that embeds [Plan] and survives JSON. The adapter's Apply
// carries that out, reports to a [Progress] callback and verifies the result.
// Planners import no client, so a preview cannot write.
//
// # Refusals
//
// What is wrong with a system is a [Finding], not an error, and all findings
// come at once. Apply refuses a plan that has a [Blocker]. Some blockers are
// risks, which an [Allowance] in the planner's options accepts by code. There
// is no way to force the others.
//
// An input that could not be read is never taken for healthy. A plan lists what
// it has checked and what not, and blocks if a missing check could have.
//
// # A plan binds
//
// Apply reads again before it writes. It does what the plan showed, or what is
// left of that, and otherwise stops with [ErrPlanChanged]. It returns nil only
// when nothing approved remains. An [ApplyError] says what a failed run has done
// and left behind. There are no state files: to resume, apply the same plan
// again, or a new one.
//
// # Compatibility
//
// A program that follows the manual keeps working: the README, docs/, the
// Examples, and the types, flags, codes and JSON keys that they show. So does
// everything that a release has stored. CHANGELOG.md gives the upgrade step for
// any exception. Other exported names, the wording of messages and the layout
// of text may change.
package daytwo
