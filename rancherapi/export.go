package rancherapi

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/tree"
)

// ExportOptions are the options of [Export].
type ExportOptions struct {
	// WithSecrets keeps every value. Otherwise [Hidden] stands for secrets, and in the parts
	// that can hold anything, such as chart values, for every text that is not plainly harmless.
	WithSecrets bool `json:"withSecrets,omitempty"`
}

// Exported is a live cluster as a declaration. It has findings and no steps.
type Exported struct {
	daytwo.Plan
	Namespace   string      `json:"namespace"`
	Name        string      `json:"name"`
	Declaration Declaration `json:"declaration"`
}

// String says what was exported. The declaration may hold secrets, so only [Declaration.YAML] gives it.
func (e Exported) String() string {
	return fmt.Sprintf("Exported %q with %d machine configs.\n\n%s", e.Namespace+"/"+e.Name, len(e.Declaration.MachineConfigs), e.Plan)
}

// Export returns a cluster and its machine configs as a declaration whose plan is
// empty. Credentials stay referred to by ID.
func Export(s Snapshot, cluster types.NamespacedName, o ExportOptions) (Exported, error) {
	live, err := s.require(cluster)
	if err != nil {
		return Exported{}, err
	}
	return export(live, index(s.MachineConfigs), o)
}

func export(live Cluster, configs map[string]MachineConfig, o ExportOptions) (_ Exported, err error) {
	c := own(live)
	// The state of other jobs would be put back by every later apply.
	delete(c.Labels, "rke.cattle.io/init-node-machine-id")
	maps.DeleteFunc(c.Annotations, func(key, _ string) bool { return strings.HasPrefix(key, "daytwo.io/") })
	d := Declaration{Clusters: []Cluster{c}}
	var found report
	found.coverage.Check(checkedConfigs)
	for _, pool := range c.Pools() {
		if config, exists := configs[c.configObject(pool)]; exists {
			d.MachineConfigs = append(d.MachineConfigs, exportConfig(config))
		} else if pool.usesDriver() {
			found.warn(CodeInputUnknown, c.configObject(pool), "A pool uses this machine config, but it was not found, so the export lacks it.",
				"Declare it yourself, or export as a user who may read it.")
			found.coverage.Skip(checkedConfigs, c.configObject(pool)+" was not found")
		}
	}
	slices.SortFunc(d.MachineConfigs, byObject)
	d.MachineConfigs = slices.CompactFunc(d.MachineConfigs, func(a, b MachineConfig) bool { return byObject(a, b) == 0 })
	if !o.WithSecrets {
		if d, err = withoutSecrets(d); err != nil {
			return Exported{}, input.Errorf("%s: %w", c.object(), err)
		}
	}
	return Exported{Plan: found.coverage.Plan(found.findings, nil, nil), Namespace: c.Key().Namespace, Name: c.Name, Declaration: d}, nil
}

// exportConfig leaves out the blanks that a new config would get anyway.
func exportConfig(live MachineConfig) MachineConfig {
	defaults, fields := driverDefaults(live.Kind), clone(live.Fields)
	maps.DeleteFunc(fields, func(field string, value any) bool {
		return value == nil || value == false || defaults != nil && isEmpty(value) && isEmpty(defaults[field])
	})
	return MachineConfig{Kind: live.Kind, ObjectMeta: ownMeta(live.ObjectMeta), Fields: fields}
}

func withoutSecrets(d Declaration) (hidden Declaration, err error) {
	all, err := tree.Of(d)
	if err == nil {
		err = tree.Into(secret.Tree(all), &hidden)
	}
	for i := range hidden.Clusters {
		hidden.Clusters[i].hideFreeForm()
	}
	for i := range hidden.MachineConfigs {
		hidden.MachineConfigs[i].hideFreeForm()
	}
	return hidden, err
}

func hideAnnotations(annotations map[string]string) {
	for key, value := range annotations {
		annotations[key] = tree.Get[string](secret.Plain(tree.Map{key: value}), key)
	}
}

func (c *Cluster) hideFreeForm() {
	hideAnnotations(c.Annotations)
	if config := c.Spec.RKEConfig; config != nil {
		config.ChartValues, config.MachineGlobalConfig = secret.Plain(config.ChartValues), secret.Plain(config.MachineGlobalConfig)
		for i, selector := range config.MachineSelectorConfig {
			config.MachineSelectorConfig[i].Config = secret.Plain(selector.Config)
		}
		if config.AdditionalManifest != "" {
			config.AdditionalManifest = Hidden
		}
	}
}

// hideFreeForm trusts the fields that a driver's type declares, but for those that hold a file.
func (m *MachineConfig) hideFreeForm() {
	hideAnnotations(m.Annotations)
	known := driverDefaults(m.Kind)
	for field, plain := range secret.Plain(m.Fields) {
		if fileField.MatchString(field) && tree.Get[string](plain) != "" {
			m.Fields[field] = Hidden
		} else if known[field] == nil || strings.Contains(tree.Get[string](m.Fields[field]), "\n") {
			m.Fields[field] = plain
		}
	}
}

func (s Snapshot) cluster(key types.NamespacedName) (Cluster, bool) {
	key.Namespace = cmp.Or(key.Namespace, DefaultNamespace)
	if c, found := find(s.Clusters, func(c Cluster) bool { return c.Key() == key }); found {
		return c, true
	}
	var absent Cluster
	absent.Namespace, absent.Name = key.Namespace, key.Name
	return absent, false
}

func (s Snapshot) require(key types.NamespacedName) (Cluster, error) {
	c, found := s.cluster(key)
	switch {
	case found:
		return c, nil
	case s.Restricted:
		return c, input.Errorf("%s does not exist, or this user may not see it%s", c.object(), strings.TrimSuffix(": "+s.Unread.Clusters, ": "))
	}
	return c, input.Errorf("there is no %s", c.object())
}
