package capz

import (
	"cmp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/tree"
)

const surroundings = "the resource groups and the virtual network"

func groupObject(name string) string { return daytwo.ObjectName("ResourceGroup", "", name) }

// judgeSurroundings predicts what the legacy API does to the groups and the
// network: it creates those that are missing and manages those with its tag.
func (in *intent) judgeSurroundings(plane legacyCluster, group resourceID) {
	in.checks.Check(surroundings)
	subnet := plane.subnet()
	sameGroup := func(a, b resourceID) bool { return isOneOf(a.group, b.group) }
	for _, id := range slices.CompactFunc([]resourceID{group, subnet}, sameGroup) {
		if live, known := in.group(id.groupID()); !known {
			in.unread(groupObject(id.group), id.groupID(), "", "az group show")
		} else if in.owned(groupObject(id.group), live.Tags) {
			in.doomGroup(id.group, "Remove the tag "+ownedTagPrefix+in.name+" from it.")
		}
	}
	about := daytwo.ObjectName("VirtualNetwork", "", subnet.name)
	network, known := in.network(subnet.networkID())
	inUse := slices.ContainsFunc(in.pools, func(p pool) bool {
		return strings.HasPrefix(strings.ToLower(p.VnetSubnetID), strings.ToLower(subnet.networkID())+"/")
	})
	_, hasSubnet := findKey(network.Subnets, subnet.child)
	const fix = "Name the pools' network and subnet in virtualNetwork."
	switch {
	case !known && !inUse:
		in.checks.Skip(surroundings, about+" was not read; add the output of az network vnet show")
		in.predict(capiimport.EffectCreate, about, fix,
			"No pool is in this network, and CAPZ would create it in group %s unless it exists.", subnet.group)
	case !known:
		in.unread(about, subnet.networkID(), "its address ranges, or ", "az network vnet show")
	case !hasSubnet:
		in.predict(capiimport.EffectCreate, about, fix, "CAPZ would create the subnet %s.", subnet.child)
	}
	if in.owned(about, network.Tags) {
		in.doomed = append(in.doomed, "the virtual network "+subnet.name)
	}
}

// unread blocks if the read failed. A file that was not given blocks only a prediction.
func (in *intent) unread(about, id, unknown, command string) {
	report, why := finding.Warning, "was not read"
	if failure := in.snapshot.Errors[strings.ToLower(id)]; failure != "" {
		report, why = finding.Risk, "could not be read ("+failure+")"
	}
	in.checks.Skip(surroundings, about+" "+why+"; add the output of "+command)
	in.findings = append(in.findings, report(CodeInputUnknown, about,
		"This resource "+why+", so the plan does not know "+unknown+"whether it has CAPZ's owned tag. With that tag, CAPZ would overwrite it, and delete it with the Cluster.",
		"Get the permission to read it, or give -f with the output of: "+command))
}

// owned compares as CAPZ does, minding the letter case.
func (in *intent) owned(about string, tags map[string]string) bool {
	if tags[ownedTagPrefix+in.name] != "owned" {
		return false
	}
	in.predict(capiimport.EffectUnknown, about, "Remove the tag "+ownedTagPrefix+in.name+" from it.",
		"This resource has the Cluster's owned tag, so CAPZ would overwrite its settings, and delete it with the Cluster.")
	return true
}

func (in *intent) doomGroup(name, fix string) {
	in.doomed = append(in.doomed, "the resource group "+name+" with everything in it")
	in.findings = append(in.findings, finding.Warning(CodeGroupDeletion, groupObject(name),
		"Deleting the Cluster would delete this group and everything in it.", fix))
}

// judgeGroup predicts what ASO does with a ResourceGroup object.
func (in *intent) judgeGroup(r resource) {
	const fix = "Annotate it with " + policyAnnotation + ": skip."
	name := r.azureName()
	if r.deleted() {
		in.doomGroup(name, fix)
	}
	if !r.written() {
		return
	}
	id := resourceID{subscription: in.id.subscription, group: name}.groupID()
	live, known := in.group(id)
	if !known {
		in.checks.Skip(groupObject(name), cmp.Or(in.snapshot.Errors[strings.ToLower(id)], "it was not read; add the output of az group show"))
		in.predict(capiimport.EffectUnknown, groupObject(name), fix,
			"ASO would create this group or replace its tags, and the group could not be read.")
		return
	}
	body := object{"location": live.Location}
	for key, value := range live.Tags {
		tree.Set(body, []string{"tags", key}, value)
	}
	for _, d := range clusterFields.compare(nil, body, object{"location": r.Spec["location"], "tags": r.Spec["tags"]}) {
		in.predict(d.field.effect, groupObject(name), fix, "%s", d.describe())
	}
}

func (in *intent) deletionWarning() daytwo.Finding {
	destroyed := cmp.Or(strings.Join(in.doomed, "; "), "nothing, as long as the reconcile policies stay")
	return finding.Warning(CodeDeletionDestroys, daytwo.ObjectName("Cluster", in.namespace, in.name),
		"Deleting the Cluster would destroy "+destroyed+".",
		"Keep the deletion guard, which capiimport adopt installs. To undo an adoption, use capiimport release; never delete the Cluster API objects yourself.")
}
