package capa

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// ImportOptions adjusts [PlanImport].
type ImportOptions struct {
	Controller Controller `json:"controller,omitzero"`
	// Name is the Cluster's. By default it is the EKS name, made legal.
	Name string `json:"name,omitempty"`
	// Namespace is in the management cluster, and is "default" by default.
	Namespace string `json:"namespace,omitempty"`
	// CAPIVersion is that of Cluster API's kinds: "v1beta2", the default, or "v1beta1".
	CAPIVersion string `json:"capiVersion,omitempty"`
	// RoleIdentity names the AWSClusterRoleIdentity that CAPA is to use, if not its own.
	RoleIdentity string `json:"roleIdentity,omitempty"`
	// Migrate names node groups to leave out even if they could be adopted.
	Migrate []string `json:"migrate,omitempty"`
	// OptionalTags also sets the tags that guides ask for but CAPA does not.
	OptionalTags bool               `json:"optionalTags,omitempty"`
	Allow        []daytwo.Allowance `json:"allow,omitempty"`
}

// ImportPlan is how CAPA can adopt a cluster. Its steps only set tags. It has no
// manifests while anything but an overwritten tag blocks it.
type ImportPlan struct {
	capiimport.Import
	// Cluster is the name of the EKS cluster.
	Cluster    string    `json:"cluster"`
	NodeGroups []Verdict `json:"nodeGroups"`
	// Options has its defaults filled in.
	Options ImportOptions `json:"options"`
}

// String lays the checklist and the plan out for people.
func (p ImportPlan) String() string {
	var out strings.Builder
	var last capiimport.Tag
	for _, tag := range p.Checklist {
		if tag.Resource != last.Resource {
			fmt.Fprintf(&out, "Tags of %s\n", tag.Resource)
		}
		if tag.Resource != last.Resource || tag.Reason != last.Reason {
			fmt.Fprintf(&out, "  %s: %s\n", tag.Need, tag.Reason)
		}
		state, now := "missing", ""
		if tag.Satisfied() {
			state = "set"
		} else if tag.Overwrites() {
			state, now = "differs", fmt.Sprintf(" (now %q)", *tag.Present)
		}
		fmt.Fprintf(&out, "    %-8s %s=%s%s\n", state, tag.Key, tag.Value, now)
		last = tag
	}
	return strings.TrimPrefix(out.String()+"\n"+p.Import.String(), "\n")
}

// importer is a snapshot with checked options.
type importer struct {
	Snapshot
	options ImportOptions
	capa    release
}

