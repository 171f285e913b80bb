package cloudprovider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

const credentialDir = "/var/lib/rancher/credentialprovider"

// reliesOnLogin reports whether a kubelet logs in to the cloud's registry by
// itself, with no sign of a credential provider.
func (c *cluster) reliesOnLogin() bool {
	return slices.ContainsFunc(c.hosts, func(h *source.Host) bool {
		p, runs := h.Process(release.Kubelet)
		return runs && h.Release.Distro != release.K3s && h.Release.Minor < c.cloud.registry().LoginRemoved && !p.Enabled(release.GateNoLogins) &&
			p.Flag(release.FlagCredentialConfig) == "" && h.Settings.Text(release.FlagCredentialConfig) == ""
	})
}

// privateImages lists the repositories of the cloud's registry that nodes have pulled from.
func (c *cluster) privateImages() []string {
	var repositories []string
	for _, node := range c.seen.nodes {
		for _, image := range node.Status.Images {
			for _, name := range image.Names {
				if c.cloud.registry().Image.MatchString(name) {
					repositories = append(repositories, name[:strings.IndexAny(name+"@", "@:")])
				}
			}
		}
	}
	return sorted(repositories)
}

func (c *cluster) loginLost() daytwo.Finding {
	r := c.cloud.registry()
	f := finding.Warning(CodeCredentialProviderNeeded, object("CredentialProvider", r.Binary),
		fmt.Sprintf("The kubelet no longer logs in to %s by itself. Without an image credential provider, pulls of private images will fail.", r.Name),
		fmt.Sprintf("First put %s and its config.yaml under %s on every node. This check cannot see whether they are there.",
			r.Binary, credentialDir))
	if c.plain() {
		f.Fix = fmt.Sprintf("First put %s and its configuration on every node, or in their image, and set --%s and --%s in %s.",
			r.Binary, release.FlagCredentialDir, release.FlagCredentialConfig, c.homeOf(release.Kubelet))
	}
	if c.seen != nil {
		if images := c.privateImages(); len(images) > 0 {
			f.Severity, f.Risk = daytwo.Blocker, true
			f.Message += "\nNodes have pulled " + some(images) + "."
		}
	}
	return f
}
