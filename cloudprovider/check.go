package cloudprovider

import (
	"cmp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/catalog"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

// CheckOptions adjusts [Check], [CheckFiles] and [Diagnose].
type CheckOptions struct {
	// UpgradeTo also judges the same settings on every minor up to this version.
	UpgradeTo string `json:"upgradeTo,omitempty"`
	// Cloud says that this cloud's provider is meant to run. By default that is
	// worked out from the settings and the objects.
	Cloud Cloud              `json:"cloud,omitempty"`
	Allow []daytwo.Allowance `json:"allow,omitempty"`
	// Version is for [CheckFiles]: the version that manifests run on, in place of the one that they name.
	Version string `json:"version,omitempty"`
}

// Diagnosis is a judgement. It has findings and no steps.
type Diagnosis struct {
	daytwo.Plan
	// Cloud is empty if nothing points to one.
	Cloud Cloud `json:"cloud,omitempty"`
	// Effective is what the components really get.
	Effective []NodeGroup `json:"effective"`
}

// NodeGroup is nodes, or kinds of machine, whose components start alike.
type NodeGroup struct {
	Nodes      []string    `json:"nodes"`
	Version    string      `json:"version"`
	Role       Role        `json:"role"`
	Components []Component `json:"components"`
}

// Component is a Kubernetes component as it is started.
type Component struct {
	Name string `json:"name"`
	// Args holds its cloud flags and all its feature gates, the distribution's own
	// included, in the order that they are passed. The last value wins.
	Args []string `json:"args"`
}

// Check judges a configuration: whether each component starts, with the error
// that it would print, and whether the components agree with each other.
func Check(config Config, o CheckOptions) (Diagnosis, error) {
	config.Version = cmp.Or(config.Version, o.Version)
	d, c, err := config.start(o.Cloud)
	if err != nil {
		return Diagnosis{}, err
	}
	path, err := c.upgradePath(o.UpgradeTo)
	if err != nil {
		return Diagnosis{}, err
	}
	return c.diagnosis(slices.Concat(d.judgeLayers(), d.judgeInputs(c)), d.coverage(c, path), path, o), nil
}

func (c *cluster) diagnosis(findings []daytwo.Finding, coverage finding.Coverage, path []release.Version, o CheckOptions) Diagnosis {
	findings = c.judgeUpgrade(slices.Concat(findings, c.judge(), c.notJudged()), path)
	if c.oldest().Minor < catalog.ProvidersOff { // later, there is no registry login left to lose
		findings = append(findings, c.judgeUnknownCloud(path)...)
	}
	findings = append(findings, beyondTables(c.lastOn(path))...)
	return Diagnosis{Plan: coverage.Plan(findings, nil, o.Allow), Cloud: c.cloud, Effective: c.effective()}
}

// judge returns the findings that follow from the settings on the hosts' releases.
func (c *cluster) judge() []daytwo.Finding {
	wantsExternal := c.wantsExternal()
	return slices.Concat(c.judgeStarts(), c.judgeStorage(), c.judgeProviderSkew(), c.perHost(func(h *source.Host) []daytwo.Finding {
		findings := c.judgeProviderOn(h, wantsExternal)
		for _, p := range h.Processes {
			findings = append(findings, judgeEntries(h, p)...)
		}
		return findings
	}))
}

// judgeStarts has a blocker for each reason why a node would not start.
func (c *cluster) judgeStarts() []daytwo.Finding {
	return c.perHost(func(h *source.Host) []daytwo.Finding {
		findings := judgeSettings(h)
		for _, p := range h.Processes {
			findings = append(findings, judgeStart(p)...)
		}
		return findings
	})
}

// perHost gives a finding that several hosts share once, with their names.
func (c *cluster) perHost(judge func(*source.Host) []daytwo.Finding) []daytwo.Finding {
	var findings []daytwo.Finding
	names := map[daytwo.Finding][]string{}
	for _, h := range c.hosts {
		for _, f := range judge(h) {
			if names[f] == nil {
				findings = append(findings, f)
			}
			names[f] = append(names[f], h.Names...)
		}
	}
	if c.seen == nil && len(c.hosts) == 1 {
		return findings
	}
	return each(findings, func(f daytwo.Finding) daytwo.Finding {
		f.Message += "\nThis applies to " + some(sorted(names[f])) + "."
		return f
	})
}

func (c *cluster) effective() []NodeGroup {
	var groups []NodeGroup
	for _, h := range c.hosts {
		group := NodeGroup{Nodes: h.Names, Version: h.Release.Full(), Role: roleOf(h)}
		for _, p := range h.Processes {
			args := []string{}
			for _, a := range p.Args {
				if release.IsCloudFlag(a.Name) {
					args = append(args, "--"+source.Shown(a.Name+"="+strings.TrimSpace(a.Value)))
				}
			}
			group.Components = append(group.Components, Component{Name: string(p.Component), Args: args})
		}
		groups = append(groups, group)
	}
	return groups
}
