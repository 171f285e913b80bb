package capa

import (
	"cmp"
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
// size, instance type, subnets, role, labels and taints.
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
	for _, r := range pools {
		switch {
		case r.MachineType == "" || r.RoleARN == "":
			r.report(finding.Blocker, CodeInputUnknown, "No running instance of it was read, so its instance type or role is unknown.",
				"Scale it to one instance or more, and let ec2:DescribeInstances and iam:GetInstanceProfile succeed.")
		case o.MachineDeployments:
			r.writeDeployments(w)
		default:
			r.writePool(w)
		}
		plan.Replacements = append(plan.Replacements, r.Replacement)
		plan.NotCarried = append(plan.NotCarried, names(r.lost, func(what string) string { return r.old + ": " + what })...)
		findings, creations = append(findings, r.findings...), append(creations, r.steps...)
	}
	var checks finding.Coverage
	checks.Check("the old pools' settings", "the new pools' names")
	findings = append(findings, s.consult(&checks, PartInstances, false)...)
	if what := "the labels, taints and disks of the old Nodes"; o.Nodes == nil {
		checks.Skip(what, "no Nodes were given; give access to this cluster's Kubernetes API")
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
		r := im.replacement(pool, o.Nodes)
		r.choose(o.Replace[i])
		if !nodeGroupName.MatchString(r.New) {
			return nil, input.Errorf("new pool %q: a name is a letter or digit and up to 62 more, among which may be - and _", r.New)
		}
		// CAPA would take a node group of that name over, and change it.
		if slices.ContainsFunc(old, func(p OldPool) bool { return p.Name == r.New }) ||
			slices.ContainsFunc(all, func(other *replacement) bool { return other.New == r.New }) {
			return nil, input.Errorf("new pool %q: the name is taken", r.New)
		}
		all = append(all, r)
	}
	return all, nil
}

// replacement is a new pool, described as a node group whatever it becomes.
type replacement struct {
	NodeGroup
	capiimport.Replacement
	im  importer
	old string
	// instance is one of the old pool's, if it has any.
	instance Instance
	arm      bool
	lost     omissions
	steps    []daytwo.Step
	findings []daytwo.Finding
}

func (r *replacement) report(build func(daytwo.Code, string, string, string) daytwo.Finding, code daytwo.Code, message, fix string) {
	r.findings = append(r.findings, build(code, r.old, message, fix))
}

func (im importer) replacement(old OldPool, nodes []corev1.Node) *replacement {
	r := &replacement{im: im, old: old.Group.object()}
	instances := filter(im.Instances, func(i Instance) bool {
		return slices.ContainsFunc(old.Group.Members, func(m Member) bool { return m.ID == i.ID })
	})
	if len(instances) > 0 {
		r.instance = instances[0]
	}
	if old.NodeGroup != nil {
		r.NodeGroup, r.old = *old.NodeGroup, old.NodeGroup.object()
	} else {
		g := old.Group
		r.NodeGroup = NodeGroup{Size: g.Size, SubnetIDs: g.SubnetIDs, Tags: g.Tags, RoleARN: r.instance.RoleARN, CapacityType: "ON_DEMAND"}
		r.fromTemplateTags(g.Tags)
		if r.instance.Spot {
			r.CapacityType = "SPOT"
		}
		r.lost.when(true, "image, user data and disk settings")
	}
	if before, ok := parseRecord(r.Tags[recordKey]); ok {
		r.Size = before.size // its migration has begun
	}
	r.Size.Max = max(r.Size.Max, 1)
	if len(r.InstanceTypes) == 0 && r.instance.Type != "" {
		r.InstanceTypes = slices.Compact(names(instances, func(i Instance) string { return i.Type }))
	}
	r.fromNodes(filter(nodes, func(n corev1.Node) bool { return slices.Contains(old.ProviderIDs, n.Spec.ProviderID) }))
	r.Taints = filter(r.Taints, func(t Taint) bool { return !systemKey.MatchString(t.Key) })
	r.Version, r.arm = im.Cluster.Version, r.instance.Architecture == "arm64" || strings.Contains(r.AMIType, "ARM")
	return r
}

