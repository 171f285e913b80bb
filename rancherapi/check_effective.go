package rancherapi

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

// machineKind stands for the machines of a cluster that get the same config.yaml.
type machineKind struct {
	cloudprovider.Machine
	// pool is zero for custom nodes.
	pool MachinePool
	// supposed marks machines that were not seen, and that the cluster may have or get.
	supposed bool
	// config is what Rancher writes of the declared node config.
	config cloudprovider.Settings
}

func (k machineKind) server() bool { return k.Etcd || k.ControlPlane }

// text returns a key's items as one value.
func (k machineKind) text(key string) string {
	return strings.ReplaceAll(strings.Join(k.config[key], ","), " ", "")
}

func (k machineKind) on(key string) bool { return k.text(key) == "true" }

func (k machineKind) lists(key, item string) bool {
	return slices.Contains(strings.Split(k.text(key), ","), item)
}

// flag returns the last value that a key such as kubelet-arg gives a flag.
func (k machineKind) flag(key, name string) (value string) {
	for _, arg := range k.config[key] {
		if rest, found := strings.CutPrefix(strings.TrimLeft(arg, "-"), name+"="); found {
			value = rest
		}
	}
	return value
}

func (k machineKind) selectedBy(selector *metav1.LabelSelector) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && parsed.Matches(labels.Set(k.Labels))
}

const (
	osLabel          = "cattle.io/os"
	rkeClusterLabel  = "rke.cattle.io/cluster-name"
	deploymentLabel  = "cluster.x-k8s.io/deployment-name"
	capiServersLabel = "cluster.x-k8s.io/control-plane"
)

// newKind adds the labels that Rancher gives every Machine, as machineDeployments in
// pkg/controllers/provisioningv2/provisioningcluster/template.go does.
func (c Cluster) newKind(name string, own map[string]string) machineKind {
	all := with(map[string]string{clusterLabel: c.Name, rkeClusterLabel: c.Name, osLabel: "linux"}, own)
	m := cloudprovider.Machine{Name: name, Labels: all,
		Etcd: all[etcdLabel] == "true", ControlPlane: all[controlPlaneLabel] == "true", Worker: all[workerLabel] == "true"}
	if m.ControlPlane {
		all[capiServersLabel] = "true"
	}
	return machineKind{Machine: m}
}

func roleLabels(etcd, controlPlane, worker bool) map[string]string {
	held := map[string]string{}
	for label, has := range map[string]bool{etcdLabel: etcd, controlPlaneLabel: controlPlane, workerLabel: worker} {
		if has {
			held[label] = "true"
		}
	}
	return held
}

func (c Cluster) poolKind(pool MachinePool) machineKind {
	own := roleLabels(pool.EtcdRole, pool.ControlPlaneRole, pool.WorkerRole)
	own[poolLabel], own[deploymentLabel], own[osLabel] = pool.Name, c.Name+"-"+pool.Name, cmp.Or(pool.MachineOS, "linux")
	kind := c.newKind(pool.Name, with(own, pool.Labels))
	kind.pool = pool
	return kind
}

func (c Cluster) poolKinds() (kinds []machineKind) {
	for _, pool := range c.Pools() {
		kinds = append(kinds, c.poolKind(pool))
	}
	slices.SortFunc(kinds, func(a, b machineKind) int { return cmp.Compare(a.Name, b.Name) })
	return kinds
}

// selectors returns those of the node config and of the files, by their place.
func (c Cluster) selectors() map[string]*metav1.LabelSelector {
	all := map[string]*metav1.LabelSelector{}
	for i, entry := range c.rke().MachineSelectorConfig {
		if len(entry.Config) > 0 {
			all[fmt.Sprintf("machineSelectorConfig[%d]", i)] = entry.MachineLabelSelector
		}
	}
	for i, entry := range ownFiles(c) {
		all[fmt.Sprintf("machineSelectorFiles[%d]", i)] = entry.MachineLabelSelector
	}
	return all
}

