package capa

import (
	"github.com/daytwo/daytwo"
)

// fromScaling reports what acts on the old Auto Scaling group. A self-managed group's nodes may
// need a launch hook to work. A node group's must join without one, since EKS makes their group.
func (r *replacement) fromScaling(launch Launch, managed bool) {
	weight, owners := daytwo.Blocker, func(string) bool { return true }
	if managed {
		weight, owners = daytwo.Warning, func(hook string) bool { return hook != "Launch-LC-Hook" && hook != "Terminate-LC-Hook" } // EKS's own
	}
	const unread = "any lifecycle hooks, scaling policies and schedules, which were not read (%s)"
	r.lost.when(r.im.failed(PartScaling), weight, unread+"; that takes autoscaling:DescribeLifecycleHooks, DescribePolicies and DescribeScheduledActions",
		r.im.Errors[PartScaling])
	// A snapshot of the first release has neither these nor the launch template.
	r.lost.when(!managed && r.unread != "" && !r.im.knows(PartScaling) && !r.im.failed(PartScaling), daytwo.Warning, unread, "the snapshot lacks them")
	r.lost.list(weight, "the lifecycle hooks that run when an instance is launched", filter(launch.LaunchHooks, owners))
	r.lost.list(daytwo.Warning, "the lifecycle hooks that run when an instance is terminated", filter(launch.TerminationHooks, owners))
	r.lost.list(daytwo.Warning, "scaling policies", launch.Policies)
	r.lost.list(daytwo.Warning, "scheduled actions", launch.Schedules)
}
