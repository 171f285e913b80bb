package rancherapi

// The fields are the drivers' flags as Rancher names and types them: those of
// rancher/machine v0.15.0-rancher144, docker-machine-driver-harvester v1.0.6 and
// docker-machine-driver-linode v0.1.16. Numbers are text. The default tag is what
// Rancher fills in when a config is created without the field.

// Amazonec2Config is an EC2 instance. Zone is one letter, and Tags is "k1,v1,k2,v2".
type Amazonec2Config struct {
	AccessKey               string   `json:"accessKey,omitempty"`
	AMI                     string   `json:"ami,omitempty"`
	BlockDurationMinutes    string   `json:"blockDurationMinutes,omitempty" default:"0"`
	DeviceName              string   `json:"deviceName,omitempty"`
	EnablePrimaryIPv6       *bool    `json:"enablePrimaryIpv6,omitempty"`
	EncryptEBSVolume        *bool    `json:"encryptEbsVolume,omitempty"`
	Endpoint                string   `json:"endpoint,omitempty"`
	HTTPEndpoint            string   `json:"httpEndpoint,omitempty"`
	HTTPProtocolIPv6        string   `json:"httpProtocolIpv6,omitempty" default:"disabled"`
	HTTPTokens              string   `json:"httpTokens,omitempty"`
	IamInstanceProfile      string   `json:"iamInstanceProfile,omitempty"`
	InsecureTransport       *bool    `json:"insecureTransport,omitempty"`
	InstanceType            string   `json:"instanceType,omitempty" default:"t2.micro"`
	IPv6AddressCount        string   `json:"ipv6AddressCount,omitempty" default:"0"`
	IPv6AddressOnly         *bool    `json:"ipv6AddressOnly,omitempty"`
	KeyPairName             string   `json:"keypairName,omitempty"`
	KMSKey                  string   `json:"kmsKey,omitempty"`
	Monitoring              *bool    `json:"monitoring,omitempty"`
	OpenPort                []string `json:"openPort,omitempty"`
	PrivateAddressOnly      *bool    `json:"privateAddressOnly,omitempty"`
	Region                  string   `json:"region,omitempty" default:"us-east-1"`
	RequestSpotInstance     *bool    `json:"requestSpotInstance,omitempty"`
	Retries                 string   `json:"retries,omitempty" default:"5"`
	RootSize                string   `json:"rootSize,omitempty" default:"16"`
	SecretKey               string   `json:"secretKey,omitempty"`
	SecurityGroup           []string `json:"securityGroup,omitempty" default:"rancher-nodes"`
	SecurityGroupReadOnly   *bool    `json:"securityGroupReadonly,omitempty"`
	SessionToken            string   `json:"sessionToken,omitempty"`
	SpotPrice               string   `json:"spotPrice,omitempty" default:"0.50"`
	SSHKeyContents          string   `json:"sshKeyContents,omitempty"`
	SSHUser                 string   `json:"sshUser,omitempty" default:"ubuntu"`
	SubnetID                string   `json:"subnetId,omitempty"`
	Tags                    string   `json:"tags,omitempty"`
	UseEBSOptimizedInstance *bool    `json:"useEbsOptimizedInstance,omitempty"`
	UsePrivateAddress       *bool    `json:"usePrivateAddress,omitempty"`
	UserData                string   `json:"userdata,omitempty"`
	VolumeType              string   `json:"volumeType,omitempty" default:"gp2"`
	VPCID                   string   `json:"vpcId,omitempty"`
	Zone                    string   `json:"zone,omitempty" default:"a"`
}

