package source

import (
	"cmp"
	"slices"
	"strconv"

	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

type rke2Component struct {
	ExtraArgs []string `json:"extraArgs"`
}

// rke2Spec is an RKE2ControlPlane's or an RKE2Config's. It becomes config.yaml as in
// pkg/rke2/config.go of rancher/cluster-api-provider-rke2.
type rke2Spec struct {
	AgentConfig struct {
		// Version is where v1alpha1 has it.
		Version   string        `json:"version"`
		Kubelet   rke2Component `json:"kubelet"`
		KubeProxy rke2Component `json:"kubeProxy"`
	} `json:"agentConfig"`
	ServerConfig struct {
		CloudProviderName      string        `json:"cloudProviderName"`
		CloudProviderConfigMap *struct{}     `json:"cloudProviderConfigMap"`
		KubeAPIServer          rke2Component `json:"kubeAPIServer"`
		KubeControllerManager  rke2Component `json:"kubeControllerManager"`
		KubeScheduler          rke2Component `json:"kubeScheduler"`
		DisableComponents      struct {
			KubernetesComponents []string `json:"kubernetesComponents"`
		} `json:"disableComponents"`
	} `json:"serverConfig"`
}

// set gives a key its values, all written in one field.
func (h *Host) set(key, field string, values ...string) {
	h.homes[key] = field
	if values = slices.DeleteFunc(slices.Clone(values), func(v string) bool { return v == "" }); len(values) > 0 {
		h.Settings[key] = values
	}
}

func (c *Cluster) addRKE2(m member, server bool) (*Host, rke2Spec, func(string) string, error) {
	spec, prefix, err := body[rke2Spec](m)
	r, errVersion := declaredVersion(cmp.Or(m.version, spec.AgentConfig.Version), release.RKE2, m.Object)
	field := func(name string) string { return prefix + name + " of " + m.name }
	h := NewHost(m.machines, r, server)
	h.set(ArgKey(release.Kubelet), field("agentConfig.kubelet.extraArgs"), spec.AgentConfig.Kubelet.ExtraArgs...)
	h.set(ArgKey(release.Proxy), field("agentConfig.kubeProxy.extraArgs"), spec.AgentConfig.KubeProxy.ExtraArgs...)
	c.Hosts = append(c.Hosts, h)
	return h, spec, field, cmp.Or(err, errVersion)
}

func (c *Cluster) addRKE2ControlPlane(m member) error {
	h, spec, field, err := c.addRKE2(m, true)
	config := spec.ServerConfig
	h.set(ArgKey(release.APIServer), field("serverConfig.kubeAPIServer.extraArgs"), config.KubeAPIServer.ExtraArgs...)
	h.set(ArgKey(release.ControllerManager), field("serverConfig.kubeControllerManager.extraArgs"), config.KubeControllerManager.ExtraArgs...)
	h.set(ArgKey(release.Scheduler), field("serverConfig.kubeScheduler.extraArgs"), config.KubeScheduler.ExtraArgs...)
	h.set(KeyProviderName, field("serverConfig.cloudProviderName"), config.CloudProviderName)
	if config.CloudProviderConfigMap != nil {
		h.set(KeyProviderConfig, field("serverConfig.cloudProviderConfigMap"), "/etc/rancher/rke2/cloud-provider-config")
	}
	for name, key := range map[string]string{
		"cloudController": KeyNoEmbedded, "scheduler": DisableKeys[release.Scheduler], "kubeProxy": DisableKeys[release.Proxy],
	} {
		h.set(key, name+" in "+field("serverConfig.disableComponents.kubernetesComponents"),
			strconv.FormatBool(slices.Contains(config.DisableComponents.KubernetesComponents, name)))
	}
	h.Settings = h.Settings.Judged()
	return err
}

// addRKE2Config reads a worker, which gets its provider from the control plane.
func (c *Cluster) addRKE2Config(m member) error {
	h, _, _, err := c.addRKE2(m, false)
	for _, key := range []string{KeyProviderName, KeyProviderConfig, DisableKeys[release.Proxy]} {
		h.set(key, c.Hosts[0].homes[key], c.Hosts[0].Settings[key]...)
	}
	h.Settings = h.Settings.Judged()
	return err
}

// Field returns the field of Cluster API that stands for a key, or nothing for any other host.
func (h *Host) Field(key string) string { return h.homes[key] }
