package release

// Removal is what it means to do without a flag or an admission plugin that is gone.
type Removal struct {
	Safe   bool
	Effect string
}

var (
	dockershim = Removal{false, "it was for the kubelet's own Docker support, so the node needs a runtime such as containerd first."}
	leftToCCM  = Removal{true, "with an external provider, only the cloud controller manager reads the cloud's settings."}
	noPort     = Removal{true, "the port that it closed is gone."}
)

// FlagRuntime takes only "remote" from DockerRemoved on.
const (
	FlagRuntime   = "container-runtime"
	DockerRemoved = 24
)

// RemovalOf returns what it means to do without a name that has this value.
func RemovalOf(name, value string) (removal Removal, known bool) {
	switch removal, known = removals[name]; {
	case name == FlagRuntime && value == "docker":
		removal = dockershim
	case removal == noPort && value != "0":
		removal = Removal{false, "whatever uses that port must move to the secure one, with credentials."}
	}
	return removal, known
}

// removals holds those of which more is known than the table says, from each flag's last
// --help and its deprecation notice.
var removals = map[string]Removal{
	FlagProvider: leftToCCM, FlagCloudConfig: leftToCCM,
	"insecure-port": noPort, "port": noPort,
	"network-plugin": dockershim, "cni-bin-dir": dockershim, "cni-conf-dir": dockershim, "docker-endpoint": dockershim,
	"image-pull-progress-deadline":    dockershim,
	FlagRuntime:                       {true, "remote has been its default and its only value since 1.24. Keep container-runtime-endpoint."},
	"pod-infra-container-image":       {true, "the kubelet asks the container runtime for the sandbox image."},
	"azure-container-registry-config": {false, "pulls from ACR then need acr-credential-provider on the node."},
	"pod-eviction-timeout": {true, "eviction goes by taints, and ignores it. For faster eviction, set the API server's " +
		"default-not-ready-toleration-seconds and default-unreachable-toleration-seconds."},
	"PodSecurityPolicy":     {false, "pods are then admitted without those policies. Move to Pod Security Admission first."},
	"SecurityContextDeny":   {false, "pods may then set any security context. Use Pod Security Admission instead."},
	"PodPreset":             {false, "pods no longer get what their PodPresets added."},
	"PersistentVolumeLabel": {false, "volumes that are made by hand then get no zone labels or node affinity. CSI drivers set their own."},
}