// AzureConfig is an Azure virtual machine.
type AzureConfig struct {
	AcceleratedNetworking     *bool    `json:"acceleratedNetworking,omitempty"`
	AvailabilitySet           string   `json:"availabilitySet,omitempty" default:"docker-machine"`
	AvailabilityZone          string   `json:"availabilityZone,omitempty"`
	ClientID                  string   `json:"clientId,omitempty"`
	ClientSecret              string   `json:"clientSecret,omitempty"`
	CustomData                string   `json:"customData,omitempty"`
	DiskSize                  string   `json:"diskSize,omitempty" default:"30"`
	DNS                       string   `json:"dns,omitempty"`
	DockerPort                string   `json:"dockerPort,omitempty" default:"2376"`
	EnablePublicIPStandardSKU *bool    `json:"enablePublicIpStandardSku,omitempty"`
	Environment               string   `json:"environment,omitempty" default:"AzurePublicCloud"`
	FaultDomainCount          string   `json:"faultDomainCount,omitempty" default:"3"`
	Image                     string   `json:"image,omitempty" default:"canonical:ubuntu-24_04-lts:server-gen1:latest"`
	Location                  string   `json:"location,omitempty" default:"westus"`
	ManagedDisks              *bool    `json:"managedDisks,omitempty"`
	NoPublicIP                *bool    `json:"noPublicIp,omitempty"`
	NSG                       string   `json:"nsg,omitempty"`
	OpenPort                  []string `json:"openPort,omitempty"`
	Plan                      string   `json:"plan,omitempty"`
	PrivateIPAddress          string   `json:"privateIpAddress,omitempty"`
	ResourceGroup             string   `json:"resourceGroup,omitempty" default:"docker-machine"`
	Size                      string   `json:"size,omitempty" default:"Standard_D2_v2"`
	SSHUser                   string   `json:"sshUser,omitempty" default:"docker-user"`
	StaticPublicIP            *bool    `json:"staticPublicIp,omitempty"`
	StorageType               string   `json:"storageType,omitempty" default:"Standard_LRS"`
	Subnet                    string   `json:"subnet,omitempty" default:"docker-machine"`
	SubnetPrefix              string   `json:"subnetPrefix,omitempty" default:"192.168.0.0/16"`
	SubscriptionID            string   `json:"subscriptionId,omitempty"`
	Tags                      string   `json:"tags,omitempty"`
	TenantID                  string   `json:"tenantId,omitempty"`
	UpdateDomainCount         string   `json:"updateDomainCount,omitempty" default:"5"`
	UsePrivateIP              *bool    `json:"usePrivateIp,omitempty"`
	VNet                      string   `json:"vnet,omitempty" default:"docker-machine-vnet"`
}

// DigitaloceanConfig is a DigitalOcean droplet.
type DigitaloceanConfig struct {
	AccessToken       string `json:"accessToken,omitempty"`
	Backups           *bool  `json:"backups,omitempty"`
	Image             string `json:"image,omitempty" default:"ubuntu-20-04-x64"`
	IPv6              *bool  `json:"ipv6,omitempty"`
	Monitoring        *bool  `json:"monitoring,omitempty"`
	PrivateNetworking *bool  `json:"privateNetworking,omitempty"`
	Region            string `json:"region,omitempty" default:"nyc3"`
	Size              string `json:"size,omitempty" default:"s-1vcpu-1gb"`
	SSHKeyContents    string `json:"sshKeyContents,omitempty"`
	SSHKeyFingerprint string `json:"sshKeyFingerprint,omitempty"`
	SSHPort           string `json:"sshPort,omitempty" default:"22"`
	SSHUser           string `json:"sshUser,omitempty" default:"root"`
	Tags              string `json:"tags,omitempty"`
	UserData          string `json:"userdata,omitempty"`
}

