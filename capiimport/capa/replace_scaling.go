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
	r.lost.when(r.im.failed(PartScaling), weight, "any lifecycle hooks, scaling policies and schedules, which were not read (%s)", r.im.Errors[PartScaling])
	r.lost.list(weight, "the lifecycle hooks that run when an instance is launched", filter(launch.LaunchHooks, owners))
	r.lost.list(daytwo.Warning, "the lifecycle hooks that run when an instance is terminated", filter(launch.TerminationHooks, owners))
	r.lost.list(daytwo.Warning, "scaling policies", launch.Policies)
	r.lost.list(daytwo.Warning, "scheduled actions", launch.Schedules)
}
