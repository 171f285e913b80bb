package capa

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// leastDisk is the size of the stock images, in GiB.
const leastDisk = 20

// harmlessSettings holds those of a launch template without which nodes work all the same.
var harmlessSettings = []string{
	"Monitoring", "EbsOptimized", "CreditSpecification", "DisableApiTermination", "DisableApiStop",
	"InstanceInitiatedShutdownBehavior", "MaintenanceOptions", "MaxPrice",
	"AssociatePublicIpAddress=false", "DeleteOnTermination=false", "InstanceInterruptionBehavior",
}

// fromTemplate takes what the launch template says, and prefers what a running instance shows.
func (r *replacement) fromTemplate(managed bool, one Instance) {
	t, found := find(r.im.LaunchTemplates, func(t LaunchTemplate) bool { return t.Name == r.launch.Template && t.Version == r.launch.Version })
	if !found && (!managed || r.launch.Template != "") {
		r.unread = cmp.Or(r.im.Errors[PartLaunchTemplates], "the snapshot lacks the launch template of "+r.old)
		severity := daytwo.Warning // as in a snapshot of the first release
		if r.im.failed(PartLaunchTemplates) || r.im.knows(PartLaunchTemplates) {
			severity = daytwo.Blocker
		}
		r.lost.when(true, severity, "image, user data and disk settings: its %s was not read (%s)",
			strings.TrimSpace("launch template "+r.launch.Template), r.unread)
	}
	r.template, r.SSHKeyName, r.groups = t, cmp.Or(r.SSHKeyName, t.SSHKeyName), one.SecurityGroupIDs
	if len(r.groups) == 0 {
		r.groups = t.SecurityGroupIDs
	}
	if r.metadata = cmp.Or(one.Metadata, t.Metadata); r.metadata == (Metadata{}) && managed && r.launch.Template == "" {
		r.metadata = eksMetadata(r.AMIType)
	} else if r.metadata != (Metadata{}) {
		r.metadata = Metadata{
			cmp.Or(r.metadata.Endpoint, "enabled"), cmp.Or(r.metadata.Tokens, "optional"), max(r.metadata.HopLimit, 1), cmp.Or(r.metadata.Tags, "disabled"),
		}
	}
	r.lost.when(t.UserData, daytwo.Blocker, "the user data of its launch template %s, with any kubelet settings in it", t.Name)
	r.lost.when(t.ImageID != "", daytwo.Warning, "the image %s", t.ImageID)
	harmless := func(name string) bool { return slices.Contains(harmlessSettings, name) }
	r.lost.list(daytwo.Blocker, "settings of its launch template", filter(t.Other, func(name string) bool { return !harmless(name) }))
	r.lost.list(daytwo.Warning, "minor settings of its launch template", filter(t.Other, harmless))
	r.lost.when(r.CapacityType != "" && capacityTypes[r.CapacityType] == "", daytwo.Blocker, "capacity type %s", r.CapacityType)
	// EKS deletes this one with the node group, which it cannot while new nodes are in it.
	remoteAccess := func(id string) bool {
		g, _ := r.im.Network.securityGroup(id)
		return strings.HasPrefix(g.Name, "eks-remoteAccess")
	}
	r.lost.list(daytwo.Warning, "the security group for SSH", filter(r.groups, remoteAccess))
	r.groups = filter(r.groups, func(id string) bool { return !remoteAccess(id) })
	r.sortDisks()
}

func (r *replacement) sortDisks() {
	roots := []string{"/dev/xvda", "/dev/sda1"}
	for _, disk := range r.template.Disks {
		switch bottlerocket := strings.HasPrefix(r.AMIType, "BOTTLEROCKET"); {
		case bottlerocket && disk.Device == "/dev/xvdb", !bottlerocket && slices.Contains(roots, disk.Device): // where pods keep their data
			r.root, r.root.Device = disk, ""
		case slices.Contains(roots, disk.Device), disk.Size < 8: // CAPA takes none that is smaller
			r.lost.when(true, daytwo.Warning, "the disk %s", disk.Device)
		default:
			r.disks = append(r.disks, disk)
		}
	}
	r.root.Size = cmp.Or(r.root.Size, r.DiskSize)
}

// eksMetadata is what EKS gives a node group that has no launch template.
func eksMetadata(image string) Metadata {
	if strings.HasPrefix(image, "AL2023") {
		return Metadata{"enabled", "required", 1, "disabled"}
	}
	return Metadata{"enabled", "optional", 2, "disabled"}
}

// String says it in CAPA's terms.
func (m Metadata) String() string {
	return fmt.Sprintf("httpEndpoint %s, httpTokens %s, hop limit %d, instanceMetadataTags %s", m.Endpoint, m.Tokens, m.HopLimit, m.Tags)
}

// needsTemplate lists what a node group without a launch template would lose.
func (r *replacement) needsTemplate(image string) (needs losses) {
	needs.list(daytwo.Blocker, "security groups", filter(r.groups, func(id string) bool { return id != r.im.Cluster.ClusterSecurityGroupID }))
	needs.when(r.metadata != Metadata{} && r.metadata != eksMetadata(image), daytwo.Blocker,
		"instance metadata settings (%s); the new nodes get %s, and at a hop limit of 1 pods lose the node role's credentials", r.metadata, eksMetadata(image))
	needs.when(r.root.Encrypted || r.root.EncryptionKey != "", daytwo.Blocker, "%s", strings.TrimSpace("the encryption of its disk "+r.root.EncryptionKey))
	needs.when(r.root.Type != "" || r.root.IOPS+r.root.Throughput > 0, daytwo.Warning,
		"the type and speed of its disk (%s, %d IOPS, %d MiB/s)", r.root.Type, r.root.IOPS, r.root.Throughput)
	needs.list(daytwo.Blocker, "further disks", names(r.disks, func(d Disk) string { return d.Device }))
	needs.when(r.SSHKeyName != "", daytwo.Warning, "SSH key %s", r.SSHKeyName)
	needs.when(r.tagsInstances, daytwo.Warning, "tags on its instances; they go on the node group only")
	needs.list(daytwo.Blocker, "labels that EKS refuses on a node group, for their key or their empty value",
		filter(sortedKeys(r.Labels), func(key string) bool { return eksRefusesLabel(key, r.Labels[key]) }))
	return needs
}

