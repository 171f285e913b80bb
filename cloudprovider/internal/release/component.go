package release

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
