package main

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/cloudprovider/inspector"
	"github.com/daytwo/daytwo/internal/input"
)

// loadedFiles lists what RKE2 and K3s load, now or once the plan is applied, so that no output takes its place.
func loadedFiles(directory inspector.Directory, config cloudprovider.Config, plan cloudprovider.SetupPlan) []string {
	paths := []string{plan.Options.Values.CloudConfig}
	for _, dir := range []string{directory.Path, "/etc/rancher/rke2/config.yaml", "/etc/rancher/k3s/config.yaml"} {
		if dir != "" {
			paths = append(paths, inspector.Directory{Path: dir}.Paths()...)
		}
	}
	for _, layer := range config.Layers {
		paths = slices.Concat(paths, layer.Settings["cloud-provider-config"], layer.Settings["image-credential-provider-config"])
	}
	for _, change := range plan.Changes {
		paths = append(paths, change.Layer)
	}
	for _, file := range plan.NodeFiles {
		paths = append(paths, file.Path)
	}
	return paths
}

// keepsManifests refuses to replace a file in a server's manifests directory that holds any
// other object, since the distribution deletes the objects that a file loses.
func keepsManifests(path string, install cloudprovider.Install) error {
	target, _ := filepath.EvalSymlinks(path) // a missing file loses nothing
	target, _ = filepath.Abs(target)
	given, _ := filepath.Abs(path)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && strings.Contains(filepath.ToSlash(target+"\n"+given), "/server/manifests/") {
		file, errFile := daytwo.ReadFile(path)
		objects, err := input.Manifests(file)
		if errors.Join(errFile, err) != nil || slices.ContainsFunc(objects, func(o input.Object) bool {
			return !slices.ContainsFunc(install.Manifests, func(m cloudprovider.Manifest) bool { return m.Kind == o.Kind && m.Name == o.Name })
		}) {
			return fmt.Errorf("%s holds other objects that the server loads, and would delete; choose another name", path)
		}
	}
	return nil
}
