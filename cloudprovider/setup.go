package cloudprovider

import (
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/terminal"
)

// SetupOptions says what [PlanSetup] is to set up.
type SetupOptions struct {
	// Cloud is required.
	Cloud Cloud `json:"cloud"`
	// InTree keeps the provider, and the volumes where the version allows it, in
	// Kubernetes' own code. The default is an external provider with CSI.
	InTree bool   `json:"inTree,omitempty"`
	Values Values `json:"values,omitzero"`
	// DropIn is a file name in config.yaml.d, such as 60-cloud.yaml, that takes
	// whatever is new. Settings that are wrong are corrected where they stand.
	DropIn string             `json:"dropIn,omitempty"`
	Allow  []daytwo.Allowance `json:"allow,omitempty"`
}

// SetupPlan is a complete set-up. Its steps are the edits of the configuration
// that was given, so it has none once they are made.
type SetupPlan struct {
	daytwo.Plan
	Changes []Change `json:"changes"`
	// ServerConfig and AgentConfig are the settings for new nodes, as YAML.
	ServerConfig string `json:"serverConfig"`
	AgentConfig  string `json:"agentConfig"`
	Install

	// Version, Role and Options are what the plan was made for.
	Version string       `json:"version"`
	Role    Role         `json:"role,omitempty"`
	Options SetupOptions `json:"options"`
	// Salt is the [Config.Salt] of the changes' digests.
	Salt string `json:"salt,omitempty"`
}

// String lays the plan out for people. It names the manifests, which [Install.YAML] gives whole.
func (p SetupPlan) String() string {
	text := ""
	if p.Empty() && p.ServerConfig != "" {
		text = "config.yaml on servers:\n" + p.ServerConfig + "\nconfig.yaml on agents:\n" + p.AgentConfig + "\n"
	}
	for _, manifest := range p.Manifests {
		text += "Install " + manifest.Kind + " " + manifest.Name + ".\n"
	}
	return terminal.Text(secret.Text(text)) + "\n" + p.Plan.String()
}

// PlanSetup gives the recommended set-up of a cloud on config.Version, and the
// smallest edit that merges it into config.Layers, if there are any. The findings
// are about the configuration as it will then be.
func PlanSetup(config Config, o SetupOptions) (SetupPlan, error) {
	d, err := config.parse()
	if err != nil {
		return SetupPlan{}, err
	}
	if o.Cloud, err = o.Cloud.parse(); err != nil {
		return SetupPlan{}, err
	} else if o.Cloud == "" {
		return SetupPlan{}, input.Errorf("no cloud was given: choose %s", cloudChoices)
	}
	if err := o.Values.validate(); err != nil {
		return SetupPlan{}, err
	}
	d, dropIn, err := d.withDropIn(o.DropIn)
	if err != nil {
		return SetupPlan{}, err
	}
	plan := SetupPlan{Changes: []Change{}, Version: d.Version, Role: d.Role, Options: o, Salt: d.Salt}
	if o.InTree && !o.Cloud.inTree(d.release) {
		var coverage finding.Coverage
		coverage.Check("whether the version has the in-tree provider")
		coverage.Skip(checkArguments, "this version has no in-tree set-up to check")
		plan.Plan = coverage.Plan([]daytwo.Finding{noInTree(o.Cloud, d.release)}, nil, o.Allow)
		return plan, nil
	}
	plan.ServerConfig, plan.AgentConfig = d.blank(Server).recommend(o), d.blank(Agent).recommend(o)
	existing := len(d.Layers) > 0
	if !existing {
		d = d.blank(Server)
	}
	changes, after := d.edit(d.setupWants(o), dropIn)
	from, to := d.cluster(o.Cloud), after.cluster(o.Cloud)
	installer := newInstaller(o.Cloud, d.release, o.Values)
	installer.addSetup(to, o.InTree)
	plan.Install = installer.Install
	findings := slices.Concat(installer.findings, after.judgeLayers(), to.judge(), to.notJudged(), beyondTables(d.release))
	// The set-up brings the driver.
	findings = slices.DeleteFunc(findings, func(f daytwo.Finding) bool { return f.Code == CodeDriverRequired })
	var steps []daytwo.Step
	if existing && len(changes) > 0 {
		effects, disruption := judgeEffects(from, to)
		findings = slices.Concat(findings, effects, d.judgeInputs(to), d.judgeChanges(changes, dropIn))
		plan.Changes, steps = shown(config.withDigests(changes)), editSteps(changes, disruption)
	}
	plan.Plan = after.coverage(to, nil).Plan(findings, steps, o.Allow)
	return plan, nil
}