// HarvesterConfig is a Harvester virtual machine. DiskInfo and NetworkInfo hold JSON.
type HarvesterConfig struct {
	CloudConfig           string `json:"cloudConfig,omitempty"`
	ClusterID             string `json:"clusterId,omitempty"`
	ClusterName           string `json:"clusterName,omitempty"`
	ClusterType           string `json:"clusterType,omitempty"`
	CPUCount              string `json:"cpuCount,omitempty" default:"2"`
	CPUModel              string `json:"cpuModel,omitempty"`
	CPUPinning            *bool  `json:"cpuPinning,omitempty"`
	DiskBus               string `json:"diskBus,omitempty"`
	DiskInfo              string `json:"diskInfo,omitempty"`
	DiskSize              string `json:"diskSize,omitempty" default:"0"`
	EnableEFI             *bool  `json:"enableEfi,omitempty"`
	EnableSecureBoot      *bool  `json:"enableSecureBoot,omitempty"`
	EnableTPM             *bool  `json:"enableTpm,omitempty"`
	ImageName             string `json:"imageName,omitempty"`
	IsolateEmulatorThread *bool  `json:"isolateEmulatorThread,omitempty"`
	KeyPairName           string `json:"keyPairName,omitempty"`
	KubeconfigContent     string `json:"kubeconfigContent,omitempty"`
	MemorySize            string `json:"memorySize,omitempty" default:"4"`
	NetworkData           string `json:"networkData,omitempty"`
	NetworkInfo           string `json:"networkInfo,omitempty"`
	NetworkModel          string `json:"networkModel,omitempty"`
	NetworkName           string `json:"networkName,omitempty"`
	NetworkType           string `json:"networkType,omitempty"`
	ReservedMemorySize    string `json:"reservedMemorySize,omitempty" default:"-1"`
	SSHPassword           string `json:"sshPassword,omitempty"`
	SSHPort               string `json:"sshPort,omitempty" default:"22"`
	SSHPrivateKeyPath     string `json:"sshPrivateKeyPath,omitempty"`
	SSHUser               string `json:"sshUser,omitempty" default:"root"`
	UserData              string `json:"userData,omitempty"`
	VGPUInfo              string `json:"vgpuInfo,omitempty"`
	VMAffinity            string `json:"vmAffinity,omitempty"`
	VMNamespace           string `json:"vmNamespace,omitempty" default:"default"`
}

// LinodeConfig is a Linode instance.
type LinodeConfig struct {
	AuthorizedUsers string `json:"authorizedUsers,omitempty"`
	CreatePrivateIP *bool  `json:"createPrivateIp,omitempty"`
	DockerPort      string `json:"dockerPort,omitempty" default:"2376"`
	Image           string `json:"image,omitempty" default:"linode/ubuntu18.04"`
	InstanceType    string `json:"instanceType,omitempty" default:"g6-standard-4"`
	Label           string `json:"label,omitempty"`
	Region          string `json:"region,omitempty" default:"us-east"`
	RootPass        string `json:"rootPass,omitempty"`
	SSHPort         string `json:"sshPort,omitempty" default:"22"`
	SSHUser         string `json:"sshUser,omitempty"`
	StackScript     string `json:"stackscript,omitempty"`
	StackScriptData string `json:"stackscriptData,omitempty"`
	SwapSize        string `json:"swapSize,omitempty" default:"512"`
	Tags            string `json:"tags,omitempty"`
	Token           string `json:"token,omitempty"`
	UAPrefix        string `json:"uaPrefix,omitempty"`
}

