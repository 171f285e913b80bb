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
	p.findings = slices.DeleteFunc(p.findings, func(f daytwo.Finding) bool { return f.Object == serverObject && f.Code == CodeInputUnknown })
	return Validation{p.conclude(nil, o.Allow)}, nil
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
		v.block(CodeInvalidName, c.object(), fmt.Sprintf("Rancher refuses %q as a cluster's metadata.name.", c.Name),
			`Use 2 to 63 lower-case letters, digits and inner hyphens, but not "local" or the form c-xxxxx.`)
	}
	v.checkMeta(c.object(), c.ObjectMeta)
	ace := c.Spec.LocalClusterAuthEndpoint
	v.refuse(ace.Enabled && ace.CACerts != "" && ace.FQDN == "", "localClusterAuthEndpoint has caCerts but no fqdn, which Rancher refuses.",
		"Set localClusterAuthEndpoint.fqdn, or remove caCerts.")
	v.checkAgents()
	v.checkServerAge(fields)
	v.checkVariables(c.object(), fields)
	v.checkHosts()
	if c.Spec.RKEConfig == nil {
		v.risk(CodeImported, c.object(), "The Cluster has no spec.rkeConfig, so Rancher will treat it as an imported cluster and install nothing. That cannot be changed later.",
			"For a cluster whose nodes you register yourself, add this to spec: rkeConfig: {}")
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
		f.block(CodeInvalidValue, object, "Kubernetes refuses the "+problem+".", "Correct it in metadata.")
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
		"defaultPodSecurityAdmissionConfigurationTemplateName needs Kubernetes 1.23 or later, so Rancher will refuse the cluster.",
		"Upgrade Kubernetes first, or remove the field.")
	releases := v.live.releases(c.Cluster)
	v.coverage.Check(checkedRelease)
	if len(releases) == 0 {
		v.coverage.Skip(checkedRelease, cmp.Or(v.live.Unread.Releases, supplyReleases(c.Cluster)))
		v.warn(CodeInputUnknown, c.object(), "Rancher's list of releases was not read, so kubernetesVersion and the spelling of node config keys were not checked.",
			"Set RANCHER_URL to plan against Rancher, or give --live a file with Rancher's reply to /v1-"+c.distribution()+"-release/releases.")
	} else if releases[0].Version != c.Spec.KubernetesVersion {
		v.risk(CodeUnknownVersion, c.object(),
			"Rancher does not list the kubernetesVersion "+c.Spec.KubernetesVersion+". If that release does not exist, nodes will hang while installing it.",
			"Choose a listed version, such as "+releases[len(releases)-1].Version+".")
	}
}

func (v *validator) checkRKE() {
	rke := v.cluster.rke()
	for name, value := range map[string]string{
		"controlPlaneConcurrency": rke.UpgradeStrategy.ControlPlaneConcurrency, "workerConcurrency": rke.UpgradeStrategy.WorkerConcurrency,
	} {
		v.refuse(!countOrPercent.MatchString(value), fmt.Sprintf("upgradeStrategy.%s is %q, which Rancher cannot use.", name, value), `Write a count, or "1%" to "100%".`)
	}
	v.refuse(badHostnameLimit(rke.MachinePoolDefaults.HostnameLengthLimit), "machinePoolDefaults.hostnameLengthLimit is out of the range that Rancher accepts.",
		"Use 10 to 63.")
	v.refuse(rke.Etcd.SnapshotRetention < 0 || rke.Etcd.S3.Retention < 0, "etcd.snapshotRetention or etcd.s3.retention is negative.",
		"Write how many snapshots to keep.")
	v.refuse(len(rke.Etcd.S3.Bucket) > 63, "etcd.s3.bucket is longer than the 63 characters that a bucket's name can have.", "Write only the bucket's name.")
	v.refuse(!slices.Contains([]string{"", "ipv4", "ipv6", "dual"}, rke.Networking.StackPreference),
		fmt.Sprintf("networking.stackPreference is %q, which Rancher refuses.", rke.Networking.StackPreference), "Write ipv4, ipv6 or dual.")
	var selectors []*metav1.LabelSelector
	for _, entry := range rke.MachineSelectorConfig {
		selectors = append(selectors, entry.MachineLabelSelector)
	}
	for _, entry := range rke.MachineSelectorFiles {
		selectors = append(selectors, entry.MachineLabelSelector)
		for _, source := range entry.FileSources {
			v.refuse((source.Secret.Name == "") == (source.ConfigMap.Name == ""),
				"An entry of machineSelectorFiles[].fileSources must name exactly one secret or one configMap.", "Give each its own entry in fileSources.")
		}
	}
	for _, selector := range selectors {
		if _, err := metav1.LabelSelectorAsSelector(selector); err != nil {
			v.refuse(true, "A machineLabelSelector is invalid: "+err.Error()+".", "Correct the selector in machineSelectorConfig or machineSelectorFiles.")
		}
	}
}

