package capz

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/tree"
)

// ActionTag adds a tag and leaves the others alone.
const ActionTag daytwo.Action = "tag"

// ImportOptions adjusts [PlanImport].
type ImportOptions struct {
	// API is ASO by default.
	API API `json:"api,omitempty"`
	// Name is the Cluster's. By default it is the Azure name, made legal.
	Name string `json:"name,omitempty"`
	// Namespace is in the management cluster, and is "default" by default.
	Namespace string `json:"namespace,omitempty"`
	// CAPIVersion is that of Cluster API's kinds: "v1beta2", the default, or "v1beta1".
	CAPIVersion string `json:"capiVersion,omitempty"`
	// Credentials names an object in the namespace: for the ASO API a Secret, by
	// default "aso-credential", and for the legacy API an AzureClusterIdentity, by
	// default "cluster-identity".
	Credentials string `json:"credentials,omitempty"`
	// Migrate names pools that get no objects, so that CAPZ ignores them and
	// they can be migrated.
	Migrate []string `json:"migrate,omitempty"`
	// OptionalTags also sets the tags that guides ask for but CAPZ does not.
	OptionalTags bool               `json:"optionalTags,omitempty"`
	Allow        []daytwo.Allowance `json:"allow,omitempty"`
}

// ImportPlan prepares a cluster for adoption. Its steps only add tags.
type ImportPlan struct {
	capiimport.Import
	// APIs says which of CAPZ's APIs can take the cluster.
	APIs []Support `json:"apis"`
	// Options has its defaults filled in.
	Options ImportOptions `json:"options"`
}

// Manifests returns the objects to create, those of the first stage, as YAML. A blocked plan has none.
func (p ImportPlan) Manifests() string {
	manifests, _ := p.StageManifests("") // only a name can be wrong
	return manifests
}

// StageManifests returns the manifests of the named stage, or for "" of the first. A
// blocked plan has none: those of a stopped cluster, for one, would stop its pools.
func (p ImportPlan) StageManifests(name string) (string, error) {
	i := slices.IndexFunc(p.Stages, func(s capiimport.Stage) bool { return name == "" || isOneOf(s.Name, name) })
	if i < 0 && len(p.Stages) > 0 {
		return "", input.Errorf("the %s API has no stage %q; it has %v", p.Options.API, name,
			mapped(p.Stages, func(s capiimport.Stage) string { return s.Name }))
	}
	var manifests string
	if i >= 0 && p.Err() == nil {
		manifests = p.Stages[i].Manifests
	}
	return manifests, nil
}

// Support says whether an API can take a cluster.
type Support struct {
	API API `json:"api"`
	// Obstacles is empty if it can.
	Obstacles []daytwo.Finding `json:"obstacles"`
}

// PlanImport checks a cluster, lists the tags that it needs, and writes
// manifests that mirror it. It then predicts their last stage, as it will be
// once the tags are set, and blocks if that would change anything.
func PlanImport(s Snapshot, o ImportOptions) (ImportPlan, error) {
	c, err := s.parse("snapshot")
	if err != nil {
		return ImportPlan{}, err
	}
	if o, err = o.withDefaults(c); err != nil {
		return ImportPlan{}, err
	}
	if _, err := c.poolsNamed(o.Migrate); err != nil {
		return ImportPlan{}, err
	}
	pools := slices.DeleteFunc(slices.Clone(c.pools), func(p pool) bool { return isOneOf(p.name, o.Migrate...) })
	plan := ImportPlan{Options: o}
	plan.ID, plan.Checklist, plan.Stages = s.Cluster.ID, c.checklist(o.API, o.Name), []capiimport.Stage{}
	plan.UID, plan.Tags = c.uid(), missingTags(plan.Checklist, o.OptionalTags)
	for _, p := range c.pools {
		imported := capiimport.ImportedPool{Name: p.name}
		if !isOneOf(p.name, o.Migrate...) {
			imported.Object = writer{c, o}.poolObjectName(p)
		}
		plan.Pools = append(plan.Pools, imported)
	}
	var checks finding.Coverage
	checks.Check(stateCheck, "what each API can describe", "the cluster's tags")
	lost := losses{lines: []string{}}
	lost.add(c.object(), clusterFields, c.body)
	lost.addPools(pools)
	plan.NotCarried = lost.lines
	findings := slices.Concat(lost.findings, c.checkState(), c.checkAutoUpgrade(o.API, pools), checkNotMigrating(pools))
	describable := true
	for _, api := range []API{ASO, Legacy} {
		added := missingTags(c.checklist(api, o.Name), o.OptionalTags)
		noted := append(c.checkAPI(api, pools), c.checkTagLimits(len(added))...)
		obstacles := slices.DeleteFunc(finding.Plan(noted, nil, nil).Findings,
			func(f daytwo.Finding) bool { return f.Severity != daytwo.Blocker || f.Risk })
		if plan.APIs = append(plan.APIs, Support{api, obstacles}); api == o.API {
			findings, describable = append(findings, noted...), len(obstacles) == 0
		}
	}
	if describable {
		noted, err := plan.write(c, pools, &checks)
		if err != nil {
			return ImportPlan{}, err
		}
		findings = append(findings, noted...)
	} else {
		checks.Skip("the manifests", "this API cannot describe the cluster")
	}
	steps := mapped(plan.Tags, func(t capiimport.Tag) daytwo.Step {
		return daytwo.Step{
			Action: ActionTag, Object: c.object(), Description: t.Key + "=" + t.Value, Disruption: daytwo.NoDisruption,
		}
	})
	plan.Plan = checks.Plan(findings, steps, o.Allow)
	return plan, nil
}

// write fills in the stages. It gives c the plan's tags.
func (p *ImportPlan) write(c *cluster, pools []pool, checks *finding.Coverage) (findings []daytwo.Finding, err error) {
	for _, tag := range p.Tags {
		tree.Set(c.body, []string{"tags", tag.Key}, tag.Value)
	}
	w, credentials := writer{c, p.Options}, "Secret"
	if w.options.API == Legacy {
		credentials = "AzureClusterIdentity"
		p.Stages, findings, err = w.legacyStages(pools)
	} else {
		p.Stages, err = w.asoStages(pools)
	}
	if err != nil {
		return nil, err
	}
	in, err := c.judge(daytwo.File{Name: "the manifests", Data: []byte(p.Stages[len(p.Stages)-1].Manifests)})
	if err != nil {
		return nil, err
	}
	findings = append(findings, daytwo.Finding{
		Code: CodeCredentials, Severity: daytwo.Info,
		Object:  daytwo.ObjectName(credentials, w.options.Namespace, w.options.Credentials),
		Message: fmt.Sprintf("The manifests refer to these credentials, and do not hold them. They must be for subscription %s.", c.id.subscription),
		Fix:     "Create this " + credentials + " in the management cluster before you adopt.",
	})
	prediction := judge.New(in.changes, in.findings, in.checks, nil)
	checks.Include(prediction.Plan)
	strict := judge.New(nil, judge.Strict(in.findings, CodeInputUnknown), in.checks, p.Options.Allow)
	p.Predicted, p.Unread = in.changes, append(p.Unread, judge.Unread(strict, CodeInputUnknown)...)
	return append(findings, prediction.Findings...), nil
}

func (c *cluster) poolsNamed(names []string) ([]pool, error) {
	pools := make([]pool, len(names))
	for i, name := range names {
		var found bool
		if pools[i], found = c.pool(name); !found {
			return nil, input.Errorf("cluster %s has no pool %q; it has %v",
				c.id.name, name, mapped(c.pools, func(p pool) string { return p.name }))
		}
	}
	return pools, nil
}
