package cloudprovider

import (
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/input"
)

// Cloud is a cloud, by the name of its in-tree provider. Letter case is ignored.
type Cloud string

// The clouds.
const (
	AWS       Cloud = "aws"
	Azure     Cloud = "azure"
	GCE       Cloud = "gce"
	OpenStack Cloud = "openstack"
	VSphere   Cloud = "vsphere"
)

const external = release.External

// parse returns the cloud in its plain spelling. No cloud stays none.
func (c Cloud) parse() (Cloud, error) {
	plain := Cloud(strings.ToLower(strings.TrimSpace(string(c))))
	if plain == "gcp" {
		return GCE, nil
	}
	if plain != "" && !plain.known() {
		return "", input.Errorf("cloud %q: choose %s", c, cloudChoices)
	}
	return plain, nil
}

const cloudChoices = "aws, azure, gce, openstack or vsphere"

func (c Cloud) provider() catalog.Provider { return catalog.Providers[string(c)] }

func (c Cloud) registry() catalog.Registry { return catalog.Registries[string(c)] }

func (c Cloud) known() bool { return c.provider().Removed != 0 }

// inTree reports whether the release holds the cloud's provider. K3s is built
// with the providerless tag (scripts/build), so it holds none.
func (c Cloud) inTree(r release.Version) bool {
	return r.Distro != release.K3s && r.Minor < c.provider().Removed
}

func (c Cloud) plugins() []catalog.Plugin {
	return slices.DeleteFunc(slices.Clone(catalog.VolumePlugins), func(p catalog.Plugin) bool { return p.Cloud != string(c) })
}
