package cloudprovider

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/cloudprovider/internal/workload"
	"github.com/daytwo/daytwo/internal/finding"
)

// The checks, as Plan.Checked and Plan.Unchecked name them.
const (
	checkArguments  = "gates, flags and admission plugins"
	checkServers    = "agreement with the control plane"
	checkVolumes    = "volumes"
	checkClasses    = "StorageClasses"
	checkClaims     = "pending claims"
	checkCSINodes   = "CSI drivers on the nodes"
	checkController = "the cloud controller manager"
)

func checkUpgrade(path []release.Version) string {
	return "the upgrade to " + path[len(path)-1].String()
}

// optionalInput is a kind that a snapshot may lack, and the check that needs it.
type optionalInput struct {
	kind, check string
	seen        bool
	// decisive is set if, in this cluster, the kind could show a blocker that nothing else does.
	decisive bool
}

func (c *cluster) optionalInputs() []optionalInput {
	s, found := c.seen, len(c.seen.controllers()) > 0
	return []optionalInput{
		{kindVolume, checkVolumes, s.Volumes != nil, true},
		{kindClass, checkClasses, s.StorageClasses != nil, true},
		{kindClaim, checkClaims, s.Claims != nil, false},
		{kindCSINode, checkCSINodes, s.CSINodes != nil, len(c.rollouts()) > 0},
		{kindDaemonSet, checkController, s.DaemonSets != nil || found, !found},
		{kindDeployment, checkController, s.Deployments != nil || found, !found},
		{kindPod, checkArguments, s.Unread[kindPod] == "", c.seesServers()},
		{kindConfigMap, checkArguments, s.Unread[kindConfigMap] == "", !c.managed()},
	}
}

// coverage lists what is judged of the cluster, now and on the path of an upgrade.
func (c *cluster) coverage(path []release.Version) finding.Coverage {
	var coverage finding.Coverage
	coverage.Check(checkArguments, checkServers)
	if !c.seesServers() {
		coverage.Skip(checkServers, "the input has no server that runs the control plane. Check a server too")
	}
	c.coverComponents(&coverage)
	if len(path) > 0 {
		coverage.Check(checkUpgrade(path))
	}
	if len(c.judgeUnknownCloud(path)) > 0 {
		coverage.Skip("the controller's version and the registry login", "the input does not show which cloud this is. Name it with --cloud")
	}
	skipBeyondTables(&coverage, c.lastOn(path))
	if c.seen == nil {
		coverage.Skip("volumes, CSI drivers, providerIDs and "+checkController, "configuration files do not show them. Check the running cluster: cloudprovider check")
		return coverage
	}
	coverage.Check("providerIDs", "uninitialised nodes")
	c.coverInputs(&coverage)
	return coverage
}

// coverInputs gives the kinds that a dump lacks one entry, since one command supplies them all.
func (c *cluster) coverInputs(coverage *finding.Coverage) {
	var kinds, lacking []string
	for _, input := range c.optionalInputs() {
		if refusal := c.seen.Unread[input.kind]; !input.seen && refusal != "" {
			coverage.Skip(input.check, refusal)
		} else if !input.seen {
			kinds, lacking = append(kinds, "no "+input.kind), append(lacking, input.check)
		}
	}
	for _, input := range c.optionalInputs() {
		if !slices.Contains(lacking, input.check) {
			coverage.Check(input.check)
		}
	}
	if len(kinds) > 0 {
		coverage.Skip(prose(slices.Compact(lacking)), fmt.Sprintf("%s was given. If the cluster has any, make the dump with: %s", prose(kinds), dumpCommand))
	}
}

// coverComponents lists the components that could not be read, or only in part.
func (c *cluster) coverComponents(coverage *finding.Coverage) {
	unread := map[[2]string][]string{}
	for h, p := range c.processes {
		if p.Unread != "" {
			key := [2]string{"the flags of " + string(p.Component), p.Unread}
			if h.Release.Distro.RKE2OrK3s() {
				key[0] = checkArguments
			}
			unread[key] = append(unread[key], h.Names...)
		}
		if p.Component == release.Kubelet && p.Flag("config")+p.Flag("config-dir") != "" {
			coverage.Skip("the kubelet's own configuration file", "that file can set feature gates too. Copy it from a node, and check it: cloudprovider check -f FILE --version VERSION")
		}
		if slices.ContainsFunc(p.Args, func(a model.Arg) bool { return !release.ReadsValue(a.Name) }) {
			coverage.Skip("the values of other flags", "only their names are looked up, so a component can still refuse a value")
		}
	}
	for _, h := range c.hosts {
		for _, u := range h.Unchecked {
			coverage.Skip(u.What, u.Why)
		}
	}
	for _, w := range c.seen.workloadsThat(func(w workload.Workload) bool { return w.Kind == kindDaemonSet && w.Name == string(release.Proxy) }) {
		if !c.managed() {
			coverage.Skip("the flags in "+w.Object(), "only kube-proxy's ConfigMap is read. Compare them with cloudprovider gates --all. "+
				"List them with: kubectl -n "+w.Namespace+" describe daemonset kube-proxy")
		}
	}
	if opaque := c.opaqueNodes(); len(opaque) > 0 && c.plain() {
		coverage.Skip(checkArguments, "they could be read only in part on "+some(opaque))
	}
	for key, names := range unread {
		coverage.Skip(key[0], fmt.Sprintf("on %s, %s", some(sorted(names)), key[1]))
	}
	for _, component := range release.Components {
		if c.plain() && !c.anyProcess(func(p model.Process) bool { return p.Component == component }) {
			why := source.HowToRead(component)
			if c.managed() {
				why = "the cloud runs this component, and does not show its flags"
			}
			coverage.Skip("the flags of "+string(component), why)
		}
	}
	if names := c.variables(); len(names) > 0 {
		coverage.Skip("the values of template variables", "fill them in with clusterctl generate cluster or envsubst, and check the result")
	}
}

// coverage adds the layers that reach no machine of the cluster.
func (d declared) coverage(c *cluster, path []release.Version) finding.Coverage {
	coverage := c.coverage(path)
	for _, layer := range d.Layers {
		if d.Rancher && len(layer.Settings) > 0 && !slices.ContainsFunc(d.machines(), layer.selects) {
			coverage.Skip(layer.Name, "its machineLabelSelector matches no declared machine")
		}
	}
	return coverage
}

func skipBeyondTables(coverage *finding.Coverage, r release.Version) {
	if r.Minor > release.NewestMinor {
		coverage.Skip("what changed after "+release.MinorText(release.NewestMinor), "this daytwo knows no later version. Read the release notes, or update daytwo")
	}
}

func beyondTables(r release.Version) []daytwo.Finding {
	if r.Minor <= release.NewestMinor {
		return nil
	}
	return []daytwo.Finding{finding.Warning(CodeNewerVersion, object("Version", r.String()),
		fmt.Sprintf("This daytwo knows Kubernetes up to 1.%d, so it checks %s as if it were that version. Gates and flags that were removed since are missed.", release.NewestMinor, r),
		"Look for removed feature gates and flags in the release notes, or update daytwo.")}
}
