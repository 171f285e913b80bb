package rancherapi

import (
	"cmp"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/internal/tree"
)

const apiServerArgs = "kube-apiserver-arg"

var (
	// ownedKey matches the labels and annotations that Rancher and tools write.
	ownedKey = regexp.MustCompile(`^(field\.cattle\.io/creator|cattle\.io/creator$|ownerBindingsCreated$|` +
		`(objectset\.rio|lifecycle)\.cattle\.io/|provisioning\.cattle\.io/management-cluster-display-name$|` +
		`kubectl\.kubernetes\.io/last-applied|daytwo\.io/(declared|operations|replacing|restarting)$)`)
	// consumedKey matches the annotations that Rancher removes as it fills in a
	// schedulingCustomization. Declaring one would never come to rest.
	consumedKey = regexp.MustCompile(`^provisioning\.cattle\.io/enable-(fleet-)?scheduling-customization$`)
	// admissionArg is what the webhook adds for a pod security admission template.
	admissionArg = regexp.MustCompile(`^admission-control-config-file=/etc/rancher/(rke2|k3s)/config/rancher-psact\.yaml$`)
)

// desiredCluster returns the live cluster as it should be stored. For a new
// cluster, live is zero.
func (p *planner) desiredCluster(declared, live Cluster) Cluster {
	c := Cluster{ObjectMeta: p.desiredMeta(declared.object(), declared.ObjectMeta, live.ObjectMeta), Spec: clone(declared.Spec), Status: live.Status}
	c.Spec.RedeploySystemAgentGeneration = max(c.Spec.RedeploySystemAgentGeneration, live.Spec.RedeploySystemAgentGeneration)
	rke, old := c.Spec.RKEConfig, clone(live.rke())
	if rke == nil {
		return c
	}
	rke.Triggers, rke.ProvisionGeneration = old.Triggers, max(rke.ProvisionGeneration, old.ProvisionGeneration)
	for i, pool := range rke.MachinePools {
		livePool, exists := live.pool(pool.Name)
		rke.MachinePools[i].DynamicSchemaSpec = livePool.DynamicSchemaSpec
		if rke.MachinePools[i].Quantity = cmp.Or(pool.Quantity, livePool.Quantity); !exists && pool.Quantity == nil {
			rke.MachinePools[i].Quantity = cmp.Or(pool.AutoscalingMinSize, new(int32(1)))
		}
	}
	// Where the webhook only added to or shuffled a value, sending the live one
	// back spares the nodes a restart.
	if equality.Semantic.DeepEqual(ownFiles(c), ownFiles(live)) {
		rke.MachineSelectorFiles = old.MachineSelectorFiles
	}
	args := ownArgs(c)
	if liveArgs := old.MachineGlobalConfig[apiServerArgs]; liveArgs != nil && reflect.DeepEqual(args, ownArgs(live)) {
		rke.MachineGlobalConfig = with(rke.MachineGlobalConfig, Values{apiServerArgs: liveArgs})
	} else if len(args) == 0 {
		delete(rke.MachineGlobalConfig, apiServerArgs) // the webhook fails on an empty list
	}
	return c
}

// ownMeta returns what a user may declare.
func ownMeta(meta metav1.ObjectMeta) metav1.ObjectMeta {
	own := metav1.ObjectMeta{Namespace: meta.Namespace, Name: meta.Name,
		Labels: maps.Clone(meta.Labels), Annotations: maps.Clone(meta.Annotations)}
	for _, m := range []map[string]string{own.Labels, own.Annotations} {
		maps.DeleteFunc(m, func(key, _ string) bool { return ownedKey.MatchString(key) || consumedKey.MatchString(key) })
	}
	return own
}

// with returns a copy of base with more laid over it.
func with[M ~map[K]V, K comparable, V any](base, more M) M {
	result := M{}
	maps.Copy(result, base)
	maps.Copy(result, more)
	return result
}

func asList(value any) (items []any) {
	switch value := value.(type) {
	case nil:
	case []any:
		return slices.Clone(value)
	case []string: // in a snapshot that a caller built
		for _, item := range value {
			items = append(items, item)
		}
	default:
		return []any{value}
	}
	return items
}

func flagName(arg any) string {
	name, _, _ := strings.Cut(tree.Get[string](arg), "=")
	return name
}

func withoutAdmissionArg(args any) []any {
	return slices.DeleteFunc(asList(args), func(arg any) bool { return admissionArg.MatchString(tree.Get[string](arg)) })
}

// ownArgs returns the API server's arguments without the webhook's, in an order
// that its shuffling does not change.
func ownArgs(c Cluster) []any {
	args := append([]any{}, withoutAdmissionArg(c.rke().MachineGlobalConfig[apiServerArgs])...)
	slices.SortStableFunc(args, func(a, b any) int { return cmp.Compare(flagName(a), flagName(b)) })
	return args
}

// ownFiles returns the selector files without the webhook's.
func ownFiles(c Cluster) []SelectorFiles {
	return slices.DeleteFunc(append([]SelectorFiles{}, c.rke().MachineSelectorFiles...), func(f SelectorFiles) bool {
		return len(f.FileSources) == 1 && f.FileSources[0].Secret.Name == c.Name+"-admission-configuration-psact"
	})
}

// own returns the cluster without what Rancher adds to it.
func own(c Cluster) Cluster {
	result := Cluster{ObjectMeta: ownMeta(c.ObjectMeta), Spec: clone(c.Spec)}
	rke := result.Spec.RKEConfig
	if rke == nil {
		return result
	}
	rke.Triggers, rke.MachineSelectorFiles = Triggers{}, ownFiles(result)
	rke.MachineSelectorConfig = slices.DeleteFunc(rke.MachineSelectorConfig,
		func(s SelectorConfig) bool { return len(s.Config) == 0 })
	if args := withoutAdmissionArg(rke.MachineGlobalConfig[apiServerArgs]); len(args) > 0 {
		rke.MachineGlobalConfig[apiServerArgs] = args
	} else {
		delete(rke.MachineGlobalConfig, apiServerArgs)
	}
	for i, pool := range rke.MachinePools {
		rke.MachinePools[i].DynamicSchemaSpec = ""
		if pool.MachineOS == "linux" {
			rke.MachinePools[i].MachineOS = "" // the default
		}
		if pool.usesDriver() {
			rke.MachinePools[i].MachineConfigRef = corev1.ObjectReference{Kind: pool.MachineConfigRef.Kind,
				Name: pool.MachineConfigRef.Name}
		}
	}
	return result
}
