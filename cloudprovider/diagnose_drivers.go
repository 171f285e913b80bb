package cloudprovider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/finding"
)

// judgeDriver looks for the driver, wherever a gate or a volume calls for it.
func (c *cluster) judgeDriver(m rollout) []daytwo.Finding {
	driver, need, fix := object("CSIDriver", m.Driver), "volumes or a StorageClass name it", "Install the CSI driver "+m.Driver+"."
	if m.needsDriver() {
		need = fmt.Sprintf("CSI migration sends %s volumes to it", m.Name)
		if len(m.off) == 0 && c.anyProcess(runsInTree) {
			fix = m.waysOut(c.newest())
		}
	}
	if c.seen == nil {
		return []daytwo.Finding{finding.Warning(CodeDriverRequired, driver,
			fmt.Sprintf("The CSI driver must be installed, since %s. Without it, claims stay Pending. Configuration files do not show whether it is installed.", need), fix)}
	}
	if c.seen.drivers[m.Driver].Len() > 0 {
		return c.judgeNodePlugin(m)
	}
	severity, message := daytwo.Blocker, fmt.Sprintf("The driver is not installed on any node, yet %s.", need)
	if len(m.on[release.ControllerManager]) > 0 || !m.needsDriver() {
		message += "\nNew claims stay Pending"
		if pending := slices.Concat(c.seen.pending[m.Name], c.seen.pending[m.Driver]); len(pending) > 0 {
			message += ", like " + some(sorted(pending))
		}
		message += "."
	}
	if plugins := c.seen.nodePlugins(m.Driver); len(plugins) > 0 {
		plugin := slices.MaxFunc(plugins, byPods)
		_, rest, _ := strings.Cut(message, ", yet ")
		message, fix = "The driver is not registered on any node, yet "+rest, readPods(plugin)
		if plugin.Ready == 0 {
			var why string
			why, fix = c.seen.whyDown(plugin)
			message += "\n" + why
		}
	}
	unread := c.seen.Unread[kindVolume]+c.seen.Unread[kindClass] != ""
	if !c.seen.uses(m.Name) && !c.seen.uses(m.Driver) && (c.seen.Volumes != nil || c.seen.StorageClasses != nil) && !unread {
		severity = daytwo.Warning // nothing asks for such a volume yet
	}
	return []daytwo.Finding{finding.New(severity, CodeDriverMissing, driver, message, fix)}
}
