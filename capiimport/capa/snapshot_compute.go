package capa

import corev1 "k8s.io/api/core/v1"

// Size is the bounds and the wanted size of a group of nodes.
type Size struct {
	Min     int32 `json:"min"`
	Max     int32 `json:"max"`
	Desired int32 `json:"desired"`
}

// NodeGroup is an EKS managed node group.
type NodeGroup struct {
	Name           string            `json:"name"`
	ARN            string            `json:"arn"`
	Status         string            `json:"status"`
	Version        string            `json:"version"`
	ReleaseVersion string            `json:"releaseVersion,omitempty"`
	RoleARN        string            `json:"roleARN"`
	Size           Size              `json:"size"`
	SubnetIDs      []string          `json:"subnetIDs,omitempty"`
	Labels         map[string]string `json:"labels,omitempty"`
	Taints         []Taint           `json:"taints,omitempty"`
	Tags           map[string]string `json:"tags,omitempty"`

	AMIType               string   `json:"amiType,omitempty"`
	CapacityType          string   `json:"capacityType,omitempty"`
	InstanceTypes         []string `json:"instanceTypes,omitempty"`
	DiskSize              int32    `json:"diskSize,omitempty"`
	LaunchTemplate        string   `json:"launchTemplate,omitempty"`
	LaunchTemplateVersion string   `json:"launchTemplateVersion,omitempty"`
	SSHKeyName            string   `json:"sshKeyName,omitempty"`

	MaxUnavailable           int32 `json:"maxUnavailable,omitempty"`
	MaxUnavailablePercentage int32 `json:"maxUnavailablePercentage,omitempty"`
	// Repair is nil if node repair was never switched on or off.
	Repair *bool `json:"repair,omitempty"`
	// RepairTuned is set if node repair has thresholds or overrides.
	RepairTuned bool `json:"repairTuned,omitempty"`
	// Other names its further settings, as AWS's API does.
	Other []string `json:"other,omitempty"`
	// AutoScalingGroup is the name of the group that EKS runs the nodes in.
	AutoScalingGroup string `json:"autoScalingGroup,omitempty"`
}

// Taint is a taint of a managed node group.
type Taint struct {
	Key string `json:"key"`
	// Value is nil if EKS left it out, which crashes CAPA.
	Value  *string            `json:"value,omitempty"`
	Effect corev1.TaintEffect `json:"effect"`
}

// AutoScalingGroup runs nodes of the cluster, for a managed node group or not.
type AutoScalingGroup struct {
	Name               string            `json:"name"`
	ARN                string            `json:"arn,omitempty"`
	Size               Size              `json:"size"`
	SubnetIDs          []string          `json:"subnetIDs,omitempty"`
	Launch             Launch            `json:"launch,omitzero"`
	SuspendedProcesses []string          `json:"suspendedProcesses,omitempty"`
	Tags               map[string]string `json:"tags,omitempty"`
	// Members leaves out the instances that are terminating, which Leaving counts.
	Members []Member `json:"members,omitempty"`
	Leaving int      `json:"leaving,omitempty"`
	// Retained names the instances whose termination a lifecycle hook abandoned. They stay until they are terminated again.
	Retained []string `json:"retained,omitempty"`
}

// Member is an instance of an Auto Scaling group.
type Member struct {
	ID   string `json:"id"`
	Zone string `json:"zone"`
	// Standby means that it runs, but does not count towards the group's size.
	Standby bool `json:"standby,omitempty"`
}

// Instance is an EC2 instance that has not been terminated.
type Instance struct {
	ID               string            `json:"id"`
	Type             string            `json:"type,omitempty"`
	Architecture     string            `json:"architecture,omitempty"`
	Zone             string            `json:"zone,omitempty"`
	SubnetID         string            `json:"subnetID,omitempty"`
	Spot             bool              `json:"spot,omitempty"`
	Windows          bool              `json:"windows,omitempty"`
	SecurityGroupIDs []string          `json:"securityGroupIDs,omitempty"`
	Tags             map[string]string `json:"tags,omitempty"`
	Metadata         Metadata          `json:"metadata,omitzero"`
	// Addresses counts, by subnet, the IPv4 addresses that it holds for itself and its pods.
	Addresses map[string]int32 `json:"addresses,omitempty"`
	// Profile is the name of the instance profile, and RoleARN is its role.
	Profile string `json:"profile,omitempty"`
	RoleARN string `json:"roleARN,omitempty"`
}

func (g NodeGroup) object() string        { return "NodeGroup/" + g.Name }
func (g AutoScalingGroup) object() string { return "AutoScalingGroup/" + g.Name }

func (s Snapshot) nodeGroup(name string) (NodeGroup, bool) {
	return find(s.NodeGroups, func(g NodeGroup) bool { return g.Name == name })
}

func (s Snapshot) autoScalingGroup(name string) (AutoScalingGroup, bool) {
	return find(s.AutoScalingGroups, func(g AutoScalingGroup) bool { return g.Name == name })
}
