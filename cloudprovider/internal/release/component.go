package release

import "slices"

// Component is one of the programs of Kubernetes.
type Component string

// The components.
const (
	APIServer         Component = "kube-apiserver"
	ControllerManager Component = "kube-controller-manager"
	Scheduler         Component = "kube-scheduler"
	Kubelet           Component = "kubelet"
	Proxy             Component = "kube-proxy"
)

// All components, those that take a cloud provider, and those that CSI migration concerns.
var (
	Components         = []Component{APIServer, ControllerManager, Scheduler, Kubelet, Proxy}
	ProviderComponents = []Component{APIServer, ControllerManager, Kubelet}
	StorageComponents  = []Component{ControllerManager, Scheduler, Kubelet}
)

// OnAgents reports whether every node runs it, and not only the control plane.
func (c Component) OnAgents() bool { return c == Kubelet || c == Proxy }

// windowsFlags are those that only the builds for Windows have, so that the table lacks them: addOSFlags
// in cmd/kubelet/app/options and in cmd/kube-proxy/app.
var windowsFlags = map[Component][]string{
	Kubelet: {"windows-service", "windows-priorityclass"},
	Proxy:   {"windows-service", "source-vip", "network-name", "enable-dsr", "root-hnsendpoint-name", "forward-healthcheck-vip"},
}

// TakesOnWindows reports whether the flag is one for Windows nodes alone.
func (c Component) TakesOnWindows(flag string) bool { return slices.Contains(windowsFlags[c], flag) }
