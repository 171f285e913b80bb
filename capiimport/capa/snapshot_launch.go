package capa

// LaunchTemplate is the version of a launch template that a pool uses, or a launch
// configuration, which has no version.
type LaunchTemplate struct {
	Name             string   `json:"name"`
	Version          string   `json:"version,omitempty"`
	ImageID          string   `json:"imageID,omitempty"`
	InstanceType     string   `json:"instanceType,omitempty"`
	SSHKeyName       string   `json:"sshKeyName,omitempty"`
	SecurityGroupIDs []string `json:"securityGroupIDs,omitempty"`
	Metadata         Metadata `json:"metadata,omitzero"`
	Disks            []Disk   `json:"disks,omitempty"`
	Spot             bool     `json:"spot,omitempty"`
	// UserData says that there is some. It may hold secrets, and is not kept.
	UserData bool `json:"userData,omitempty"`
	// Tags holds those that it gives to instances and volumes.
	Tags map[string]string `json:"tags,omitempty"`
	// Other names its further settings, as AWS's API does.
	Other []string `json:"other,omitempty"`
}

// Metadata holds the settings of the instance metadata service. Its JSON is that of
// CAPA's instanceMetadataOptions.
type Metadata struct {
	Endpoint string `json:"httpEndpoint,omitempty"`
	Tokens   string `json:"httpTokens,omitempty"`
	HopLimit int32  `json:"httpPutResponseHopLimit,omitempty"`
	Tags     string `json:"instanceMetadataTags,omitempty"`
}

// Disk is an EBS volume of each instance. Its JSON is that of CAPA's volumes.
type Disk struct {
	Device        string `json:"deviceName,omitempty"`
	Size          int32  `json:"size,omitempty"`
	Type          string `json:"type,omitempty"`
	IOPS          int32  `json:"iops,omitempty"`
	Throughput    int32  `json:"throughput,omitempty"`
	Encrypted     bool   `json:"encrypted,omitempty"`
	EncryptionKey string `json:"encryptionKey,omitempty"`
}

// Launch is what an Auto Scaling group launches.
type Launch struct {
	// Template and Version name a [LaunchTemplate].
	Template string `json:"template,omitempty"`
	Version  string `json:"version,omitempty"`
	// InstanceTypes holds those of a mixed instances policy, and Weights what each counts for.
	InstanceTypes []string         `json:"instanceTypes,omitempty"`
	Weights       map[string]int32 `json:"weights,omitempty"`
	// CapacityUnit is "vcpu" or "memory-mib" if the group's sizes count those.
	CapacityUnit string `json:"capacityUnit,omitempty"`
	// SpotPercent is the share of Spot instances in the capacity above OnDemandBase.
	OnDemandBase int32 `json:"onDemandBase,omitempty"`
	SpotPercent  int32 `json:"spotPercent,omitempty"`
	// LoadBalancers holds the target groups and Classic load balancers that instances join.
	LoadBalancers []string `json:"loadBalancers,omitempty"`
	// These hold the names of its lifecycle hooks, scaling policies and scheduled actions.
	LaunchHooks      []string `json:"launchHooks,omitempty"`
	TerminationHooks []string `json:"terminationHooks,omitempty"`
	Policies         []string `json:"policies,omitempty"`
	Schedules        []string `json:"schedules,omitempty"`
	// Other names the group's further settings, as AWS's API does.
	Other []string `json:"other,omitempty"`
}
