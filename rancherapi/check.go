package rancherapi

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apivalidation "k8s.io/apimachinery/pkg/api/validation"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/tree"
)

// ValidateOptions are the options of [Validate]. Both facts about the server are
// optional.
type ValidateOptions struct {
	RancherVersion string             `json:"rancherVersion,omitempty"`
	Releases       []Release          `json:"releases,omitempty"`
	Allow          []daytwo.Allowance `json:"allow,omitempty"`
}

// Validation is a judgement. It has findings and no steps.
type Validation struct {
	daytwo.Plan
}

// Validate judges a declaration by itself: what Rancher's webhook would refuse,
// what Rancher would accept and then hang on, and what it would silently drop.
// [PlanApply] does this too.
func Validate(d Declaration, o ValidateOptions) (Validation, error) {
	p, err := newPlanner(Snapshot{RancherVersion: o.RancherVersion, Releases: o.Releases}, d, ApplyOptions{})
	if err != nil {
		return Validation{finding.Plan(nil, nil, nil)}, err
	}
	found := slices.DeleteFunc(p.findings, func(f daytwo.Finding) bool { return f.Object == serverObject && f.Code == CodeInputUnknown })
	return Validation{p.coverage.Plan(found, nil, o.Allow)}, nil
}

// The rules are those of rancher/webhook v0.12 (pkg/resources/provisioning.cattle.io)
// and of the Cluster CRD of Rancher 2.15.
var (
	clusterName    = regexp.MustCompile(`^[a-z0-9][-a-z0-9]{0,61}[a-z0-9]$`)
	reservedName   = regexp.MustCompile(`^(local|c-[a-z0-9]{5})$`)
	releaseName    = regexp.MustCompile(`^v\d+\.\d+\.\d+(-[\w.]+)?\+(rke2r|k3s)\d+$`)
	countOrPercent = regexp.MustCompile(`^(|0|[1-9]\d{0,9}|([1-9]\d?|100)%)$`)
)

const agentDirVar = "CATTLE_AGENT_VAR_DIR"

type validator struct {
	findings
	coverage *finding.Coverage
	live     Snapshot
	cluster  outcome
	// configs holds the machine configs by object name, as far as they are known.
	configs map[string]MachineConfig
}

// validate judges a cluster by itself. Its fields are its comparable form.
func (v *validator) validate(fields tree.Map) findings {
	c := v.cluster
	if !clusterName.MatchString(c.Name) || reservedName.MatchString(c.Name) {
		v.block(CodeInvalidName, c.object(), fmt.Sprintf("Rancher refuses %q as the name of a cluster.", c.Name),
			`Use 2 to 63 lower-case letters, digits and inner hyphens, but not "local" or the form c-xxxxx.`)
	}
	v.checkMeta(c.object(), c.ObjectMeta)
	ace := c.Spec.LocalClusterAuthEndpoint
	v.refuse(ace.Enabled && ace.CACerts != "" && ace.FQDN == "", "localClusterAuthEndpoint has caCerts but no fqdn.",
		"Add the fqdn.")
	v.checkAgents()
	v.checkServerAge(fields)
	v.checkVariables(c.object(), fields)
	v.checkHosts()
	if c.Spec.RKEConfig == nil {
		v.risk(CodeImported, c.object(), "Without rkeConfig this is an imported cluster, and that cannot be changed later.",
			"Write rkeConfig: {} for a custom cluster.")
		return v.findings
	}
	v.checkVersion()
	v.checkRKE()
	v.checkDataDirectories()
	v.checkPools()
	v.checkNodeConfig()
	v.checkSelectors()
	v.checkStart()
	v.checkNeeds()
	v.checkDrains()
	v.checkCloud()
	return v.findings
}

func (v *validator) refuse(wrong bool, message, fix string) {
	if wrong {
		v.block(CodeInvalidValue, v.cluster.object(), message, fix)
	}
}

func (f *findings) checkMeta(object string, meta metav1.ObjectMeta) {
	problems := append(labelProblems(meta.Labels, nil),
		explain("namespace", meta.Namespace, validation.IsDNS1123Label(meta.Namespace))...)
	for _, err := range apivalidation.ValidateAnnotations(meta.Annotations, field.NewPath("annotations")) {
		problems = append(problems, explain("annotation", fmt.Sprint(err.BadValue), []string{err.Detail})...)
	}
	for _, problem := range problems {
		f.block(CodeInvalidValue, object, "The "+problem+".", "Correct it.")
	}
}