// choose takes the name and instance type that were asked for, or their defaults.
func (r *replacement) choose(wanted capiimport.Replacement) {
	r.Replacement = wanted
	r.New = cmp.Or(r.New, objectName(r.Old+"-capi"))
	r.Name = r.New
	if r.MachineType == "" {
		r.MachineType = cmp.Or(r.InstanceTypes...)
		return
	}
	r.MachineType = strings.ToLower(r.MachineType)
	r.InstanceTypes, r.arm = []string{r.MachineType}, gravitonType.MatchString(r.MachineType)
	forGPU := strings.Contains(r.AMIType, "GPU") || strings.Contains(r.AMIType, "NVIDIA")
	if r.AMIType != "" && (r.arm != strings.Contains(r.AMIType, "ARM") || r.hasGPU() != forGPU) && !r.isWindows() {
		r.lost.when(true, "AMI type %s", r.AMIType)
		r.AMIType = ""
	}
}

// fromTemplateTags takes the labels and taints that the autoscaler was told of.
func (r *replacement) fromTemplateTags(tags map[string]string) {
	r.Labels = map[string]string{}
	for _, key := range sortedKeys(tags) {
		if label, ok := strings.CutPrefix(key, autoscalerPrefix+"node-template/label/"); ok && !systemKey.MatchString(label) {
			r.Labels[label] = tags[key]
		}
		value, effect, _ := strings.Cut(tags[key], ":")
		if taint, ok := strings.CutPrefix(key, autoscalerPrefix+"node-template/taint/"); ok && taintEffects[corev1.TaintEffect(effect)] != "" {
			r.Taints = append(r.Taints, Taint{taint, &value, corev1.TaintEffect(effect)})
		}
	}
}

// systemKey matches labels and taints that the platform or a migration sets.
var systemKey = regexp.MustCompile(
	`^(.*\.)?(kubernetes\.io|k8s\.io|x-k8s\.io|k8s\.aws|amazonaws\.com|aws\.com|eksctl\.io|daytwo\.io)/|ClusterAutoscaler$`)

func (r *replacement) fromNodes(nodes []corev1.Node) {
	if len(nodes) == 0 {
		return
	}
	if disk := nodes[0].Status.Capacity.StorageEphemeral().Value(); r.DiskSize == 0 && disk > 0 {
		r.DiskSize = int32(disk>>30) + 1 // the file system is a little smaller than its volume
	}
	shared := merge(nodes[0].Labels)
	maps.DeleteFunc(shared, func(key, value string) bool {
		return systemKey.MatchString(key) ||
			slices.ContainsFunc(nodes, func(n corev1.Node) bool { v, ok := n.Labels[key]; return !ok || v != value })
	})
	r.Labels, r.Taints = merge(shared, r.Labels), slices.Clone(r.Taints)
	for _, taint := range nodes[0].Spec.Taints {
		lacks := func(n corev1.Node) bool {
			return !slices.ContainsFunc(n.Spec.Taints, func(t corev1.Taint) bool { return t.MatchTaint(&taint) && t.Value == taint.Value })
		}
		listed := slices.ContainsFunc(r.Taints, func(t Taint) bool { return t.Key == taint.Key && t.Effect == taint.Effect })
		if !listed && !slices.ContainsFunc(nodes, lacks) {
			r.Taints = append(r.Taints, Taint{taint.Key, &taint.Value, taint.Effect})
		}
	}
}

func (r *replacement) writePool(w *writer) {
	pool := r.im.capa.mirrorPool(r.NodeGroup)
	var found bool
	if pool.spec.AMIType, found = r.amiType(); !found {
		r.noImage()
		return
	}
	if _, taken := r.im.nodeGroup(r.Name); taken {
		r.report(finding.Risk, CodeNameTaken, "The node group "+r.Name+" exists already, and CAPA would take it over.",
			"Choose another name.\nOr accept this if it is the replacement.")
	}
	r.AMIType = cmp.Or(r.AMIType, pool.spec.AMIType)
	r.lost = append(r.lost, r.notCarried(pool.spec)...)
	r.lost.list("security groups", r.extraGroups())
	w.pool(pool)
	r.summarise(r.object(), pool.spec.AMIType)
}

func (r *replacement) extraGroups() []string {
	return filter(r.instance.SecurityGroupIDs, func(id string) bool { return id != r.im.Cluster.ClusterSecurityGroupID })
}

func (r *replacement) summarise(object, image string) {
	r.steps = steps(true, capiimport.ActionCreate, object, daytwo.NoDisruption, "%d nodes (%d to %d) of %s on %s, in place of %s",
		r.Size.Desired, r.Size.Min, r.Size.Max, r.MachineType, image, r.Old)
	if len(r.lost) > 0 {
		r.report(finding.Warning, CodeNotCarried, "The new nodes do not get all its settings.",
			"Edit the manifests if its pods, or traffic between old and new nodes, rely on what is not carried over.")
	}
}