// machineKinds works out what each machine of a cluster ends up with. The other side of a
// change has kinds of the same names, since the selectors of both tell machines apart.
func (s Snapshot) machineKinds(c, other Cluster) []machineKind {
	var selectors []labels.Requirements
	for _, selector := range slices.AppendSeq(slices.Collect(maps.Values(c.selectors())), maps.Values(other.selectors())) {
		if parsed, err := metav1.LabelSelectorAsSelector(selector); err == nil { // validation refuses the others
			required, _ := parsed.Requirements()
			selectors = append(selectors, required)
		}
	}
	kinds := append(c.poolKinds(), s.seenKinds(c, slices.Concat(selectors...))...)
	if len(kinds) == 0 {
		for _, roles := range []map[string]string{roleLabels(false, true, false), roleLabels(true, false, false),
			roleLabels(false, false, true), roleLabels(true, true, true)} {
			kinds = append(kinds, c.supposedKind(roles))
		}
	}
	for _, required := range selectors {
		if own, possible := s.labelsFor(c, required); possible {
			kinds = append(kinds, c.supposedKind(own))
		}
	}
	slices.SortStableFunc(kinds, func(a, b machineKind) int { return cmp.Compare(a.Name, b.Name) })
	kinds = slices.CompactFunc(kinds, func(a, b machineKind) bool { return a.Name == b.Name })
	layers, releases := s.passedLayers(c), s.releases(c)
	for i, kind := range kinds {
		kinds[i].config = kind.merge(c, layers, releases)
	}
	return kinds
}

// seenKinds returns the custom nodes, and the machines that a selector tells from the rest of their pool.
func (s Snapshot) seenKinds(c Cluster, selected labels.Requirements) []machineKind {
	stored, _ := s.cluster(c.Key())
	alike := map[string]machineKind{}
	for _, m := range s.Machines {
		if m.Labels[clusterLabel] != c.Name || m.Namespace != c.Key().Namespace {
			continue
		}
		// What a pool gave its machines changes with the pool.
		name, given := rke.Pool(m.Labels), map[string]string{}
		if pool, pooled := stored.pool(name); pooled {
			given = c.poolKind(pool).Labels
		}
		own := maps.Clone(m.Labels)
		maps.DeleteFunc(own, func(key, _ string) bool {
			_, fromPool := given[key]
			return fromPool || !isRoleLabel(key) && !slices.ContainsFunc(selected, func(r labels.Requirement) bool { return r.Key() == key })
		})
		kind, likeness := c.newKind(m.Name, own), name+" "+labels.Set(own).String()
		if pool, kept := c.pool(name); kept && len(own) > 0 {
			kind = c.newKind(m.Name, with(own, c.poolKind(pool).Labels))
			kind.pool = pool
		} else if name != "" {
			continue
		}
		if first, found := alike[likeness]; !found || m.Name < first.Name {
			alike[likeness] = kind
		}
	}
	return slices.Collect(maps.Values(alike))
}

func isRoleLabel(key string) bool {
	return key == etcdLabel || key == controlPlaneLabel || key == workerLabel
}

// singleLabels tell one Machine from the others of its pool.
var singleLabels = []string{"rke.cattle.io/node-name", "rke.cattle.io/machine-id", "rke.cattle.io/init-node", rke.MachineSetLabel}

// labelsFor returns the labels of a machine that nobody has seen and that a selector would match. A custom node brings
// any label that a kubelet may have: pkg/controllers/capr/unmanaged/controller.go copies them to its Machine.
func (s Snapshot) labelsFor(c Cluster, required labels.Requirements) (own map[string]string, possible bool) {
	own = map[string]string{}
	for _, r := range required {
		key, value := r.Key(), cmp.Or(r.Values().List()...)
		switch {
		case r.Matches(labels.Set{}): // it asks for an absence
			continue
		case isRoleLabel(key) || key == capiServersLabel:
			key, value = strings.Replace(key, capiServersLabel, controlPlaneLabel, 1), "true"
		case slices.Contains(singleLabels, key):
			possible = possible || s.Machines == nil
		case len(c.Pools()) == 0 && (key == osLabel || !inDomain(key, "rke.cattle.io", "cluster.x-k8s.io", "kubernetes.io", "k8s.io") ||
			inDomain(key, kubeletDomains...)):
			possible = true
		default:
			return nil, false
		}
		own[key] = value
	}
	if own[etcdLabel]+own[controlPlaneLabel] == "" {
		own[workerLabel] = "true"
	}
	return own, possible
}