func (v *validator) checkVersion() {
	c := v.cluster
	parsed, err := version.ParseSemantic(c.Spec.KubernetesVersion)
	if err != nil || !releaseName.MatchString(c.Spec.KubernetesVersion) {
		v.refuse(true, fmt.Sprintf("kubernetesVersion %q is not a release of RKE2 or K3s.", c.Spec.KubernetesVersion),
			"Write it in full, like v1.30.5+rke2r1 or v1.30.5+k3s1.")
		return
	}
	v.refuse(c.Spec.PodSecurityAdmissionTemplate != "" && parsed.Minor() < 23,
		"A pod security admission template needs Kubernetes 1.23.", "Upgrade first, or remove the template.")
	releases := v.live.releases(c.Cluster)
	v.coverage.Check(checkedRelease)
	if len(releases) == 0 {
		v.coverage.Skip(checkedRelease, cmp.Or(v.live.Unread.Releases, supplyReleases(c.Cluster)))
		v.warn(CodeInputUnknown, c.object(), "Without release metadata, the version and the names of config keys were not checked.",
			"Plan against the server, or add what /v1-"+c.distribution()+"-release/releases returns.")
	} else if releases[0].Version != c.Spec.KubernetesVersion {
		v.risk(CodeUnknownVersion, c.object(), "The server does not list "+c.Spec.KubernetesVersion+". If it does not exist, nodes hang.",
			"Choose a listed version, such as "+releases[len(releases)-1].Version+".")
	}
}

func (v *validator) checkRKE() {
	rke := v.cluster.rke()
	for name, value := range map[string]string{
		"controlPlaneConcurrency": rke.UpgradeStrategy.ControlPlaneConcurrency, "workerConcurrency": rke.UpgradeStrategy.WorkerConcurrency,
	} {
		v.refuse(!countOrPercent.MatchString(value), fmt.Sprintf("%s is %q.", name, value), `Write a count, or "1%" to "100%".`)
	}
	v.refuse(badHostnameLimit(rke.MachinePoolDefaults.HostnameLengthLimit), "The default hostnameLengthLimit is out of range.",
		"Use 10 to 63.")
	v.refuse(rke.Etcd.SnapshotRetention < 0 || rke.Etcd.S3.Retention < 0, "A snapshot retention is negative.",
		"Give a number of snapshots.")
	v.refuse(len(rke.Etcd.S3.Bucket) > 63, "The S3 bucket's name is longer than 63 characters.", "Correct it.")
	v.refuse(!slices.Contains([]string{"", "ipv4", "ipv6", "dual"}, rke.Networking.StackPreference),
		fmt.Sprintf("stackPreference is %q.", rke.Networking.StackPreference), "Write ipv4, ipv6 or dual.")
	var selectors []*metav1.LabelSelector
	for _, entry := range rke.MachineSelectorConfig {
		selectors = append(selectors, entry.MachineLabelSelector)
	}
	for _, entry := range rke.MachineSelectorFiles {
		selectors = append(selectors, entry.MachineLabelSelector)
		for _, source := range entry.FileSources {
			v.refuse((source.Secret.Name == "") == (source.ConfigMap.Name == ""),
				"A file source must name either a secret or a configMap.", "Give each its own entry in fileSources.")
		}
	}
	for _, selector := range selectors {
		if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
			v.refuse(true, "A machineLabelSelector is invalid: "+err.Error()+".", "Correct it.")
		}
	}
}

func badHostnameLimit(limit int) bool { return limit != 0 && (limit < 10 || limit > 63) }

func (v *validator) checkDataDirectories() {
	d := v.cluster.rke().DataDirectories
	dirs := slices.DeleteFunc([]string{d.SystemAgent, d.Provisioning, d.K8sDistro}, func(dir string) bool { return dir == "" })
	for i, dir := range dirs {
		v.refuse(!path.IsAbs(dir) || path.Clean(dir) != dir || strings.ContainsAny(dir, "\"'`*?#~=%$|&;<>{}[]()"),
			fmt.Sprintf("The data directory %q is not a plain absolute path.", dir), "Leave out shell characters, .. and a final slash.")
		for j, other := range dirs {
			v.refuse(i != j && strings.HasPrefix(dir+"/", other+"/"),
				fmt.Sprintf("The data directory %s is, or is inside, %s.", dir, other), "Give each a directory of its own.")
		}
	}
}

