package capiimport

import (
	"slices"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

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

// checkLoadBalancers makes sure that each Service keeps a target once the old Nodes have left.
func (v *survey) checkLoadBalancers() (findings []daytwo.Finding) {
	const check = "that load balancers keep a target"
	if !v.machinesLeft() {
		return nil
	}
	if v.coverage.Check(check); v.Unread[listServices] != "" {
		return []daytwo.Finding{v.unread(check, listServices)}
	}
	targets, oldTargets := sets.New[string](), sets.New[string]()
	for i := range v.Nodes {
		switch node := &v.Nodes[i]; {
		case !ready(node):
		case v.isOld[node.Name] && (!record.Excludes(node.Labels) || v.excludedByUs[node.Name]):
			oldTargets.Insert(node.Name)
		case !metav1.HasLabel(node.ObjectMeta, corev1.LabelNodeExcludeBalancers) && !isVirtual(node): // to some controllers, any value excludes
			targets.Insert(node.Name)
		}
	}
	serving, moving := podIndex{}, sets.New(v.evicted...)
	for _, pod := range v.pods {
		if readiness.Ready(pod) {
			serving.add(pod)
		}
	}
	for _, service := range v.Services {
		if !hasNodePorts(service) || oldTargets.Len() == 0 {
			continue
		}
		object := daytwo.ObjectName("Service", service.Namespace, service.Name)
		if targets.Len() == 0 {
			findings = append(findings, finding.Risk(CodeNoLoadBalancerTarget, object,
				"No Ready Node outside the old pools takes traffic from load balancers, so one that targets Nodes would have none left.",
				"Take the label "+corev1.LabelNodeExcludeBalancers+" off the new pools.\nOr accept this if the load balancer targets pods."))
			continue
		}
		if len(service.Spec.Selector) == 0 {
			continue
		}
		local, served, stays := service.Spec.ExternalTrafficPolicy == corev1.ServiceExternalTrafficPolicyLocal, false, false
		for _, pod := range serving.selected(service.Namespace, &metav1.LabelSelector{MatchLabels: service.Spec.Selector}) {
			node := pod.Spec.NodeName // without Local, any target forwards to it
			served = served || oldTargets.Has(node) || !local && v.isOld[node]
			stays = stays || targets.Has(node) || !local && !v.isOld[node] || moving.Has(pod) && readiness.Workload(pod) != ""
		}
		if served && !stays {
			findings = append(findings, finding.Risk(CodeNoLoadBalancerTarget, object,
				"The only Nodes that serve it are old ones, whose pods will not move. It would go down.",
				"Get one of its pods Ready on a new Node: check its DaemonSet's node selector and tolerations."))
		}
	}
	return findings
}
