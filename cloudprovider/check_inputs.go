package cloudprovider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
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
				fmt.Sprintf("The CSINode of %s contradicts the node-args annotation on whether %s is on. The gate is probably set in the kubelet's own configuration file.\n"+
					"That file is not checked or edited, so a gate in it can stop the kubelet after an upgrade.", some(sorted(m.contradicted)), m.Gate()),
				"Move the gate from that file to kubelet-arg, before any upgrade."))
		}
	}
	withoutCSINode := 0
	for _, node := range c.seen.nodes {
		if c.seen.migrated[node.Name] == nil {
			withoutCSINode++
		}
	}
	if opaque := c.opaqueNodes(); len(opaque) > 0 && c.plain() && !c.managed() {
		findings = append(findings, unknown("components", "Some components' gates and flags could not be read on "+some(opaque)+
			", so defaults were assumed. A setting that stops a component may be missed.",
			"For kubeadm, add the static pods and kubeadm-config to the dump: "+source.ComponentsCommand+
				"\nFor any other installer, look the flags up in its configuration."))
	} else if len(opaque) > 0 && !c.plain() {
		findings = append(findings, unknown("node-args", "There is no readable node-args annotation of RKE2 or K3s on "+some(opaque)+
			", so default gates and flags were assumed. A setting that stops a component may be missed.",
			"Check the files on those nodes: cloudprovider check --config /etc/rancher/"+string(c.oldest().Distro)+" --version VERSION"))
	}
	if !c.seesServers() && !c.managed() {
		findings = append(findings, unknown("servers",
			"None of the Nodes runs the control plane, so its gates and flags were not checked.", "Include the control-plane Nodes: kubectl get nodes -o yaml"))
	}
	if c.seen.Volumes == nil && c.seen.Unread[kindVolume] == "" {
		findings = append(findings, unknown(kindVolume,
			"The input has no PersistentVolume, so no volume was checked.", "If the cluster has any, make the dump with: "+dumpCommand))
	}
	if withoutCSINode > 0 {
		from := "the node-args annotation"
		if c.plain() {
			from = "their configuration"
		}
		findings = append(findings, note(CodeInferred, object("Input", "CSINode"), "The input has no CSINode for "+count(withoutCSINode, "node")+
			". There, the kubelet's gates are inferred from "+from+", and the CSI drivers from the Node's labels."))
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
		f := unknown(input.kind, fmt.Sprintf("A read was refused, so the check of %s was not made and a blocker may be missing: %s", input.check, cause),
			fmt.Sprintf("Grant the right to list %s objects in the whole cluster.", input.kind))
		if input.kind == kindPod || input.kind == kindConfigMap {
			f.Fix = fmt.Sprintf("Grant the right to get and list %s objects in kube-system.", input.kind)
		}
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
		"The cloud provider is external, and the input does not show which cloud. So the plan does not cover updates of the "+
			"cloud controller manager, or the end of the kubelet's built-in login to the cloud's image registry.",
		"Name the cloud with --cloud, if it is "+cloudChoices+".")}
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
		add(CodeInferred, "role", "No role was given, so the files are checked as a server's. For an agent's files, give --role agent.")
	}
	if d.Role == Agent {
		add(CodeInputUnknown, "servers", "These are an agent's files, so nothing was compared with the control plane. Check a server's files too.")
	}
	if c.cloud == "" && !c.wantsExternal() {
		add(CodeInferred, "cloud", "No setting names a cloud provider, so no cloud's settings were checked. That is right for a cluster without one; otherwise give --cloud.")
	}
	return findings
}

// variables lists the gates and flags that are judged by a value which a template leaves open.
func (c *cluster) variables() (names []string) {
	for _, p := range c.processes {
		for _, a := range p.Args {
			if model.HasVariable(a.Name) || release.ReadsValue(a.Name) && model.HasVariable(a.Value) {
				names = append(names, fmt.Sprintf("%s of %s", strings.Fields(a.Name)[0], p.Component))
			}
		}
	}
	return sorted(names)
}

func (c *cluster) notJudged() []daytwo.Finding {
	names := c.variables()
	if len(names) == 0 {
		return nil
	}
	return []daytwo.Finding{finding.Info(CodeNotJudged, object("Input", "arguments"),
		fmt.Sprintf("A template variable is used in %s, so that part was not checked.", prose(names)), "Fill the variables in with clusterctl generate cluster or envsubst, and check the result.")}
}

// managed reports whether the cloud runs the control plane, so that nobody can supply its flags.
func (c *cluster) managed() bool {
	return c.seen != nil && slices.ContainsFunc(c.seen.nodes, source.Managed)
}
