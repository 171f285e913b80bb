package capa

import (
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
)

// These match the keys that the platform or a migration sets, and will set on new nodes
// as needed. Any other is the owner's.
var (
	platformLabel = regexp.MustCompile(`^((beta\.)?kubernetes\.io/(os|arch|hostname|instance-type)$|node\.kubernetes\.io/(instance-type|windows-build)$|` +
		`k8s\.io/cloud-provider-aws$|(topology\.[^/]*|failure-domain\.beta\.kubernetes\.io|feature\.node\.kubernetes\.io|eks\.amazonaws\.com|` +
		`alpha\.eksctl\.io|([^/]*\.)?cluster\.x-k8s\.io|daytwo\.io)/|vpc\.amazonaws\.com/has-trunk-attached$)`)
	platformTaint = regexp.MustCompile(`^(node\.kubernetes\.io/(not-ready|unreachable|unschedulable|\w+-pressure|network-unavailable|out-of-service)$|` +
		`(node\.cloudprovider\.kubernetes\.io|node\.cluster\.x-k8s\.io|aws-node-termination-handler|daytwo\.io)/)|ClusterAutoscaler$`)
	platformTag = regexp.MustCompile(`^(aws:|eks:|kubernetes\.io/cluster/|sigs\.k8s\.io/cluster-api-provider-aws/|daytwo\.io/)|/daytwo\.io/`)

	kubernetesLabel = regexp.MustCompile(`^([^/]*\.)?(kubernetes|k8s)\.io/`)
	kubeletLabel    = regexp.MustCompile(`^([^/]*\.)?(node|kubelet)\.kubernetes\.io/`)
	reservedByEKS   = regexp.MustCompile(`(kubernetes\.io|k8s\.io|eks\.amazonaws\.com)/`)
)

func eksRefusesLabel(key, value string) bool {
	return value == "" || len(key) > 63 || reservedByEKS.MatchString(key)
}

// fromTemplateTags takes the labels and taints that the autoscaler was told of.
func (r *replacement) fromTemplateTags(tags map[string]string) {
	r.Labels = map[string]string{}
	for _, key := range sortedKeys(tags) {
		if label, ok := strings.CutPrefix(key, autoscalerPrefix+"node-template/label/"); ok && !platformLabel.MatchString(label) {
			r.Labels[label] = tags[key]
		}
		value, effect, _ := strings.Cut(tags[key], ":")
		if taint, ok := strings.CutPrefix(key, autoscalerPrefix+"node-template/taint/"); ok && taintEffects[corev1.TaintEffect(effect)] != "" {
			r.Taints = append(r.Taints, Taint{taint, &value, corev1.TaintEffect(effect)})
		}
	}
}

// fromNodes adds what all the Nodes share to what the pool's definition names.
func (r *replacement) fromNodes(nodes []corev1.Node) {
	r.Labels, r.Taints = merge(r.Labels), filter(r.Taints, func(t Taint) bool { return t.Key != capiimport.MigrationTaint })
	if len(nodes) > 0 {
		r.fromNode(nodes[0], nodes[1:])
	}
	// A kubelet does not start with one of these among its own labels.
	refused := filter(sortedKeys(r.Labels), func(key string) bool { return kubernetesLabel.MatchString(key) && !kubeletLabel.MatchString(key) })
	r.lost.list(daytwo.Warning, "labels that a kubelet may not set", refused)
	for _, key := range refused {
		delete(r.Labels, key)
	}
}

func (r *replacement) fromNode(first corev1.Node, others []corev1.Node) {
	if disk := first.Status.Capacity.StorageEphemeral().Value(); r.root.Size == 0 && disk > 0 {
		r.root.Size = int32(disk>>30) + 1 // the file system is a little smaller than its volume
	}
	_, migrating := first.Annotations[recordKey]
	var varying []string
	for _, key := range sortedKeys(first.Labels) {
		_, defined := r.Labels[key]
		switch {
		case defined, platformLabel.MatchString(key), migrating && key == corev1.LabelNodeExcludeBalancers:
		case slices.ContainsFunc(others, func(n corev1.Node) bool { _, has := n.Labels[key]; return !has }): // that Node's own
		case slices.ContainsFunc(others, func(n corev1.Node) bool { return n.Labels[key] != first.Labels[key] }):
			varying = append(varying, key)
		default:
			r.Labels[key] = first.Labels[key]
		}
	}
	r.lost.list(daytwo.Warning, "labels whose values differ between its Nodes", varying)
	for _, taint := range first.Spec.Taints {
		lacks := func(n corev1.Node) bool {
			return !slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) && t.Value == taint.Value })
		}
		listed := slices.ContainsFunc(r.Taints, func(t Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect })
		if !listed && !platformTaint.MatchString(taint.Key) && !slices.ContainsFunc(others, lacks) {
			r.Taints = append(r.Taints, Taint{taint.Key, &taint.Value, taint.Effect})
		}
	}
}

// sortTags keeps the owner's tags. Those that name the old pool or its tool would be untrue of the new one.
func (r *replacement) sortTags(g AutoScalingGroup, selfManaged bool) {
	const room = maxTags - 8 // CAPA and EKS add their own
	all := merge(r.template.Tags, r.im.unofficialTags(g), r.Tags)
	r.Tags = map[string]string{}
	var naming, unfit []string
	for _, key := range sortedKeys(all) {
		var refusal refusals
		switch refusal.tags(map[string]string{key: all[key]}); {
		case platformTag.MatchString(key):
		case key == "Name", strings.Contains(key, "eksctl."), toolIn(key, all[key]) != "":
			naming = append(naming, key)
		case refusal.reasons != nil, len(r.Tags) >= room:
			unfit = append(unfit, key)
		default:
			_, templated := r.template.Tags[key]
			r.Tags[key], r.tagsInstances = all[key], r.tagsInstances || templated || selfManaged && !strings.HasPrefix(key, autoscalerPrefix)
		}
	}
	r.lost.list(daytwo.Info, "tags that name the old pool or its tool", naming)
	r.lost.list(daytwo.Warning, "tags that CAPA refuses, or has no room for", unfit)
}
