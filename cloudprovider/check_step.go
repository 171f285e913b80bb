package cloudprovider

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

// CheckStep judges what going from one configuration to another, in one edit, does to a
// cluster that runs: a change of provider, kubelets that switch to or from CSI, and a
// registry login that ends. [Check] judges either configuration by itself.
func CheckStep(from, to Config) (daytwo.Plan, error) {
	_, before, err := from.start("")
	if err != nil {
		return daytwo.Plan{}, err
	}
	_, after, err := to.start("")
	if err != nil {
		return daytwo.Plan{}, err
	}
	findings := judgeProviderStep(before, after)
	if before.reliesOnLogin() && !after.reliesOnLogin() && before.cloud == after.cloud {
		findings = append(findings, before.loginLost())
	}
	for _, was := range before.rollouts() {
		now := after.rollout(was.Plugin)
		moves := func(these, those map[release.Component][]string) bool {
			return slices.ContainsFunc(these[release.Kubelet], func(name string) bool { return slices.Contains(those[release.Kubelet], name) })
		}
		if moves(was.on, now.off) || moves(was.off, now.on) {
			findings = append(findings, drainRequired(was.Plugin))
		}
	}
	var coverage finding.Coverage
	coverage.Check("the step between the two configurations")
	return coverage.Plan(findings, nil, nil), nil
}

const embeddedProvider = "the embedded one"

// provider words who manages the nodes and load balancers. It is empty if nobody does.
func (c *cluster) provider() (name string, inTree bool) {
	lead := c.lead()
	manager, _ := lead.Process(release.ControllerManager)
	switch cloud := Cloud(manager.Flag(release.FlagProvider)); {
	case cloud.known():
		return "in-tree " + string(cloud), true
	case source.Bundled[lead.ProviderName()]:
		return lead.ProviderName(), false
	case c.wantsExternal():
		return external, false
	case lead.Embedded:
		return embeddedProvider, false
	}
	return "", false
}

func judgeProviderStep(before, after *cluster) []daytwo.Finding {
	was, wasInTree := before.provider()
	now, _ := after.provider()
	setting := object("Setting", source.KeyProviderName)
	switch {
	case was == now || was == "" || was == embeddedProvider && now == "":
	case wasInTree && !before.cloud.inTree(before.newest()): // it cannot have started
	case wasInTree && now == external && after.anyProcess(runsInTree): // a migration moves the controller managers first
	case was == embeddedProvider:
		return []daytwo.Finding{finding.Risk(CodeWrongProviderID, setting,
			fmt.Sprintf("The provider changes from %s to %s. Existing Nodes keep their providerID, and the new provider cannot find their instances by it.", was, now),
			"Make a new cluster. Or accept the risk, and then replace each machine, or drain it, delete its Node object and restart it.")}
	default:
		return []daytwo.Finding{finding.Risk(CodeMigrationNeeded, setting,
			fmt.Sprintf("The provider changes from %s to %s in one step. On a running cluster, existing volumes can stop attaching, "+
				"and two controllers can manage one load balancer.", was, cmp.Or(now, "none")),
			"Migrate in stages, with rancherapi migrate-cloud or cloudprovider migrate.\nOr accept the risk, if the cluster can be down meanwhile.")}
	}
	return nil
}