func badHostnameLimit(limit int) bool { return limit != 0 && (limit < 10 || limit > 63) }

func (v *validator) checkDataDirectories() {
	d := v.cluster.rke().DataDirectories
	dirs := slices.DeleteFunc([]string{d.SystemAgent, d.Provisioning, d.K8sDistro}, func(dir string) bool { return dir == "" })
	for i, dir := range dirs {
		v.refuse(!path.IsAbs(dir) || path.Clean(dir) != dir || strings.ContainsAny(dir, "\"'`*?#~=%$|&;<>{}[]()"),
			fmt.Sprintf("dataDirectories has %q, and Rancher accepts only a plain absolute path.", dir), "Leave out shell characters, .. and a final slash.")
		for j, other := range dirs {
			v.refuse(i != j && strings.HasPrefix(dir+"/", other+"/"),
				fmt.Sprintf("In dataDirectories, %s is the same as %s or is inside it, which Rancher refuses.", dir, other), "Give each a directory of its own.")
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
		"Rancher 2.9 and later refuse "+agentDirVar+" in agentEnvVars.", "Move its value to rkeConfig.dataDirectories.systemAgent.")
	v.refuse(strings.Contains(v.cluster.agentVar("NO_PROXY")+v.cluster.agentVar("no_proxy"), " "),
		"NO_PROXY in agentEnvVars contains a space, which Rancher refuses.", "Separate the entries with commas alone.")
	v.refuse(spec.Webhook.ReplicaCount != nil && *spec.Webhook.ReplicaCount < 1, "webhookDeploymentCustomization.replicaCount is below 1, which Rancher refuses.",
		"Set it to 1 or more.")
	webhook := AgentDeployment{spec.Webhook.Placement, AgentScheduling{PodDisruptionBudget: spec.Webhook.PodDisruptionBudget}}
	for name, agent := range map[string]AgentDeployment{"cluster agent": spec.ClusterAgent, "fleet agent": spec.FleetAgent,
		"webhook": webhook} {
		for _, toleration := range agent.AppendTolerations {
			v.refuse(toleration.Key != "" && len(validation.IsQualifiedName(toleration.Key)) > 0,
				fmt.Sprintf("The appendTolerations of the %s have the key %q, which Rancher refuses.", name, toleration.Key), "Use a valid label key.")
		}
		budget, class := agent.SchedulingCustomization.PodDisruptionBudget, agent.SchedulingCustomization.PriorityClass
		set := func(value string) bool { return value != "" && value != "0" }
		v.refuse(set(budget.MinAvailable) && set(budget.MaxUnavailable) || budget == DisruptionBudget{"0", "0"} ||
			!countOrPercent.MatchString(budget.MinAvailable) || !countOrPercent.MatchString(budget.MaxUnavailable),
			"Rancher refuses the podDisruptionBudget of the "+name+".", "Give either minAvailable or maxUnavailable, as a count or a percentage.")
		v.refuse(max(class.Value, -class.Value) > 1e9 ||
			!slices.Contains([]corev1.PreemptionPolicy{"", corev1.PreemptNever, corev1.PreemptLowerPriority}, class.PreemptionPolicy),
			"Rancher refuses the priorityClass of the "+name+".",
			"Use a value between -1000000000 and 1000000000, and the preemptionPolicy Never or PreemptLowerPriority.")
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
					fmt.Sprintf("%s needs Rancher %s. Rancher %s would drop the field without an error.", path[:len(field)], since, v.live.RancherVersion),
					"Remove the field, or upgrade Rancher.")
			}
		}
	}
}