func (c Cluster) supposedKind(own map[string]string) machineKind {
	var roles, more []string
	for _, key := range slices.Sorted(maps.Keys(own)) {
		if isRoleLabel(key) {
			roles = append(roles, strings.TrimSuffix(path.Base(key), "-role"))
		} else {
			more = append(more, key+"="+own[key])
		}
	}
	kind := c.newKind(strings.TrimSuffix(strings.Join(roles, "+")+" nodes with "+strings.Join(more, ","), " with "), own)
	kind.supposed = true
	return kind
}

// layers returns the node config as it is written.
func (c Cluster) layers() []cloudprovider.Layer {
	layers := []cloudprovider.Layer{{Name: "machineGlobalConfig", Settings: cloudprovider.SettingsOf(c.rke().MachineGlobalConfig)}}
	for i, entry := range c.rke().MachineSelectorConfig {
		layers = append(layers, cloudprovider.Layer{Name: fmt.Sprintf("machineSelectorConfig[%d]", i),
			Selector: entry.MachineLabelSelector.DeepCopy(), Settings: cloudprovider.SettingsOf(entry.Config)})
	}
	return layers
}

// passedLayers returns the node config as filterField in Rancher's pkg/capr/planner/filter.go leaves it.
func (s Snapshot) passedLayers(c Cluster) []cloudprovider.Layer {
	layers, releases := c.layers(), s.releases(c)
	for _, layer := range layers {
		for key, items := range layer.Settings {
			if known := lookUpKey(releases, key); len(releases) > 0 && !known.forAgents && !known.forServers {
				delete(layer.Settings, key)
			} else if known.kind == "boolean" && len(items) == 1 {
				items[0] = strconv.FormatBool(readsAsTrue(items[0]))
			}
		}
	}
	return layers
}

func readsAsTrue(text string) bool {
	return slices.Contains([]string{"true", "t", "yes", "y"}, strings.ToLower(text))
}

// configKey is what the release metadata says of a key.
type configKey struct {
	kind                  string
	forAgents, forServers bool
}

func lookUpKey(releases []Release, key string) (k configKey) {
	for _, release := range releases {
		if found, ok := release.AgentArgs[key]; ok {
			k.kind, k.forAgents = found.Type, true
		} else if found, ok := release.ServerArgs[key]; ok {
			k.kind, k.forServers = found.Type, true
		}
	}
	return k
}

// merge follows addDefaults and addUserConfig in Rancher's pkg/capr/planner/config.go: a later key replaces the whole value.
func (k machineKind) merge(c Cluster, layers []cloudprovider.Layer, releases []Release) cloudprovider.Settings {
	config := cloudprovider.Settings{}
	if c.distribution() == "rke2" {
		config["cni"] = []string{"calico"}
	}
	for _, layer := range layers {
		if k.selectedBy(layer.Selector) {
			maps.Copy(config, layer.Settings)
		}
	}
	maps.DeleteFunc(config, func(key string, items []string) bool {
		return len(items) == 0 || !k.server() && (key == "cni" || len(releases) > 0 && !lookUpKey(releases, key).forAgents)
	})
	return config
}

// outcome is a cluster with what its machines end up with.
type outcome struct {
	Cluster
	kinds []machineKind
}

func (s Snapshot) outcomes(live, c Cluster) (before, after outcome) {
	return outcome{live, s.machineKinds(live, c)}, outcome{c, s.machineKinds(c, live)}
}

func (o outcome) kind(name string) (machineKind, bool) {
	return find(o.kinds, func(k machineKind) bool { return k.Name == name })
}

func (o outcome) selected(selector *metav1.LabelSelector) []machineKind {
	return slices.DeleteFunc(slices.Clone(o.kinds), func(k machineKind) bool { return !k.selectedBy(selector) })
}
