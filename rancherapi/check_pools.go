package rancherapi

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
)

func (v *validator) checkPools() {
	c, names := v.cluster.Cluster, sets.New[string]()
	for _, pool := range c.Pools() {
		// The name becomes a label's value and part of a MachineDeployment's name.
		if len(pool.Name) > 63 || len(validation.IsDNS1123Subdomain(pool.Name)) > 0 || names.Has(pool.Name) {
			v.block(CodeInvalidName, c.poolObject(pool.Name), fmt.Sprintf("The pool's name %q is invalid or used twice.", pool.Name),
				"Give each pool its own name of at most 63 lower-case letters, digits and hyphens.")
		}
		names.Insert(pool.Name)
		v.checkPool(pool)
	}
	if len(c.Pools()) == 0 {
		return
	}
	var missing []string
	for role, label := range map[string]string{"etcd": etcdLabel, "control-plane": controlPlaneLabel, "worker": workerLabel} {
		if roleCount(c, label)+v.live.customMachines(c, label) == 0 {
			missing = append(missing, role)
		}
	}
	if slices.Sort(missing); len(missing) > 0 {
		v.risk(CodeRoleMissing, c.object(),
			"No machine has the role "+strings.Join(missing, " or ")+". Rancher provisions nothing until it has an etcd, a control-plane and a worker node.",
			"Set etcdRole, controlPlaneRole or workerRole on a pool, unless you will register such nodes yourself.")
	}
	if members := roleCount(c, etcdLabel) + v.live.customMachines(c, etcdLabel); members > 0 && members%2 == 0 {
		v.warn(CodeEvenEtcd, c.object(), fmt.Sprintf("The cluster would have %d etcd members, which survive no more failures than %d do.", members, members-1),
			"Give the pools with etcdRole 1, 3 or 5 machines in all.")
	}
}

// loginFields let a driver log in without a cloud credential.
var loginFields = []string{"accessToken", "applicationCredentialSecret", "clientSecret", "kubeconfigContent", "password", "secretKey", "token"}

func (v *validator) checkPool(pool MachinePool) {
	object := v.cluster.poolObject(pool.Name)
	refuse := func(wrong bool, message, fix string) {
		if wrong {
			v.block(CodeInvalidValue, object, message, fix)
		}
	}
	server := pool.EtcdRole || pool.ControlPlaneRole
	refuse(!server && !pool.WorkerRole, "The pool has no role, which stops the whole cluster's provisioning.",
		"Set etcdRole, controlPlaneRole or workerRole.")
	refuse(pool.MachineConfigRef.Kind == "" || pool.MachineConfigRef.Name == "", "machineConfigRef lacks a kind or a name.",
		"Set machineConfigRef.kind and machineConfigRef.name.")
	refuse(pool.Size() < 0, "The pool's quantity is negative.", "Use 0 or more.")
	refuse(badHostnameLimit(pool.HostnameLengthLimit), "The pool's hostnameLengthLimit is out of the range that Rancher accepts.", "Use 10 to 63.")
	refuse(!slices.Contains([]string{"", "linux", "windows"}, pool.MachineOS), fmt.Sprintf("The pool's machineOS is %q, which Rancher does not know.", pool.MachineOS),
		"Write linux or windows.")
	refuse(pool.MachineOS == "windows" && (server || v.cluster.distribution() == "k3s"),
		"Windows machines can only be workers of RKE2.", "Use a Linux pool.")
	low, high := pool.AutoscalingMinSize, pool.AutoscalingMaxSize
	refuse((low == nil) != (high == nil) || low != nil && (*low > *high || server && *low < 1), "Rancher refuses the pool's autoscalingMinSize and autoscalingMaxSize.",
		"Give both, with the minimum at most the maximum, and above 0 for etcd and the control plane.")
	for _, limit := range []*intstr.IntOrString{pool.RollingUpdate.MaxSurge, pool.RollingUpdate.MaxUnavailable} {
		n, err := intstr.GetScaledValueFromIntOrPercent(limit, 100, true)
		refuse(limit != nil && (err != nil || n < 0), "The pool's rollingUpdate.maxSurge or maxUnavailable is invalid.",
			`Write a number without quotes, or a percentage like "25%".`)
	}
	for _, problem := range append(labelProblems(pool.Labels, pool.Taints), labelProblems(pool.MachineDeploymentLabels, nil)...) {
		refuse(true, "Kubernetes refuses the "+problem+".", "Correct it in the pool's labels, taints or machineDeploymentLabels.")
	}
	for key := range pool.Labels {
		refuse(kubeletRefuses(key), "The kubelet does not start with the label "+key+", so the pool's nodes never become ready.", labelFix)
	}
	config := v.configs[v.cluster.configObject(pool)]
	logsIn := slices.ContainsFunc(loginFields, func(field string) bool { return !isEmpty(config.Fields[field]) })
	if pool.usesDriver() && !logsIn && pool.CloudCredentialSecretName+v.cluster.Spec.CloudCredentialSecretName == "" && pool.Size() > 0 {
		v.warn(CodeCredentialMissing, object, "Neither the pool nor the cluster has a cloud credential, so Rancher may be unable to create machines.",
			"Set cloudCredentialSecretName, unless the driver logs in another way.")
	}
}
