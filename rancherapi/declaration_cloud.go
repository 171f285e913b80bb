package rancherapi

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/tree"
)

// CloudConfig returns the cluster's node settings for package cloudprovider.
func (c Cluster) CloudConfig() cloudprovider.Config {
	return cloudConfig(c, c.layers(), c.poolKinds())
}

func cloudConfig(c Cluster, layers []cloudprovider.Layer, kinds []machineKind) cloudprovider.Config {
	config := cloudprovider.Config{Version: c.Spec.KubernetesVersion, Rancher: true, Layers: layers}
	for _, kind := range kinds {
		config.Machines = append(config.Machines, kind.Machine)
	}
	return config
}

// ConfigureCloud returns a copy of the cluster with the cloud provider set up as
// [cloudprovider.PlanSetup] recommends: in its node config, chart values and
// additional manifest. The plan's Requirements and NodeFiles are left for you to
// meet. If the plan is blocked, so is the edit.
func ConfigureCloud(c Cluster, o cloudprovider.SetupOptions) (Cluster, cloudprovider.SetupPlan, error) {
	if c.Spec.RKEConfig == nil {
		return c, cloudprovider.SetupPlan{}, input.Errorf("%s has no rkeConfig", c.object())
	}
	config := c.CloudConfig()
	plan, err := cloudprovider.PlanSetup(config, o)
	if err = cmp.Or(err, plan.Err()); err != nil {
		return c, plan, err
	}
	edited, err := canonical(c)
	if err != nil {
		return c, plan, err
	}
	rke := edited.Spec.RKEConfig
	for _, change := range plan.Changes {
		values := &rke.MachineGlobalConfig
		if i := slices.IndexFunc(config.Layers, func(l cloudprovider.Layer) bool { return l.Name == change.Layer }); i > 0 {
			values = &rke.MachineSelectorConfig[i-1].Config
		}
		*values = with(*values, nil)
		change.ApplyTo(*values)
	}
	for _, manifest := range plan.Manifests {
		if manifest.ChartValues == "" {
			rke.AdditionalManifest = withManifest(rke.AdditionalManifest, manifest)
			continue
		}
		var values Values
		documents, err := input.Documents(daytwo.File{Name: manifest.Name, Data: []byte(manifest.ChartValues)})
		if err != nil || documents[0].Decode(&values) != nil {
			return c, plan, fmt.Errorf("the values of the chart %s cannot be read", manifest.Name)
		}
		// The user's other values, such as a vCenter's password, stay.
		rke.ChartValues = tree.Overlay(rke.ChartValues, nil, tree.Map{manifest.Name: tree.Map(values)})
	}
	return edited, plan, nil
}

var documentSeparator = regexp.MustCompile(`(?m)^---[ \t]*\r?\n`)

// withManifest puts the object in the place of its namesake, or at the end. The
// other documents keep their text.
func withManifest(text string, manifest cloudprovider.Manifest) string {
	documents := slices.DeleteFunc(documentSeparator.Split(text, -1), func(d string) bool { return strings.TrimSpace(d) == "" })
	i := slices.IndexFunc(documents, func(document string) bool {
		objects, err := input.Dump([]daytwo.File{{Data: []byte(document)}}, "") // its numbers are not ours to judge
		return err == nil && len(objects) == 1 && objects[0].Kind == manifest.Kind && objects[0].Name == manifest.Name
	})
	if i < 0 {
		i, documents = len(documents), append(documents, "")
	}
	documents[i] = manifest.YAML
	for i, document := range documents {
		documents[i] = strings.TrimSuffix(document, "\n") + "\n"
	}
	return strings.Join(documents, "---\n")
}
