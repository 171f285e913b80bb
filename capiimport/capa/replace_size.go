package capa

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

func divideUp(a, b int32) int32 { return int32((int64(a) + int64(b) - 1) / int64(b)) }

func (s Size) mapped(f func(int32) int32) Size { return Size{f(s.Min), f(s.Max), f(s.Desired)} }

// sizeInInstances converts the sizes of a group that counts weights, vCPUs or memory,
// and works out how it buys its instances.
func (r *replacement) sizeInInstances(g AutoScalingGroup, machineType string) {
	members := int32(len(g.Members))
	weight := cmp.Or(r.launch.Weights[machineType], r.launch.Weights[cmp.Or(r.InstanceTypes...)])
	// Without the group's launch settings, only its members give a weight away.
	suspect := r.launch.Template == "" && members > 0 && 2*g.Size.Desired > 3*members
	if weight == 0 && (r.launch.CapacityUnit != "" || suspect) {
		weight = max(g.Size.Desired/max(members, 1), 1)
		r.report(finding.Risk, CodeInputUnknown,
			fmt.Sprintf("The group's desired capacity is %d but it has %d instances, so its sizes seem to be in other units. The new pool's sizes assume a weight of %d for each instance.",
				g.Size.Desired, members, weight), "Accept this risk to get the manifests, and check the sizes in them.")
	}
	inInstances := func(units int32) int32 { return divideUp(units, max(weight, 1)) }
	r.Size, r.launch.OnDemandBase = r.Size.mapped(inInstances), inInstances(r.launch.OnDemandBase)
	if r.template.Spot {
		r.launch.SpotPercent = 100
	} else if spot := filter(r.instances, func(i Instance) bool { return i.Spot }); r.launch.SpotPercent == 0 && len(spot) > 0 {
		r.launch.SpotPercent = divideUp(int32(100*len(spot)), int32(len(r.instances)))
	}
	r.CapacityType = "ON_DEMAND"
}

// byPurchase splits a group that mixes on-demand and Spot instances, since a pool has one kind.
func (r *replacement) byPurchase() []*replacement {
	base, percent := r.launch.OnDemandBase, r.launch.SpotPercent
	onDemand, spot := *r, *r
	// Auto Scaling rounds in favour of on-demand instances.
	spotShare := func(n int32) int32 { return int32(int64(max(n-base, 0)) * int64(percent) / 100) }
	spot.Size, spot.CapacityType = r.Size.mapped(spotShare), "SPOT"
	onDemand.Size = r.Size.mapped(func(n int32) int32 { return n - spotShare(n) })
	spot.lost, spot.findings = slices.Clone(r.lost), slices.Clone(r.findings)
	switch {
	case spot.Size.Max == 0:
		return []*replacement{&onDemand}
	case onDemand.Size.Max == 0:
		return []*replacement{&spot}
	}
	if n := len(r.SubnetIDs); n > 0 { // MachineDeployments fill the subnets in order, so these go on where the others stop
		next := int(onDemand.Size.Desired) % n
		spot.SubnetIDs = slices.Concat(r.SubnetIDs[next:], r.SubnetIDs[:next])
	}
	spot.New, spot.Name = objectName(r.New+"-spot"), objectName(r.New+"-spot")
	spot.lost.when(true, daytwo.Warning, "one size for its mix of on-demand and Spot instances: %s and %s scale separately", r.New, spot.New)
	return []*replacement{&onDemand, &spot}
}

// checkAddresses makes sure that new nodes can hold as many addresses as the old ones, while those still run.
func (s Snapshot) checkAddresses(checks *finding.Coverage, pools []*replacement) (findings []daytwo.Finding) {
	const what = "free addresses in the subnets"
	if checks.Check(what); !s.knows(PartNetwork) {
		findings = s.consult(checks, PartNetwork, true)
		findings[0].Risk = true
	}
	needed := map[string]int32{}
	for _, r := range pools {
		held := map[string]int32{}
		for _, instance := range r.instances {
			for subnet, n := range instance.Addresses {
				held[subnet] += n
			}
		}
		for _, subnet := range r.SubnetIDs {
			held[subnet] = max(held[subnet], divideUp(r.Size.Desired, int32(len(r.SubnetIDs))))
		}
		for subnet, n := range held {
			needed[subnet] += n
		}
	}
	for _, id := range sortedKeys(needed) {
		switch subnet, _ := find(s.Network.Subnets, func(s Subnet) bool { return s.ID == id }); {
		case subnet.Free == nil:
			checks.Skip(what, "the snapshot does not count them; read the cluster again")
		case *subnet.Free < needed[id] && subnet.CIDR != "":
			findings = append(findings, finding.Risk(CodeNoAddresses, subnet.resource().object,
				fmt.Sprintf("The subnet has %d free addresses, and the new nodes and their pods need about %d while the old ones still run.", *subnet.Free, needed[id]),
				"Free some addresses, or replace fewer pools at a time.\nOr accept this risk, and give the new pools other subnets or a smaller size to start with."))
		}
	}
	return findings
}
