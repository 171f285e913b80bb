package rancherapi

import (
	"cmp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
)

// NamedObject is an object that is not this package's to write, such as a Secret that a
// cluster names. It holds none of the object's data.
type NamedObject struct {
	Kind      string `json:"kind"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name"`
	// Type is that of a Secret.
	Type corev1.SecretType `json:"type,omitempty"`
	// Authorized holds the annotations by which it lets clusters use it.
	Authorized Authorized `json:"authorized,omitzero"`
}

// Authorized holds names of clusters, joined by commas.
type Authorized struct {
	Files          string `json:"rke.cattle.io/object-authorized-for-clusters,omitempty"`
	ProviderConfig string `json:"v2prov-secret-authorized-for-cluster,omitempty"`
}

const (
	kindSecret    = "Secret"
	kindConfigMap = "ConfigMap"
	kindTemplate  = "PodSecurityAdmissionConfigurationTemplate"
)

func (o NamedObject) object() string { return daytwo.ObjectName(o.Kind, o.Namespace, o.Name) }

// NamedObjects returns the kinds and names of the Secrets, ConfigMaps and pod security
// admission templates that the clusters name, and that a [Snapshot] should therefore hold.
func (d Declaration) NamedObjects() (objects []NamedObject) {
	for _, c := range d.Clusters {
		for _, ref := range c.references() {
			if !ref.credential || !slices.ContainsFunc(d.Credentials, func(c CloudCredential) bool { return c.Name == ref.Name }) {
				objects = append(objects, ref.NamedObject)
			}
		}
	}
	slices.SortFunc(objects, byObject)
	return slices.Compact(objects)
}

// reference is a cluster's use of an object, with what Rancher demands of that.
type reference struct {
	NamedObject
	user       string
	credential bool
	// annotation must list the cluster.
	annotation string
	// types are those that a Secret may have. Without any, all do.
	types []corev1.SecretType
}

const (
	filesAnnotation    = "rke.cattle.io/object-authorized-for-clusters"
	providerAnnotation = "v2prov-secret-authorized-for-cluster"
	secretScheme       = "secret://"
)

// references follows renderFiles and retrieveClusterAuthorizedSecret in Rancher's
// pkg/capr/planner/config.go, and renderRegistries in registry.go beside it.
func (c Cluster) references() (refs []reference) {
	add := func(kind, namespace, name string, ref reference) {
		if ref.NamedObject = (NamedObject{Kind: kind, Namespace: namespace, Name: name}); name != "" {
			refs = append(refs, ref)
		}
	}
	namespace := c.Key().Namespace
	add(kindTemplate, "", c.Spec.PodSecurityAdmissionTemplate, reference{user: "pod security"})
	for user, name := range c.credentialRefs() {
		if !strings.HasPrefix(*name, credentialPrefix) && !strings.HasSuffix(*name, newCredential) {
			add(kindSecret, namespace, *name, reference{user: "the credential of " + user, credential: true})
		}
	}
	for _, entry := range ownFiles(c) {
		for _, source := range entry.FileSources {
			add(kindSecret, namespace, source.Secret.Name, reference{user: "machineSelectorFiles", annotation: filesAnnotation})
			add(kindConfigMap, namespace, source.ConfigMap.Name, reference{user: "machineSelectorFiles", annotation: filesAnnotation})
		}
	}
	for host, config := range c.rke().Registries.Configs {
		add(kindSecret, namespace, config.TLSSecretName, reference{user: "the registry " + host, types: []corev1.SecretType{corev1.SecretTypeTLS}})
		add(kindSecret, namespace, config.AuthConfigSecretName, reference{user: "the registry " + host,
			types: []corev1.SecretType{corev1.SecretTypeBasicAuth, corev1.SecretTypeDockerConfigJson, "rke.cattle.io/auth-config"}})
	}
	for _, layer := range c.layers() {
		if namespace, name, _ := providerSecret(cmp.Or(layer.Settings["cloud-provider-config"]...)); name != "" {
			add(kindSecret, namespace, name, reference{user: "cloud-provider-config", annotation: providerAnnotation})
		}
	}
	return refs
}

// providerSecret reads secret://NAMESPACE:NAME. Any other text is the file itself.
func providerSecret(config string) (namespace, name string, malformed bool) {
	place, isReference := strings.CutPrefix(config, secretScheme)
	parts := strings.Split(place, ":")
	if !isReference || len(parts) != 2 || slices.Contains(parts, "") {
		return "", "", isReference
	}
	return parts[0], parts[1], false
}