// agentVar returns the last value of a variable, as the webhook does.
func (c Cluster) agentVar(name string) (value string) {
	for _, variable := range c.Spec.AgentEnvVars {
		if variable.Name == name {
			value = variable.Value
		}
	}
	return value
}

func (v *validator) checkAgents() {
	spec := v.cluster.Spec
	v.refuse(v.cluster.agentVar(agentDirVar) != "" && !v.live.before("2.9"),
		agentDirVar+" cannot be set in agentEnvVars.", "Use dataDirectories.systemAgent.")
	v.refuse(strings.Contains(v.cluster.agentVar("NO_PROXY")+v.cluster.agentVar("no_proxy"), " "),
		"NO_PROXY has a space in it.", "Separate the entries with commas alone.")
	v.refuse(spec.Webhook.ReplicaCount != nil && *spec.Webhook.ReplicaCount < 1, "The webhook's replicaCount is below 1.",
		"Raise it.")
	webhook := AgentDeployment{spec.Webhook.Placement, AgentScheduling{PodDisruptionBudget: spec.Webhook.PodDisruptionBudget}}
	for name, agent := range map[string]AgentDeployment{"cluster agent": spec.ClusterAgent, "fleet agent": spec.FleetAgent,
		"webhook": webhook} {
		for _, toleration := range agent.AppendTolerations {
			v.refuse(toleration.Key != "" && len(validation.IsQualifiedName(toleration.Key)) > 0,
				fmt.Sprintf("The %s has a toleration with the key %q.", name, toleration.Key), "Use a valid label key.")
		}
		budget, class := agent.SchedulingCustomization.PodDisruptionBudget, agent.SchedulingCustomization.PriorityClass
		set := func(value string) bool { return value != "" && value != "0" }
		v.refuse(set(budget.MinAvailable) && set(budget.MaxUnavailable) || budget == DisruptionBudget{"0", "0"} ||
			!countOrPercent.MatchString(budget.MinAvailable) || !countOrPercent.MatchString(budget.MaxUnavailable),
			"The disruption budget of the "+name+" is invalid.", "Give either minAvailable or maxUnavailable, as a count or a percentage.")
		v.refuse(max(class.Value, -class.Value) > 1e9 ||
			!slices.Contains([]corev1.PreemptionPolicy{"", corev1.PreemptNever, corev1.PreemptLowerPriority}, class.PreemptionPolicy),
			"The priority class of the "+name+" is invalid.",
			"Keep the value within a billion, and the policy Never or PreemptLowerPriority.")
	}
}

// fieldsSince holds the first Rancher whose pkg/apis has each field.
var fieldsSince = map[string][]tree.Path{
	"2.6.3": {inRKE("provisionGeneration")},
	"2.7.2": {{"spec", "defaultPodSecurityAdmissionConfigurationTemplateName"}, inRKE("machineSelectorFiles")},
	"2.7.5": {{"spec", "clusterAgentDeploymentCustomization"}, {"spec", "fleetAgentDeploymentCustomization"},
		inRKE("machinePoolDefaults", "hostnameLengthLimit"), inRKE("machinePools", "*", "hostnameLengthLimit")},
	"2.8":  {inRKE("networking")},
	"2.9":  {inRKE("dataDirectories")},
	"2.11": {{"spec", "*", "schedulingCustomization"}},
	"2.13": {inRKE("machinePools", "*", "autoscalingMinSize"), inRKE("machinePools", "*", "autoscalingMaxSize")},
	"2.14": {inRKE("etcd", "s3", "retention"), inRKE("machinePools", "*", "userdata")},
	"2.15": {{"spec", "webhookDeploymentCustomization"}},
}

func (v *validator) checkServerAge(fields tree.Map) {
	if !v.live.before("2.15") {
		return
	}
	paths := tree.Diff(nil, fields)
	for since, newer := range fieldsSince {
		if !v.live.before(since) {
			continue
		}
		for _, path := range paths {
			if field, found := find(newer, path.Under); found {
				v.risk(CodeUnsupportedField, v.cluster.object(),
					fmt.Sprintf("%s needs Rancher %s; %s would prune it.", path[:len(field)], since, v.live.RancherVersion),
					"Remove the field, or upgrade Rancher.")
			}
		}
	}
}