// machineSpec is that of an AWSMachine, or an awsLaunchTemplate, which has fewer fields.
type machineSpec struct {
	InstanceType       string `json:"instanceType"`
	IAMInstanceProfile string `json:"iamInstanceProfile,omitempty"`
	// SSHKeyName is empty for none. Left out, it would mean the key "default".
	SSHKeyName string `json:"sshKeyName"`
	AMI        struct {
		EKSLookupType string `json:"eksLookupType"`
	} `json:"ami"`
	CloudInit struct {
		InsecureSkipSecretsManager bool `json:"insecureSkipSecretsManager"`
	} `json:"cloudInit,omitzero"`
	RootVolume               Disk              `json:"rootVolume,omitzero"`
	NonRootVolumes           []Disk            `json:"nonRootVolumes,omitempty"`
	Metadata                 Metadata          `json:"instanceMetadataOptions,omitzero"`
	Subnet                   idSpec            `json:"subnet,omitzero"`
	AdditionalSecurityGroups []idSpec          `json:"additionalSecurityGroups,omitempty"`
	SecurityGroupOverrides   map[string]string `json:"securityGroupOverrides,omitempty"`
	AdditionalTags           map[string]string `json:"additionalTags,omitempty"`
	SpotMarketOptions        *struct{}         `json:"spotMarketOptions,omitempty"`
}

type idSpec struct {
	ID string `json:"id"`
}

// machine returns what an AWSMachine and a launch template have in common.
func (r *replacement) machine(lookup string, overrides bool) machineSpec {
	machine := machineSpec{InstanceType: r.MachineType, SSHKeyName: r.SSHKeyName, RootVolume: r.root, NonRootVolumes: r.disks, Metadata: r.metadata}
	if machine.AMI.EKSLookupType = lookup; r.root != (Disk{}) {
		machine.RootVolume.Size = max(r.root.Size, leastDisk)
	}
	if !r.im.capa.has(hasMetadataOptions) {
		r.lost.when(true, daytwo.Warning, "instance metadata settings, which CAPA %s cannot set", r.im.capa)
		machine.Metadata = Metadata{}
	} else if r.metadata == (Metadata{}) { // CAPA's default would cut pods off, and turn IMDSv1 on
		machine.Metadata = Metadata{"enabled", "required", 2, "disabled"}
		r.lost.when(true, daytwo.Warning, "instance metadata settings, which were not read; the new nodes get %s", machine.Metadata)
	}
	r.placeInGroups(&machine, overrides)
	return machine
}

func (r *replacement) isTagged(group string) bool {
	g, _ := r.im.Network.securityGroup(group)
	_, tagged := g.Tags[cloudKey(r.im.Cluster.Name)]
	return tagged || group == r.im.Cluster.ClusterSecurityGroupID
}

// additionalGroupClashes reports whether CAPA's node-eks-additional would be a second tagged group.
func (r *replacement) additionalGroupClashes(tagged string) bool {
	id := r.im.overrideGroup()
	return id != "" && id != tagged && r.isTagged(id)
}

// placeInGroups leaves a node one security group with the cluster's tag: both load balancer
// controllers fail on a node with two. CAPA adds the cluster's own, and node-eks-additional.
func (r *replacement) placeInGroups(machine *machineSpec, overrides bool) {
	keep := r.im.Cluster.ClusterSecurityGroupID
	plain := filter(r.groups, func(id string) bool { return !r.isTagged(id) && id != r.im.overrideGroup() })
	if own, found := find(r.groups, r.isTagged); found && overrides && !slices.Contains(r.groups, keep) {
		keep, machine.SecurityGroupOverrides = own, map[string]string{"node": own}
	}
	if r.additionalGroupClashes(keep) && overrides {
		machine.SecurityGroupOverrides = merge(machine.SecurityGroupOverrides, map[string]string{extraGroupRole: cmp.Or(cmp.Or(plain...), keep)})
		plain = plain[min(len(plain), 1):]
	} else if r.additionalGroupClashes(keep) {
		r.report(finding.Risk, CodeControllerFault, fmt.Sprintf("CAPA %s puts new nodes in both %s and %s, which have the tag %s. Load balancers cannot then use them.",
			r.im.capa, keep, r.im.overrideGroup(), cloudKey(r.im.Cluster.Name)), "Upgrade CAPA, or remove that tag from the second security group.")
	}
	for _, id := range plain {
		machine.AdditionalSecurityGroups = append(machine.AdditionalSecurityGroups, idSpec{id})
	}
	r.lost.list(daytwo.Blocker, "further security groups with the tag "+cloudKey(r.im.Cluster.Name)+" (the new nodes get "+keep+", and load balancers cannot use a node with two)",
		filter(r.groups, func(id string) bool { return id != keep && r.isTagged(id) }))
}
