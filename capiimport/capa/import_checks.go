package capa

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

func isBlocker(f daytwo.Finding) bool { return f.Severity == daytwo.Blocker }

// checkKind reports a cluster for which nothing else is worth checking.
func (c Cluster) checkKind() []daytwo.Finding {
	switch {
	case c.Connector:
		return []daytwo.Finding{finding.Blocker(CodeUnsupportedCluster, c.object(),
			"This is an EKS Connector registration, not an EKS control plane, so CAPA cannot adopt it.", "Manage the cluster where it runs.")}
	case c.Outpost:
		return []daytwo.Finding{finding.Blocker(CodeUnsupportedCluster, c.object(),
			"This is a local cluster on Outposts, which CAPA has no settings for.", "Keep managing it through EKS.")}
	}
	return nil
}

func (im importer) checkCluster() []daytwo.Finding {
	var findings []daytwo.Finding
	c := im.Cluster
	if c.Status != "ACTIVE" {
		findings = append(findings, finding.Blocker(CodeClusterNotActive, c.object(),
			"The cluster is "+c.Status+", so its settings may not be final.", "Wait until EKS shows it as ACTIVE, or repair it, and plan again."))
	}
	if c.AutoMode {
		findings = append(findings, finding.Warning(CodeAutoMode, c.object(),
			"The cluster uses EKS Auto Mode, which CAPA has no settings for. CAPA will manage the control plane and leave Auto Mode's nodes alone.",
			"Keep managing Auto Mode through EKS."))
	}
	if im.disablesCNI() {
		findings = append(findings, finding.Warning(CodeCNIDisabled, c.object(),
			"There is no aws-node DaemonSet, so the manifest sets vpcCni.disable. CAPA then deletes aws-node whenever it finds one.",
			"Check that this cluster runs without the Amazon VPC CNI."))
	}
	if _, managed := im.addon("vpc-cni"); managed && im.knows(PartWorkload) && im.Workload.AWSNode == nil {
		findings = append(findings, finding.Blocker(CodeResourceMissing, "DaemonSet/kube-system/aws-node",
			"The vpc-cni addon is installed but its DaemonSet is missing. CAPA would fail without the DaemonSet, and refuses vpcCni.disable beside the addon.",
			"Repair or remove the addon.\nIf the objects came from a file, dump all of kube-system's DaemonSets."))
	}
	for _, addon := range im.Addons {
		if !slices.Contains([]string{"ACTIVE", "DEGRADED"}, addon.Status) {
			findings = append(findings, finding.Blocker(CodeClusterNotActive, addon.resource().object,
				"The addon is "+addon.Status+", and CAPA would wait for it on every reconcile.", "Wait until the addon is ACTIVE, or repair it, and plan again."))
		}
		if addon.Configuration == "" && im.capa.has(comparesAddonSettings) && !im.capa.has(emptySettingsAreEqual) {
			findings = append(findings, finding.Risk(CodeControllerFault, addon.resource().object,
				fmt.Sprintf("The addon has no configuration, and CAPA %s would update such an addon on every reconcile.", im.capa),
				fmt.Sprintf("Upgrade CAPA to v%s or later.", emptySettingsAreEqual)))
		}
	}
	for _, cidr := range c.PublicCIDRs {
		if prefix, err := netip.ParsePrefix(cidr); err == nil && prefix.Masked().String() != cidr {
			findings = append(findings, finding.Risk(CodeControllerFault, c.object(),
				fmt.Sprintf("CAPA rewrites the public access range %s as %s.", cidr, prefix.Masked()), "Change the cluster's publicAccessCidrs to that spelling first."))
		}
	}
	if auth := im.auth(); !im.capa.has(mapsPoolRoles) && (auth == nil || !auth.has(nodeMapping(c.defaultNodeRole()))) {
		findings = append(findings, finding.Risk(CodeControllerFault, awsAuth,
			fmt.Sprintf("CAPA %s adds its default node role %s to aws-auth, unless it is there already.", im.capa, c.defaultNodeRole()),
			fmt.Sprintf("Upgrade CAPA to v%s or later.", mapsPoolRoles)))
	}
	role, looked := im.role(lastSegment(c.RoleARN))
	if looked && role.ARN == "" {
		findings = append(findings, finding.Risk(CodeResourceMissing, "Role/"+role.Name,
			"The cluster's IAM role does not exist, so CAPA's reconcile would fail.", "Create the role again, under the same name."))
	}
	if key := cloudKey(im.options.Name); role.Tags[key] == owned {
		findings = append(findings, handsOver("Role/"+role.Name, key, "detach its other policies, and may delete it with the cluster"))
	}
	return findings
}

