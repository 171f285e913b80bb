package capa

import (
	"cmp"
	"slices"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo/capiimport/internal/fingerprint"
	"github.com/daytwo/daytwo/internal/input"
)

// Workload is what CAPA touches inside the cluster.
type Workload struct {
	// AWSNode is nil if the cluster does not run the Amazon VPC CNI.
	AWSNode   *AWSNode `json:"awsNode,omitempty"`
	KubeProxy bool     `json:"kubeProxy"`
	// Auth is nil if no ConfigMap was read, and empty if there is no aws-auth.
	Auth *Auth `json:"auth,omitempty"`
	// Authorities holds a digest of each certificate in kube-root-ca.crt. They give
	// away objects that come from another cluster.
	Authorities []string `json:"authorities,omitempty"`
}

// AWSNode is the DaemonSet of the Amazon VPC CNI.
type AWSNode struct {
	UID    string            `json:"uid,omitempty"`
	Labels map[string]string `json:"labels,omitempty"`
	// Env holds a digest of each variable, since a value may be a secret.
	Env map[string]string `json:"env,omitempty"`
}

// Auth is the aws-auth ConfigMap.
type Auth struct {
	Roles []Mapping `json:"mapRoles,omitempty"`
	Users []Mapping `json:"mapUsers,omitempty"`
}

// Mapping gives an IAM role or user a Kubernetes identity.
type Mapping struct {
	RoleARN  string   `json:"rolearn,omitempty"`
	UserARN  string   `json:"userarn,omitempty"`
	Username string   `json:"username"`
	Groups   []string `json:"groups"`
}

// NewWorkload is [DecodeWorkload] for objects in hand: single or in lists, typed or
// unstructured. The DaemonSets of kube-system are required, and without its ConfigMaps
// aws-auth is unknown. Give all of a kind: aws-node, kube-proxy or aws-auth is taken to be
// missing from the cluster if it is not among them. To say that a kind was read and none was found, give the empty list,
// or the empty object that a Get leaves on NotFound.
func NewWorkload(objects ...runtime.Object) (Workload, error) {
	all, listed, err := input.InHand(objects...)
	if err != nil {
		return Workload{}, err
	}
	// Objects of other namespaces do not show that kube-system was read.
	all = filter(all, func(g input.Given) bool {
		named, ok := g.Object.(metav1.Object)
		return ok && named.GetNamespace() == metav1.NamespaceSystem
	})
	daemonSets, setsErr := input.Take[appsv1.DaemonSet](all, listed, daemonSetKind)
	configMaps, mapsErr := input.Take[corev1.ConfigMap](all, listed, configMapKind)
	if err := cmp.Or(setsErr, mapsErr, input.Unique(all), input.Require(all, listed, daemonSetKind)); err != nil {
		return Workload{}, err
	}
	return pickWorkload(daemonSets, configMaps)
}

func pickWorkload(daemonSets []appsv1.DaemonSet, configMaps []corev1.ConfigMap) (Workload, error) {
	var w Workload
	is := func(meta metav1.ObjectMeta, name string) bool {
		return meta.Namespace == metav1.NamespaceSystem && meta.Name == name
	}
	for _, set := range daemonSets {
		w.KubeProxy = w.KubeProxy || is(set.ObjectMeta, "kube-proxy")
		if is(set.ObjectMeta, "aws-node") {
			w.AWSNode = &AWSNode{UID: string(set.UID), Labels: set.Labels, Env: map[string]string{}}
			container, _ := find(set.Spec.Template.Spec.Containers, func(c corev1.Container) bool { return c.Name == "aws-node" })
			for _, variable := range container.Env {
				w.AWSNode.Env[variable.Name] = digest([]byte(variable.String()))
			}
		}
	}
	if configMaps != nil {
		w.Auth = &Auth{}
	}
	for _, configMap := range configMaps {
		if is(configMap.ObjectMeta, "kube-root-ca.crt") {
			w.Authorities = fingerprint.Certificates([]byte(configMap.Data["ca.crt"]))
		}
		if !is(configMap.ObjectMeta, "aws-auth") {
			continue
		}
		for i, into := range []*[]Mapping{&w.Auth.Roles, &w.Auth.Users} {
			key := []string{"mapRoles", "mapUsers"}[i]
			if err := yaml.Unmarshal([]byte(configMap.Data[key]), into); err != nil {
				return Workload{}, input.Errorf("ConfigMap/kube-system/aws-auth: %s is not a list of mappings: %w", key, err)
			}
		}
	}
	return w, nil
}

func digest(data []byte) string { return fingerprint.Of(data) }

// workloadIsForeign catches a kubeconfig that points elsewhere, such as at the
// management cluster. Its lack of aws-node would have CAPA delete the real one.
func (s Snapshot) workloadIsForeign() bool {
	ours, theirs := s.Cluster.Authorities, s.Workload.Authorities
	return len(ours) > 0 && len(theirs) > 0 &&
		!slices.ContainsFunc(theirs, func(ca string) bool { return slices.Contains(ours, ca) })
}

// auth returns aws-auth, or nil if it is unknown.
func (s Snapshot) auth() *Auth {
	if !s.knows(PartWorkload) {
		return nil
	}
	return s.Workload.Auth
}

func (a Auth) has(want Mapping) bool {
	return slices.ContainsFunc(slices.Concat(a.Roles, a.Users), func(m Mapping) bool {
		return m.RoleARN == want.RoleARN && m.UserARN == want.UserARN && m.Username == want.Username &&
			slices.Equal(m.Groups, want.Groups)
	})
}

// nodeMapping is what CAPA wants in aws-auth for a node role, to the letter.
func nodeMapping(roleARN string) Mapping {
	return Mapping{
		RoleARN: roleARN, Username: "system:node:{{EC2PrivateDNSName}}",
		Groups: []string{"system:bootstrappers", "system:nodes"},
	}
}