// PlanImport says whether CAPA can adopt the cluster, which tags must be set
// first, and which manifests then make CAPA change nothing.
func PlanImport(s Snapshot, o ImportOptions) (ImportPlan, error) {
	im, err := newImporter(s, o)
	if err != nil {
		return ImportPlan{}, err
	}
	plan := ImportPlan{Cluster: s.Cluster.Name, NodeGroups: []Verdict{}, Options: im.options, Import: capiimport.Import{
		ID: s.Cluster.ARN, UID: s.Cluster.uid(),
		Tags: []capiimport.Tag{}, Checklist: []capiimport.Tag{}, NotCarried: []string{}, Stages: []capiimport.Stage{},
	}}
	var checks finding.Coverage
	checks.Check("that CAPA supports this kind of cluster")
	if findings := s.Cluster.checkKind(); findings != nil {
		checks.Skip("everything else", "CAPA cannot adopt this kind of cluster")
		plan.Plan = checks.Plan(findings, nil, o.Allow)
		return plan, nil
	}
	checks.Check("the cluster's settings and tags")
	findings := slices.Concat(im.capa.findings(), im.consultAll(&checks),
		im.checkCluster(), s.checkSecrets(), s.Cluster.resource().checkOwner(), im.checkLooseNodes(),
		s.checkAccess(&checks, o.Controller.Principal))
	entries, listed := im.clusterEntries(), im.chooseSubnets()
	if s.knows(PartNetwork) {
		findings = append(findings, im.checkNetwork(listed)...)
		entries = slices.Concat(entries, im.subnetEntries(listed), im.optionalEntries(listed))
	}
	m := manifests{name: im.options.Name, spec: im.mirror(listed)}
	for _, group := range s.NodeGroups {
		j := im.judge(group)
		plan.NodeGroups, findings = append(plan.NodeGroups, j.Verdict), append(findings, im.verdictFinding(group, j.Verdict))
		plan.Pools = append(plan.Pools, capiimport.ImportedPool{Name: group.Name})
		if j.Adopt {
			plan.Pools[len(plan.Pools)-1].Object = childName(m.name, group.Name)
			findings = append(findings, group.resource().checkOwner()...)
			m.pools, entries = append(m.pools, j.pool), append(entries, j.entries...)
		}
	}
	if len(m.pools) > 0 && s.knows(PartWorkload) && s.auth() == nil && s.Cluster.usesConfigMap() {
		findings = append(findings, authUnknown(&checks))
	}
	var steps []daytwo.Step
	for _, e := range entries {
		plan.Checklist, plan.Tags = append(plan.Checklist, e.all...), append(plan.Tags, e.toAdd...)
		findings, steps = append(findings, e.findings()...), append(steps, e.steps()...)
	}
	if s.knows(PartNetwork) {
		checks.Check("the subnets that load balancers choose")
		findings = append(findings, s.checkLoadBalancers(plan.Tags)...)
	}
	plan.Plan = checks.Plan(append(findings, s.deletion(m, im.capa)), steps, o.Allow)
	if slices.ContainsFunc(plan.Findings, func(f daytwo.Finding) bool { return isBlocker(f) && f.Code != CodeTagOverwrite }) {
		return plan, nil
	}
	stage, err := im.stage(m)
	if err == nil {
		stage.Redacted, err = im.redacted(m)
	}
	plan.Stages, plan.NotCarried = []capiimport.Stage{stage}, im.notCarried(m)
	doubtful := func(f daytwo.Finding) bool {
		return f.Accepted && f.Code != CodeTagOverwrite || f.Code == CodeInputUnknown || f.Code == CodeControllerAccess && s.auth() == nil
	}
	if err != nil || !slices.ContainsFunc(plan.Findings, doubtful) {
		return plan, err
	}
	files := []daytwo.File{{Name: "the manifests", Data: []byte(stage.Manifests)}}
	prediction, err := Predict(s.WithTags(plan.Tags), files, PredictOptions{Controller: o.Controller, Allow: o.Allow})
	plan.Predicted, plan.Unread = append(plan.Predicted, prediction.Changes...), append(plan.Unread, judge.Unread(prediction, CodeInputUnknown)...)
	return plan, err
}

func newImporter(s Snapshot, o ImportOptions) (importer, error) {
	if err := s.validate(); err != nil {
		return importer{}, err
	}
	capa, err := o.Controller.release()
	if err != nil {
		return importer{}, err
	}
	o.Name, o.Namespace = cmp.Or(o.Name, objectName(s.Cluster.Name)), cmp.Or(o.Namespace, "default")
	if problems := append(validation.IsDNS1123Subdomain(o.Name), validation.IsValidLabelValue(o.Name)...); len(problems) > 0 {
		return importer{}, input.Errorf("the Cluster's name %q: %s", o.Name, problems[0])
	}
	if problems := validation.IsDNS1123Label(o.Namespace); len(problems) > 0 {
		return importer{}, input.Errorf("the namespace %q: %s", o.Namespace, problems[0])
	}
	if o.CAPIVersion = strings.ToLower(cmp.Or(o.CAPIVersion, "v1beta2")); o.CAPIVersion != "v1beta2" && o.CAPIVersion != "v1beta1" {
		return importer{}, input.Errorf("Cluster API version %q: choose v1beta2 or v1beta1", o.CAPIVersion)
	}
	for _, name := range o.Migrate {
		if _, exists := s.nodeGroup(name); !exists && s.knows(PartNodeGroups) {
			return importer{}, input.Errorf("%s has no node group %q", s.Cluster.Name, name)
		}
	}
	return importer{s, o, capa}, nil
}

// objectName turns an AWS name into one that can be both an object's name and a
// label's value. One that has to be cut ends in a digest of the whole.
func objectName(name string) string {
	legal := strings.Trim(strings.Map(func(r rune) rune {
		if 'a' <= r && r <= 'z' || '0' <= r && r <= '9' {
			return r
		}
		return '-'
	}, strings.ToLower(name)), "-")
	if len(legal) > validation.LabelValueMaxLength {
		return legal[:validation.LabelValueMaxLength-7] + "-" + digest([]byte(name))[:6]
	}
	return legal
}