// withDigests gives each change that overwrites a hidden value that value's digest.
func (c Config) withDigests(changes []Change) []Change {
	return each(changes, func(change Change) Change {
		if i := slices.IndexFunc(c.Layers, func(l Layer) bool { return l.Name == change.Layer }); i >= 0 {
			if digest := c.Layers[i].digest(change.Key); digest != "" {
				change.OldDigest = secret.Digest(c.Salt, digest)
			}
		}
		return change
	})
}

func noInTree(cloud Cloud, r release.Version) daytwo.Finding {
	message := fmt.Sprintf("Kubernetes has had no in-tree %s provider since %s.", cloud, release.MinorText(cloud.provider().Removed))
	if r.Distro == release.K3s {
		message = "K3s is built without in-tree cloud providers and volume plugins."
	}
	return finding.Blocker(CodeProviderUnavailable, object("Flag", release.FlagProvider), message, "Set up the external provider instead: leave --in-tree out.")
}

func (d declared) byRancher() bool {
	return d.Rancher || slices.ContainsFunc(d.Layers, Layer.writtenByRancher)
}

func (d declared) setupWants(o SetupOptions) []want {
	c, r := d.cluster(o.Cloud), d.release
	var wants []want
	if o.InTree {
		wants = inTreeProviderWants(o.Cloud, c.lead(), o.Values.CloudConfig)
	} else {
		wants = externalWants(o.Cloud, c.lead(), d.byRancher())
	}
	for _, pl := range o.Cloud.plugins() {
		// A cluster that never had in-tree volumes needs no gate that it would have to remove later.
		had := c.dependsOn(pl) || slices.ContainsFunc(release.Components, func(on release.Component) bool {
			return slices.Contains(source.EntryNames(d.entries(on)), pl.Gate())
		})
		if o.InTree && !pl.Fixed(r) {
			wants = append(wants, inTreeWants(pl, r)...)
		} else if had && r.Minor >= pl.Life().Added() {
			wants = append(wants, csiWants(pl, release.Components, r)...)
		}
	}
	return append(wants, d.expiredWants(r, false)...)
}

// blank is the configuration of a new node.
func (d declared) blank(role Role) declared {
	config := Config{Version: d.Version, Role: role, Layers: []Layer{{Name: "config.yaml", Settings: Settings{}}}}
	return declared{Config: config, release: d.release}
}

func (d declared) recommend(o SetupOptions) string {
	changes, _ := d.edit(d.setupWants(o), 0)
	text, _ := EditFile(daytwo.File{Name: d.Layers[0].Name}, changes) // only additions to an empty file
	return string(text)
}

var dropInName = regexp.MustCompile(`(?i)^[\w.-]+\.ya?ml$`)

// withDropIn returns the index of the named drop-in, which is added if it is new.
func (d declared) withDropIn(name string) (declared, int, error) {
	switch {
	case name == "":
		return d, 0, nil
	case !dropInName.MatchString(name):
		return d, 0, input.Errorf("drop-in %q: give a file name that ends in .yaml, such as 60-cloud.yaml", name)
	case d.Rancher || len(d.Layers) == 0 || !d.release.Has(source.DropIns):
		return d, 0, input.Errorf("a drop-in needs a node's configuration files, on 1.21 or later")
	}
	path := filepath.Join(d.Layers[0].Name+".d", name)
	at, found := slices.BinarySearchFunc(d.Layers[1:], name, func(l Layer, name string) int {
		return strings.Compare(filepath.Base(l.Name), name)
	})
	if !found {
		d.Layers = slices.Insert(d.Layers, at+1, Layer{Name: path, Settings: Settings{}})
	}
	return d, at + 1, nil
}
