package cloudprovider

import (
	"fmt"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

// unknown warns of something that could not be seen.
func unknown(name, message, fix string) daytwo.Finding {
	return finding.Warning(CodeInputUnknown, object("Input", name), message, fix)
}

// judgeInputs says what was missing from a snapshot, and what took its place.
func (c *cluster) judgeInputs() []daytwo.Finding {
	var findings []daytwo.Finding
	// Such a gate is set where no edit reaches it, and where it can turn fatal unseen.
	for _, m := range c.rollouts() {
		if len(m.contradicted) > 0 {
			findings = append(findings, unknown(m.Gate(),
				fmt.Sprintf("The CSINode of %s contradicts node-args, so the gate is probably set in the kubelet's own configuration file.\n"+
					"That file is neither judged nor edited.", some(sorted(m.contradicted))),
				"Move the gate from that file to kubelet-arg, before any upgrade."))
		}
	}
	withoutCSINode := 0
	for _, node := range c.seen.nodes {
		if c.seen.migrated[node.Name] == nil {
			withoutCSINode++
		}
	}
	if opaque := c.opaqueNodes(); len(opaque) > 0 {
		findings = append(findings, unknown("node-args", "There is no readable node-args annotation of RKE2 or K3s on "+some(opaque)+
			", so default gates and flags were assumed.", "Check the configuration of those nodes instead."))
	}
	if !c.seesServers() {
		findings = append(findings, unknown("servers",
			"No node runs the control plane, so its gates and flags were not judged.", "Include the servers' Nodes."))
	}
	if c.seen.Volumes == nil && c.seen.Unread[kindVolume] == "" {
		findings = append(findings, unknown(kindVolume,
			"No PersistentVolume was seen, so none was judged. A cluster that has none looks the same.", "Include them: "+dumpCommand))
	}
	if withoutCSINode > 0 {
		findings = append(findings, note(CodeInferred, object("Input", "CSINode"), "No CSINode for "+count(withoutCSINode, "node")+
			": kubelet gates are inferred from node-args, and drivers from labels."))
	}
	return findings
}

func (c *cluster) opaqueNodes() (names []string) {
	for _, h := range c.hosts {
		if h.Opaque {
			names = append(names, h.Names...)
		}
	}
	return names
}

func (c *cluster) seesServers() bool { return c.lead().Runs(release.ControllerManager) }

// judgeUnread reports each list that failed and could have shown a blocker. That
// stops an upgrade or a migration, and is a warning where nothing is to change.
func (c *cluster) judgeUnread(changing bool) []daytwo.Finding {
	var findings []daytwo.Finding
	for _, input := range c.optionalInputs() {
		cause := c.seen.Unread[input.kind]
		if cause == "" || !input.decisive {
			continue
		}
		f := unknown(input.kind, fmt.Sprintf("The check of %s was not made, so a blocker may be missing: %s", input.check, cause),
			fmt.Sprintf("Grant the right to list %s objects in the whole cluster.", input.kind))
		if changing {
			f.Severity, f.Risk = daytwo.Blocker, true
		}
		findings = append(findings, f)
	}
	return findings
}

// judgeUnknownCloud says what an upgrade lacks when the provider is only known to be external.
func (c *cluster) judgeUnknownCloud(path []release.Version) []daytwo.Finding {
	// A running cluster's providerIDs would show any cloud that is known here.
	if len(path) == 0 || c.seen != nil || c.cloud != "" || !c.wantsExternal() || source.Bundled[c.lead().ProviderName()] {
		return nil
	}
	return []daytwo.Finding{unknown("cloud",
		"The provider is external and nothing shows its cloud, so its controller's version and its registry login were not considered.",
		"Name the cloud, if it is "+cloudChoices+".")}
}

// judgeInputs says what a configuration cannot show.
func (d declared) judgeInputs(c *cluster) []daytwo.Finding {
	if d.Rancher {
		return nil
	}
	var findings []daytwo.Finding
	add := func(code daytwo.Code, name, message string) {
		findings = append(findings, note(code, object("Input", name), message))
	}
	if d.Role == "" {
		add(CodeInferred, "role", "No role was given, so this is judged as a server. Agents need their own configuration.")
	}
	if d.Role == Agent {
		add(CodeInputUnknown, "servers", "The servers' configuration was not seen, so nothing was compared with the control plane.")
	}
	if c.cloud == "" && !c.wantsExternal() {
		add(CodeInferred, "cloud", "No setting names a cloud provider.")
	}
	return findings
}
