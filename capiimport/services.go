package capiimport

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/internal/readiness"
	"github.com/daytwo/daytwo/capiimport/internal/record"
	"github.com/daytwo/daytwo/internal/finding"
)

// hasNodePorts includes the type NodePort, behind which an Ingress's load balancer can stand.
func hasNodePorts(service corev1.Service) bool {
	return service.Spec.Type == corev1.ServiceTypeLoadBalancer || service.Spec.Type == corev1.ServiceTypeNodePort
}

// balanced reports whether a load balancer may send traffic to the Nodes themselves.
func (s MigrationSnapshot) balanced() bool {
	return s.Unread[listServices] != "" || slices.ContainsFunc(s.Services, hasNodePorts)
}

// checkServices makes sure that each Service keeps a pod, and its load balancer a target, once the old Nodes have left.
func (v *survey) checkServices() (findings []daytwo.Finding) {
	const check = "that Services keep a pod, and load balancers a target"
	if !v.machinesLeft() {
		return nil
	}
	if v.coverage.Check(check); v.Unread[listServices] != "" {
		return []daytwo.Finding{v.unread(check, listServices)}
	}
	targets, oldTargets := sets.New[string](), sets.New[string]()
	for i := range v.Nodes {
		switch node := &v.Nodes[i]; {
		case !readiness.NodeReady(node):
		case v.isOld[node.Name] && (!record.Excludes(node.Labels) || v.excludedByUs[node.Name]):
			oldTargets.Insert(node.Name)
		case !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) && !isVirtual(node): // to some controllers, any value excludes
			targets.Insert(node.Name)
		}
	}
	serving, moving := v.readyPods(), sets.New(v.evicted...)
	const runDaemonSet = "Get one of its pods Ready on a new Node: check its DaemonSet's nodeSelector and tolerations."
	for _, service := range v.Services {
		pods := serving.behind(service)
		local, served, stays, outlasts := service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal, false, false, false
		for _, pod := range pods {
			node := pod.Spec.NodeName // without Local, any target forwards to it
			served = served || oldTargets.Has(node) || !local && v.isOld[node]
			stays = stays || targets.Has(node) || !local && !v.isOld[node] || moving.Has(pod) && readiness.Workload(pod) != ""
			outlasts = outlasts || !v.isOld[node] || !staysWithNode(pod) // the loss of any other pod has a finding of its own
		}
		object := daytwo.ObjectName("Service", service.Namespace, service.Name)
		switch balanced := hasNodePorts(service) && oldTargets.Len() > 0; {
		case balanced && targets.Len() == 0:
			findings = append(findings, finding.Risk(CodeNoLoadBalancerTarget, object,
				"No Ready Node outside the old pools takes traffic from load balancers, so a load balancer of Service "+service.Name+" would have no Node left to target.",
				"Take the label "+corev1.LabelNodeExcludeBalancers+" off the new pools.\nOr accept this if the load balancer targets pods."))
		case balanced && served && !stays:
			findings = append(findings, finding.Risk(CodeNoLoadBalancerTarget, object,
				"Only old Nodes serve the load balancer of Service "+service.Name+", from pods that do not move, such as a DaemonSet's. It would go down with those Nodes.", runDaemonSet))
		case len(pods) > 0 && !outlasts:
			findings = append(findings, finding.Risk(CodeServiceUnserved, object,
				"The only Ready pods of Service "+service.Name+" are those of "+workload(pods[0])+" on the old Nodes, and they do not move. The Service would have no endpoints.",
				runDaemonSet+"\nOr accept this if it serves only the old Nodes."))
		}
	}
	return findings
}

// checkNodeLocalServices is for internalTrafficPolicy Local, under which a client reaches only the
// pods of its own Node. Any pod that moves away from such a pod may be its client.
func (v *survey) checkNodeLocalServices(moving []claimant) (findings []daytwo.Finding) {
	const check = "that pods which move still reach the Services with internalTrafficPolicy Local"
	if v.Unread[listServices] != "" {
		if len(moving) > 0 {
			findings = append(findings, v.unread(check, listServices))
		}
		return findings
	}
	var serving podIndex
	for _, service := range v.Services {
		if ptr.Deref(service.Spec.InternalTrafficPolicy, "") != corev1.ServiceInternalTrafficPolicyLocal {
			continue
		}
		if v.coverage.Check(check); serving == nil {
			serving = v.readyPods()
		}
		served, left, tried := sets.New[string](), sets.New[string](), sets.New[*choice]()
		for _, pod := range serving.behind(service) {
			if served.Insert(pod.Spec.NodeName); staysWithNode(pod) {
				left.Insert(pod.Spec.NodeName)
			}
		}
		for _, client := range moving {
			if !left.Has(client.pod.Spec.NodeName) || tried.Has(client.choice) {
				continue
			}
			tried.Insert(client.choice)
			if i := slices.IndexFunc(client.rooms, func(r room) bool { return !served.Has(r.node.Name) }); i >= 0 {
				findings = append(findings, finding.Risk(CodeServiceUnserved, daytwo.ObjectName("Service", service.Namespace, service.Name),
					"Service "+service.Name+" has internalTrafficPolicy: Local, and no Ready pod on the new Node "+client.rooms[i].node.Name+
						". Pods that move there, as those of "+called(workload(client.pod))+" may, could no longer reach it.",
					"Run its DaemonSet on every new Node: check the DaemonSet's nodeSelector and tolerations.\nOr accept this if no pod that moves uses the Service."))
				break
			}
		}
	}
	return findings
}

func (v *survey) readyPods() podIndex {
	index := podIndex{}
	for _, pod := range v.pods {
		if readiness.Ready(pod) {
			index.add(pod)
		}
	}
	return index
}

// behind returns the pods that a Service selects.
func (x podIndex) behind(service corev1.Service) []*corev1.Pod {
	if len(service.Spec.Selector) == 0 || service.Spec.Type == corev1.ServiceTypeExternalName {
		return nil
	}
	return x.selected(service.Namespace, &metav1.LabelSelector{MatchLabels: service.Spec.Selector})
}
