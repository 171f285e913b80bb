package cloudprovider

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// CheckFiles judges whatever the files hold, as [Check] and [Diagnose] do:
//
//   - a dump of a cluster, as for [DecodeSnapshot];
//   - kubeadm's ClusterConfiguration, InitConfiguration, JoinConfiguration,
//     KubeletConfiguration and KubeProxyConfiguration;
//   - static pod manifests;
//   - Cluster API's control planes and bootstrap templates for kubeadm and RKE2, with
//     the Clusters, ClusterClasses, MachineDeployments and MachinePools that use them.
//
// Other objects are passed over. A variable such as ${KUBERNETES_VERSION} is an unknown value.
func CheckFiles(files []daytwo.File, o CheckOptions) (Diagnosis, error) {
	objects, err := source.Objects(files, dumpCommand)
	if err != nil {
		return Diagnosis{}, err
	}
	declared, err := source.Declared(objects)
	if err != nil {
		return Diagnosis{}, err
	}
	var coverage finding.Coverage
	var parts []Diagnosis
	var missing strings.Builder
	for _, c := range declared {
		for _, u := range c.Unread {
			coverage.Skip(u.What, u.Why)
			fmt.Fprintf(&missing, "\n%s: %s", u.What, u.Why)
		}
		if len(c.Hosts) > 0 {
			part, err := checkDeclared(c, o)
			if err != nil {
				return Diagnosis{}, err
			}
			parts = append(parts, part)
		}
	}
	if slices.ContainsFunc(objects, isNode) {
		s, err := snapshotOf(objects)
		if err != nil {
			return Diagnosis{}, err
		}
		if len(parts) > 0 {
			o.Version = ""
		}
		part, err := Diagnose(s, o)
		if err != nil {
			return Diagnosis{}, err
		}
		parts = append(parts, part)
	}
	if len(parts) == 0 {
		return Diagnosis{}, input.Errorf("no Node in %s, and no kubeadm configuration, static pod, or Cluster API control plane or "+
			"bootstrap template%s\nmake a dump with: %s", input.Names(files), &missing, dumpCommand)
	}
	all := Diagnosis{Cloud: parts[0].Cloud, Effective: []NodeGroup{}}
	for _, part := range parts {
		coverage.Include(part.Plan)
		all.Findings, all.Effective = append(all.Findings, part.Findings...), append(all.Effective, part.Effective...)
		if part.Cloud != all.Cloud {
			all.Cloud = ""
		}
	}
	all.Plan = coverage.Plan(all.Findings, nil, nil)
	return all, nil
}

func checkDeclared(declared *source.Cluster, o CheckOptions) (Diagnosis, error) {
	stated, err := declared.SetVersions(o.Version, o.UpgradeTo)
	if err != nil {
		return Diagnosis{}, err
	}
	c, err := newCluster(declared.Hosts, nil, o.Cloud)
	if err != nil {
		return Diagnosis{}, err
	}
	hint, _ := Cloud(declared.Cloud).parse() // it is a known one, or none
	c.cloud = cmp.Or(c.cloud, hint)
	const giveVersion = "Give the version that the cluster runs with --version."
	if !stated && o.UpgradeTo == "" {
		var coverage finding.Coverage
		coverage.Check("gate, flag and plugin names that no version has")
		coverage.Skip(checkArguments, "the manifests name no Kubernetes version. Give it with --version")
		findings := append(c.judgeOnEveryMinor(),
			unknown("version", "The manifests name no Kubernetes version, so only the settings that fail on every version are reported.", giveVersion))
		return Diagnosis{Plan: coverage.Plan(findings, nil, o.Allow), Cloud: c.cloud}, nil
	}
	path, err := c.upgradePath(o.UpgradeTo)
	if err != nil {
		return Diagnosis{}, err
	}
	var findings []daytwo.Finding
	coverage := c.coverage(path)
	if !stated {
		coverage.Skip("the versions before "+c.oldest().String(), "the manifests name no Kubernetes version. Give it with --version")
		findings = append(findings, finding.Info(CodeInferred, object("Input", "version"),
			fmt.Sprintf("The manifests name no Kubernetes version, so they are checked against %s only.", c.oldest()), giveVersion))
	}
	return c.diagnosis(findings, coverage, path, o), nil
}

// judgeOnEveryMinor returns the refusals of the newest minor that every other has too.
func (c *cluster) judgeOnEveryMinor() []daytwo.Finding {
	on := func(minor int) []daytwo.Finding {
		return c.upgraded(release.Version{Minor: minor, Patch: release.NewestPatch}).judgeStarts()
	}
	findings := on(release.NewestMinor)
	for minor := release.OldestMinor; minor < release.NewestMinor; minor++ {
		there := on(minor)
		findings = slices.DeleteFunc(findings, func(f daytwo.Finding) bool {
			return !slices.ContainsFunc(there, func(other daytwo.Finding) bool { return other.Object == f.Object })
		})
	}
	return findings
}