// OpenstackConfig is an OpenStack server.
type OpenstackConfig struct {
	ActiveTimeout               string `json:"activeTimeout,omitempty" default:"200"`
	ApplicationCredentialID     string `json:"applicationCredentialId,omitempty"`
	ApplicationCredentialName   string `json:"applicationCredentialName,omitempty"`
	ApplicationCredentialSecret string `json:"applicationCredentialSecret,omitempty"`
	AuthURL                     string `json:"authUrl,omitempty"`
	AvailabilityZone            string `json:"availabilityZone,omitempty"`
	BootFromVolume              *bool  `json:"bootFromVolume,omitempty"`
	CACert                      string `json:"cacert,omitempty"`
	ConfigDrive                 *bool  `json:"configDrive,omitempty"`
	DomainID                    string `json:"domainId,omitempty"`
	DomainName                  string `json:"domainName,omitempty"`
	EndpointType                string `json:"endpointType,omitempty"`
	FlavorID                    string `json:"flavorId,omitempty"`
	FlavorName                  string `json:"flavorName,omitempty"`
	FloatingIPPool              string `json:"floatingipPool,omitempty"`
	ImageID                     string `json:"imageId,omitempty"`
	ImageName                   string `json:"imageName,omitempty"`
	Insecure                    *bool  `json:"insecure,omitempty"`
	IPVersion                   string `json:"ipVersion,omitempty" default:"4"`
	KeyPairName                 string `json:"keypairName,omitempty"`
	NetID                       string `json:"netId,omitempty"`
	NetName                     string `json:"netName,omitempty"`
	NovaNetwork                 *bool  `json:"novaNetwork,omitempty"`
	Password                    string `json:"password,omitempty"`
	PrivateKeyFile              string `json:"privateKeyFile,omitempty"`
	Region                      string `json:"region,omitempty"`
	SecGroups                   string `json:"secGroups,omitempty"`
	ServerGroupID               string `json:"serverGroupId,omitempty"`
	ServerGroupName             string `json:"serverGroupName,omitempty"`
	SSHPort                     string `json:"sshPort,omitempty" default:"22"`
	SSHUser                     string `json:"sshUser,omitempty" default:"root"`
	TenantDomainID              string `json:"tenantDomainId,omitempty"`
	TenantDomainName            string `json:"tenantDomainName,omitempty"`
	TenantID                    string `json:"tenantId,omitempty"`
	TenantName                  string `json:"tenantName,omitempty"`
	UserDataFile                string `json:"userDataFile,omitempty"`
	UserDomainID                string `json:"userDomainId,omitempty"`
	UserDomainName              string `json:"userDomainName,omitempty"`
	UserID                      string `json:"userId,omitempty"`
	Username                    string `json:"username,omitempty"`
	VolumeDevicePath            string `json:"volumeDevicePath,omitempty"`
	VolumeID                    string `json:"volumeId,omitempty"`
	VolumeName                  string `json:"volumeName,omitempty"`
	VolumeSize                  string `json:"volumeSize,omitempty" default:"0"`
	VolumeType                  string `json:"volumeType,omitempty"`
}

// VmwarevsphereConfig is a vSphere virtual machine. Sizes are megabytes.
type VmwarevsphereConfig struct {
	Boot2DockerURL          string   `json:"boot2dockerUrl,omitempty"`
	CfgParam                []string `json:"cfgparam,omitempty"`
	CloneFrom               string   `json:"cloneFrom,omitempty"`
	CloudConfig             string   `json:"cloudConfig,omitempty"`
	CloudInit               string   `json:"cloudinit,omitempty"`
	ContentLibrary          string   `json:"contentLibrary,omitempty"`
	CPUCount                string   `json:"cpuCount,omitempty" default:"2"`
	CreationType            string   `json:"creationType,omitempty" default:"legacy"`
	CustomAttribute         []string `json:"customAttribute,omitempty"`
	Datacenter              string   `json:"datacenter,omitempty"`
	Datastore               string   `json:"datastore,omitempty"`
	DatastoreCluster        string   `json:"datastoreCluster,omitempty"`
	DiskSize                string   `json:"diskSize,omitempty" default:"20480"`
	Folder                  string   `json:"folder,omitempty"`
	GracefulShutdownTimeout string   `json:"gracefulShutdownTimeout,omitempty" default:"0"`
	HostSystem              string   `json:"hostsystem,omitempty"`
	MemorySize              string   `json:"memorySize,omitempty" default:"2048"`
	Network                 []string `json:"network,omitempty"`
	OS                      string   `json:"os,omitempty" default:"linux"`
	Password                string   `json:"password,omitempty"`
	Pool                    string   `json:"pool,omitempty"`
	SSHPassword             string   `json:"sshPassword,omitempty" default:"tcuser"`
	SSHPort                 string   `json:"sshPort,omitempty" default:"22"`
	SSHUser                 string   `json:"sshUser,omitempty" default:"docker"`
	SSHUserGroup            string   `json:"sshUserGroup,omitempty" default:"staff"`
	Tag                     []string `json:"tag,omitempty"`
	Username                string   `json:"username,omitempty"`
	VAppIPAllocationPolicy  string   `json:"vappIpallocationpolicy,omitempty"`
	VAppIPProtocol          string   `json:"vappIpprotocol,omitempty"`
	VAppProperty            []string `json:"vappProperty,omitempty"`
	VAppTransport           string   `json:"vappTransport,omitempty"`
	VCenter                 string   `json:"vcenter,omitempty"`
	VCenterPort             string   `json:"vcenterPort,omitempty" default:"443"`
}