func handsOver(object, key, consequence string) daytwo.Finding {
	return finding.Blocker(CodeOwnedByCAPA, object, fmt.Sprintf("The tag %s tells CAPA that it owns this resource, so CAPA would %s.", key, consequence),
		"Remove that tag.\nOr give the Cluster another name, with --cluster-name.")
}

func (im importer) checkNetwork(listed []Subnet) []daytwo.Finding {
	var findings []daytwo.Finding
	c, n, key := im.Cluster, im.Network, capaKey(im.options.Name)
	if n.VPC.Tags[key] == owned {
		findings = append(findings, handsOver(n.VPC.resource().object, key, "rewrite its routes, and delete it with the cluster"))
	}
	for _, group := range filter(n.SecurityGroups, func(g SecurityGroup) bool { return g.Tags[key] == owned }) {
		f := handsOver(group.resource().object, key, "delete it with the cluster")
		f.Severity = daytwo.Warning
		findings = append(findings, f)
	}
	for _, bastion := range n.bastionsOf(im.options.Name) {
		findings = append(findings, handsOver("Instance/"+bastion.ID, key, "terminate it as an unwanted bastion"))
	}
	if n.VPC.OwnerID != "" && n.VPC.OwnerID != c.account() {
		findings = append(findings, finding.Warning(CodeSharedVPC, n.VPC.resource().object,
			"The VPC belongs to account "+n.VPC.OwnerID+". Its owner's tags and security groups may not be visible here.",
			"Run CAPA in the cluster's account, so that it sees the same tags."))
	}
	if !spansTwoZones(listed) {
		findings = append(findings, finding.Blocker(CodeResourceMissing, c.object(),
			"CAPA needs subnets in two zones, but the cluster's that still exist do not span two: "+strings.Join(c.SubnetIDs, ", "),
			"Give the cluster subnets in two zones."))
	}
	switch {
	case n.hasClusterGroup(c.Name):
	case c.ClusterSecurityGroupID == "":
		findings = append(findings, im.clusterGroupUnknown())
	default:
		findings = append(findings, finding.Blocker(CodeResourceMissing, "SecurityGroup/"+c.ClusterSecurityGroupID,
			"No security group has the tag aws:eks:cluster-name="+c.Name+", which CAPA finds the cluster's group by.",
			"Update the cluster, so that EKS restores its security group."))
	}
	if im.overrideGroup() == "" {
		findings = append(findings, finding.Risk(CodeResourceMissing, c.object(),
			"The cluster has no security group that the manifests could name as node-eks-additional, so CAPA would create one.",
			"Attach a security group to the cluster, or accept this risk."))
	}
	return findings
}

func (s Snapshot) clusterGroupUnknown() daytwo.Finding {
	return finding.Warning(CodeInputUnknown, s.Cluster.object(), "EKS did not name the cluster's security group, which CAPA needs.",
		"Check that a security group has the tag aws:eks:cluster-name="+s.Cluster.Name+".")
}

func (n Network) hasClusterGroup(eksName string) bool {
	return slices.ContainsFunc(n.SecurityGroups, func(g SecurityGroup) bool { return g.Tags["aws:eks:cluster-name"] == eksName })
}

func (n Network) bastionsOf(cluster string) []Instance {
	return filter(n.Bastions, func(i Instance) bool { _, ok := i.Tags[capaKey(cluster)]; return ok })
}

// overrideGroup picks a security group to stand in for the one CAPA would create.
func (s Snapshot) overrideGroup() string {
	id, _ := find(append(slices.Clone(s.Cluster.SecurityGroupIDs), s.Cluster.ClusterSecurityGroupID), func(id string) bool {
		_, exists := s.Network.securityGroup(id)
		return exists
	})
	return id
}

// disablesCNI needs proof, because vpcCni.disable deletes aws-node.
func (s Snapshot) disablesCNI() bool {
	_, managed := s.addon("vpc-cni")
	return !managed && s.knows(PartWorkload) && s.Workload.AWSNode == nil
}
