package inspector

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/input"
)

// Paths lists the files and folders that RKE2 and K3s load, now or once the plan is applied, whether
// or not they exist. Write nothing else to any of them.
func (d Directory) Paths(config cloudprovider.Config, plan cloudprovider.SetupPlan) []string {
	paths := []string{plan.Options.Values.CloudConfig}
	for _, path := range []string{d.Path, "/etc/rancher/rke2/config.yaml", "/etc/rancher/k3s/config.yaml"} {
		if path == "" {
			continue
		}
		main := Directory{Path: path}.mainFile()
		paths = append(paths, main, main+".d")
		for _, name := range []string{
			"config.yaml", "config.yaml.d", "registries.yaml", "rke2.yaml", "k3s.yaml", "rke2-pss.yaml", "audit-policy.yaml",
		} {
			paths = append(paths, filepath.Join(filepath.Dir(main), name))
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

// CheckManifestsFile returns an error if the manifests must not be written to the path: it is in a server's
// manifests directory and holds another object, which the distribution would then delete.
func CheckManifestsFile(path string, install cloudprovider.Install) error {
	target, _ := filepath.EvalSymlinks(path) // a missing file loses nothing
	target, _ = filepath.Abs(target)
	given, _ := filepath.Abs(path)
	if info, err := os.Stat(path); err == nil && info.Size() > 0 && strings.Contains(filepath.ToSlash(target+"\n"+given), "/server/manifests/") {
		file, errFile := daytwo.ReadFile(path)
		objects, err := input.Manifests(file)
		if errors.Join(errFile, err) != nil || slices.ContainsFunc(objects, func(o input.Object) bool {
			return !slices.ContainsFunc(install.Manifests, func(m cloudprovider.Manifest) bool { return m.Kind == o.Kind && m.Name == o.Name })
		}) {
			return input.Errorf("%s holds other objects, which the server would delete once the file is replaced; choose another name", path)
		}
	}
	return nil
}
