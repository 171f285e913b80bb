package capz

import (
	"fmt"
	"regexp"
	"slices"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

const (
	useASO     = "Use CAPZ's ASO API, with --api aso."
	stateCheck = "the state of the cluster and its pools"
)

// checkState reports what keeps AKS from taking a write.
func (c *cluster) checkState() []daytwo.Finding {
	if c.stopped() {
		return []daytwo.Finding{c.stoppedBlocker()}
	}
	findings := c.state.check(c.object())
	for _, p := range c.pools {
		findings = append(findings, p.check(p.object())...)
	}
	return findings
}

func (c *cluster) stoppedBlocker() daytwo.Finding {
	return finding.Blocker(CodeClusterStopped, c.object(),
		"The cluster is stopped, so AKS would refuse every write.", "Start it: "+terminal.Command("az", "aks", "start", "--subscription", c.id.subscription, "--resource-group", c.id.group, "--name", c.id.name))
}

func (s state) check(about string) []daytwo.Finding {
	switch {
	case s.failed():
		return []daytwo.Finding{finding.Risk(CodeOperationFailed, about,
			fmt.Sprintf("The last AKS operation on this resource ended as %s. Any write makes AKS try that operation again.", s.ProvisioningState),
			"Find the cause in Azure's activity log, and finish the operation first.")}
	case s.busy():
		return []daytwo.Finding{finding.Blocker(CodeOperationRunning, about,
			fmt.Sprintf("An AKS operation is running on this resource (%s), so its settings are not final.", s.ProvisioningState),
			"Wait until the operation ends, then read the cluster again.")}
	}
	return nil
}

var reservedWord = regexp.MustCompile(`microsoft|windows`)

func fitsLegacy(name string) bool {
	return len(validation.IsDNS1123Subdomain(name)) == 0 && !reservedWord.MatchString(name)
}

const scaleSets = "VirtualMachineScaleSets"

// checkAPI reports what keeps an API from describing the cluster and the pools.
func (c *cluster) checkAPI(api API, pools []pool) []daytwo.Finding {
	if len(c.pools) == 0 {
		return []daytwo.Finding{finding.Blocker(CodeNoPools, c.object(),
			"The cluster has no agent pool, since AKS runs all its nodes itself. The legacy API needs one, and ASO cannot describe such system nodes.",
			"Keep managing it through AKS.")}
	}
	var findings []daytwo.Finding
	for _, p := range pools {
		if p.Type != scaleSets {
			f := finding.Blocker(CodePoolType, p.object(),
				fmt.Sprintf("The pool's type is %s, and CAPZ is made for pools of scale sets.", p.Type),
				"Leave the pool out with --leave-pool, then write its replacement with --replace-pool.")
			f.Risk = api == ASO
			findings = append(findings, f)
		}
	}
	if api == ASO {
		return findings
	}
	if !fitsLegacy(c.id.name) {
		findings = append(findings, finding.Blocker(CodeNameNotExpressible, c.object(),
			"The legacy API takes the Azure name from an object's name, which cannot hold capitals, "+
				`"_", "microsoft" or "windows".`, useASO))
	}
	first, _ := parseID(c.pools[0].VnetSubnetID)
	for _, p := range c.pools {
		switch subnet, _ := parseID(p.VnetSubnetID); {
		case subnet.child == "" || isOneOf(subnet.group, c.NodeResourceGroup):
			return append(findings, finding.Blocker(CodeManagedNetwork, c.object(),
				"AKS owns the cluster's virtual network. The legacy API would create another, and AKS would reject the pools.", useASO))
		case !isOneOf(subnet.subscription, c.id.subscription) || !isOneOf(subnet.networkID(), first.networkID()):
			return append(findings, finding.Blocker(CodeForeignNetwork, c.object(),
				"The legacy API needs all pools in one virtual network, in the cluster's subscription.", useASO))
		}
	}
	return findings
}

// checkAutoUpgrade warns that AKS will leave the manifests' version behind. Only
// the legacy API follows it, and only if its manifest shows it the channel. The
// ASO API keeps aliases, which outlast patch releases.
func (c *cluster) checkAutoUpgrade(api API, pools []pool) []daytwo.Finding {
	channel := text(c.body, "autoUpgradeProfile.upgradeChannel")
	follows := !c.hasLaggingPool()
	if api == ASO {
		follows = channel == "patch" && isAlias(c.KubernetesVersion, c.version()) &&
			!slices.ContainsFunc(pools, func(p pool) bool { return !isAlias(p.OrchestratorVersion, p.version()) })
	}
	if follows || !isOneOf(channel, "patch", "rapid", "stable") {
		return nil
	}
	return []daytwo.Finding{finding.Warning(CodeAutoUpgrade, c.object(),
		fmt.Sprintf("AKS upgrades the cluster by itself, on the %s channel. After an upgrade, Azure Service Operator (ASO) would go on sending the old version, which AKS refuses.", channel),
		"Raise the versions in the manifests after each upgrade.\nOr set the cluster's upgrade channel to none.")}
}

func (c *cluster) hasLaggingPool() bool {
	return slices.ContainsFunc(c.pools, func(p pool) bool { return p.version() != c.version() })
}

// losses collects the live settings that manifests cannot hold.
type losses struct {
	lines    []string
	findings []daytwo.Finding
}

func (l *losses) add(about string, fields *field, body object) {
	_, omissions := fields.writable(body)
	for _, o := range omissions {
		l.lines = append(l.lines, fmt.Sprintf("%s %s: %s", about, o.path, o.reason))
		if o.known {
			l.findings = append(l.findings, finding.Risk(CodeNotCarried, about,
				fmt.Sprintf("%s is left out of the manifests, because %s. AKS may keep or reset it.", o.path, o.reason),
				"Add the setting to the manifests yourself, or accept this risk."))
		}
	}
}

func (l *losses) addPools(pools []pool) {
	for _, p := range pools {
		l.add(p.object(), poolFields, p.body)
	}
}
