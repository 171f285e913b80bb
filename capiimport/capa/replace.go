package capa

import (
	"cmp"
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// PoolsOptions adjusts [PlanPools].
type PoolsOptions struct {
	// Replace names the node groups and self-managed Auto Scaling groups. By
	// default a new pool has the old name with "-capi" at its end.
	Replace []capiimport.Replacement `json:"replace"`
	// MachineDeployments asks for one MachineDeployment a subnet, instead of an
	// AWSManagedMachinePool.
	MachineDeployments bool `json:"machineDeployments,omitempty"`
	// Import is what the cluster was adopted with. Its Allow is not used.
	Import ImportOptions `json:"import,omitzero"`
	// Nodes, if given, supplies a pool's disk size, and the labels and taints that
	// all its Nodes share, which AWS does not know of when user data sets them.
	Nodes []corev1.Node      `json:"-"`
	Allow []daytwo.Allowance `json:"allow,omitempty"`
}

// PlanPools writes pools that can take the pods of the old ones: of the same
// size, instance type, subnets, role, labels, taints, tags, security groups, disks and
// metadata settings. What it cannot carry over it lists, as a risk if nodes may need it.
func PlanPools(s Snapshot, o PoolsOptions) (capiimport.PoolsPlan, error) {
	im, err := newImporter(s, o.Import)
	if err != nil {
		return capiimport.PoolsPlan{}, err
	}
	pools, err := im.replacements(o)
	if err != nil {
		return capiimport.PoolsPlan{}, err
	}
	plan := capiimport.PoolsPlan{NotCarried: []string{}}
	w, findings := &writer{options: im.options}, im.capa.findings()
	var creations []daytwo.Step
	var checks finding.Coverage
	for _, whole := range pools {
		for _, r := range whole.byPurchase() {
			if err := r.checkName(o.Replace, plan.Replacements); err != nil {
				return capiimport.PoolsPlan{}, err
			}
			switch {
			case r.MachineType == "" || r.RoleARN == "":
				r.report(finding.Blocker, CodeInputUnknown, "No running instance of this pool was read, so its instance type or role is unknown, and no new pool can be written.",
					"Scale it to one instance or more, and allow ec2:DescribeInstances and iam:GetInstanceProfile.")
			case o.MachineDeployments:
				r.writeDeployments(w)
			default:
				r.writePool(w)
			}
			for _, lost := range r.lost {
				if line := r.old + ": " + lost.what; !slices.Contains(plan.NotCarried, line) {
					plan.NotCarried = append(plan.NotCarried, line)
				}
			}
			plan.Replacements = append(plan.Replacements, r.Replacement)
			findings, creations = append(findings, r.findings...), append(creations, r.steps...)
		}
		if checks.Check("the launch templates"); whole.unread != "" {
			checks.Skip("the launch templates", whole.unread)
		}
	}
	if what := "lifecycle hooks, scaling policies and schedules"; s.knows(PartScaling) {
		checks.Check(what)
	} else {
		checks.Skip(what, cmp.Or(s.Errors[PartScaling], "the snapshot lacks them; read the cluster again"))
	}
	checks.Check("the old pools' settings", "the new pools' names")
	findings = slices.Concat(findings, s.consult(&checks, PartInstances, s.failed(PartInstances)), s.checkAddresses(&checks, pools))
	if what := "the labels, taints and disks of the old Nodes"; o.Nodes == nil {
		checks.Skip(what, "no Nodes were given; read the live cluster, with --name and --context")
	} else {
		checks.Check(what)
	}
	if plan.Plan = checks.Plan(findings, creations, o.Allow); plan.Err() == nil {
		plan.Manifests = w.String()
	}
	return plan, w.err
}

var nodeGroupName = regexp.MustCompile(`^[0-9A-Za-z][\w-]{0,62}$`)

func (im importer) replacements(o PoolsOptions) ([]*replacement, error) {
	old, err := DescribePools(im.Snapshot, names(o.Replace, func(r capiimport.Replacement) string { return r.Old })...)
	if err != nil {
		return nil, err
	}
	if len(old) == 0 {
		return nil, input.Errorf("name at least one pool to replace")
	}
	var all []*replacement
	for i, pool := range old {
		if pool.Gone || pool.NodeGroup == nil && !im.isSelfManaged(pool.Group) {
			return nil, input.Errorf("%s has no node group or self-managed Auto Scaling group %q", im.Cluster.Name, pool.Name)
		}
		all = append(all, im.replacement(pool, o.Replace[i], o.Nodes))
	}
	return all, nil
}

func (r *replacement) checkName(asked, named []capiimport.Replacement) error {
	if !nodeGroupName.MatchString(r.New) {
		return input.Errorf("new pool %q: a name has up to 63 letters, digits, - or _, and starts with a letter or digit", r.New)
	}
	// CAPA would take a node group of that name over, and change it.
	if slices.ContainsFunc(asked, func(other capiimport.Replacement) bool { return other.Old == r.New }) ||
		slices.ContainsFunc(named, func(other capiimport.Replacement) bool { return other.New == r.New }) {
		return input.Errorf("new pool %q: the name is taken", r.New)
	}
	return nil
}

// replacement is a new pool, described as a node group whatever it becomes.
type replacement struct {
	NodeGroup
	capiimport.Replacement
	im  importer
	old string
	// instances, launch and template are the old pool's. Unread says why the template is unknown.
	instances []Instance
	launch    Launch
	template  LaunchTemplate
	unread    string

	arm, windows bool
	// server is the year of its Windows Server, if that is known.
	server   string
	groups   []string
	metadata Metadata
	root     Disk
	disks    []Disk
	// tagsInstances means that the old pool's tags reach its instances.
	tagsInstances bool

	lost     losses
	steps    []daytwo.Step
	findings []daytwo.Finding
}

func (r *replacement) report(build func(daytwo.Code, string, string, string) daytwo.Finding, code daytwo.Code, message, fix string) {
	r.findings = append(r.findings, build(code, r.old, message, fix))
}

func (im importer) replacement(old OldPool, wanted capiimport.Replacement, nodes []corev1.Node) *replacement {
	g := old.Group
	r := &replacement{im: im, old: g.object(), instances: filter(im.Instances, func(i Instance) bool {
		return slices.ContainsFunc(g.Members, func(m Member) bool { return m.ID == i.ID })
	})}
	one, _ := find(r.instances, func(Instance) bool { return true })
	if old.NodeGroup != nil {
		r.NodeGroup, r.old = *old.NodeGroup, old.NodeGroup.object()
		r.launch = Launch{Template: r.LaunchTemplate, Version: r.LaunchTemplateVersion}
	} else {
		r.NodeGroup, r.launch = NodeGroup{Size: g.Size, SubnetIDs: g.SubnetIDs, RoleARN: one.RoleARN, InstanceTypes: g.Launch.InstanceTypes}, g.Launch
		r.fromTemplateTags(g.Tags)
	}
	if before, ok := parseRecord(merge(g.Tags, r.Tags)[recordKey]); ok {
		r.Size = before.size // its migration has begun
	}
	r.fromTemplate(old.NodeGroup != nil, one)
	r.lost.list(daytwo.Blocker, "the load balancers that its Auto Scaling group adds instances to", g.Launch.LoadBalancers)
	r.lost.list(daytwo.Warning, "settings of its Auto Scaling group", r.launch.Other)
	r.lost.list(daytwo.Warning, "settings of its node group", r.Other)
	r.fromScaling(g.Launch, old.NodeGroup != nil)
	r.lost.when(r.RepairTuned, daytwo.Warning, "node repair thresholds")
	if len(r.InstanceTypes) == 0 {
		r.InstanceTypes = filter(append(names(r.instances, func(i Instance) string { return i.Type }), r.template.InstanceType), isSet)
	}
	nodes = filter(nodes, func(n corev1.Node) bool { return slices.Contains(old.ProviderIDs, n.Spec.ProviderID) })
	r.fromWindows(one, nodes)
	r.fromNodes(nodes)
	r.sortTags(g, old.NodeGroup == nil)
	if old.NodeGroup == nil {
		r.sizeInInstances(g, strings.ToLower(wanted.MachineType))
	}
	r.Size.Max, r.Version = max(r.Size.Max, 1), im.Cluster.Version
	r.choose(wanted)
	return r
}

func isSet(text string) bool { return text != "" }

// choose takes the name and instance type that were asked for, or their defaults.
func (r *replacement) choose(wanted capiimport.Replacement) {
	r.Replacement = wanted
	r.New = cmp.Or(r.New, objectName(r.Old+"-capi"))
	r.Name, r.MachineType = r.New, cmp.Or(strings.ToLower(r.MachineType), cmp.Or(r.InstanceTypes...))
	r.arm = gravitonType.MatchString(r.MachineType) ||
		slices.ContainsFunc(r.instances, func(i Instance) bool { return i.Type == r.MachineType && i.Architecture == "arm64" })
	others := filter(slices.Compact(slices.Sorted(slices.Values(r.InstanceTypes))), func(name string) bool { return name != r.MachineType })
	if wanted.MachineType == "" {
		r.lost.list(daytwo.Warning, "all instance types but "+r.MachineType, others)
	} else if r.AMIType != "" && !r.suits(r.AMIType) {
		r.lost.when(true, daytwo.Warning, "AMI type %s", r.AMIType)
		r.AMIType = ""
	}
	r.InstanceTypes = []string{r.MachineType}
}

// writePool gives the pool a launch template only if it needs one, since CAPA then
// chooses the image itself, and rolls the nodes whenever there is a newer one.
func (r *replacement) writePool(w *writer) {
	image, found := r.amiType()
	if !found {
		r.noImage("Upgrade CAPA.\nOr use MachineDeployments, with --machine-deployments.")
		return
	}
	if _, taken := r.im.nodeGroup(r.Name); taken {
		r.report(finding.Risk, CodeNameTaken, "The node group "+r.Name+" exists already, and CAPA would take it over.",
			"Choose another name, with --replace-pool OLD=NEW.\nOr accept this risk, if that node group is the replacement.")
	}
	pool, how := r.im.capa.mirrorPool(r.NodeGroup), image
	pool.spec.AMIType, pool.spec.AdditionalTags, pool.spec.Labels, pool.spec.DiskSize = image, r.Tags, merge(r.Labels), r.root.Size
	maps.DeleteFunc(pool.spec.Labels, eksRefusesLabel)
	r.checkWindows(image)
	r.lost.when(r.AMIType != "" && r.AMIType != image, daytwo.Warning, "AMI type %s", r.AMIType)
	r.lost.when(r.Repair != nil && *r.Repair && pool.spec.NodeRepairConfig == nil, daytwo.Warning, "node repair")
	needs, lookup := r.needsTemplate(image), r.im.capa.lookup(image)
	if len(needs) > 0 && lookup != "" && r.im.capa.has(hasTemplateDisks) && !r.additionalGroupClashes(r.im.Cluster.ClusterSecurityGroupID) {
		machine := r.machine(lookup, false)
		pool.spec.AWSLaunchTemplate, _ = json.Marshal(machine) // strings and numbers cannot fail
		// The template names an image, which EKS takes only with this type.
		pool.spec.AMIType, pool.spec.InstanceType, pool.spec.DiskSize = "CUSTOM", "", 0
		pool.bootstrap = r.writeBootstrap(w, lookup, false)
		how += " with a launch template"
	} else {
		r.lost = append(r.lost, needs...)
		r.lost.when(r.metadata == Metadata{}, daytwo.Warning,
			"instance metadata settings, which were not read; the new nodes get %s", eksMetadata(image))
	}
	w.pool(pool)
	r.summarise(r.object(), how)
}

func (r *replacement) summarise(object, image string) {
	purchase := map[string]string{"SPOT": " Spot"}[r.CapacityType]
	r.steps = steps(true, capiimport.ActionCreate, object, daytwo.NoDisruption, "%d%s nodes (%d to %d) of %s on %s, in place of %s",
		r.Size.Desired, purchase, r.Size.Min, r.Size.Max, r.MachineType, image, r.Old)
	r.reportLosses()
}
