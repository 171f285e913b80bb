package capz

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/input"
)

// readASO follows CAPZ v1.26.0's pkg/mutators.
func (in *intent) readASO(c capiCluster, pools []capiPool) error {
	if _, _, err := in.embedded(c.Spec.InfrastructureRef, "Cluster", ""); err != nil {
		return err
	}
	plane, managed, err := in.embedded(c.Spec.ControlPlaneRef, "ControlPlane", "ManagedCluster")
	if err != nil {
		return err
	}
	about := in.object()
	if _, isText := plane.Spec["version"].(string); !isText && plane.Spec["version"] != nil {
		return input.Errorf("%s: spec.version must be text; put it in quotes", plane.place)
	}
	in.applyRules(about, nil, managed.Spec, "location")
	in.impose(about, managed.Spec, "kubernetesVersion", strings.TrimPrefix(text(plane.Spec, "version"), "v"))
	in.impose(about, managed.Spec, "networkProfile.serviceCidr", cmp.Or(c.Spec.ClusterNetwork.Services.CIDRBlocks...))
	in.impose(about, managed.Spec, "networkProfile.podCidr", cmp.Or(c.Spec.ClusterNetwork.Pods.CIDRBlocks...))
	if managed.Spec["agentPoolProfiles"] != nil {
		delete(managed.Spec, "agentPoolProfiles")
		in.predict(capiimport.EffectError, about, "Remove agentPoolProfiles, and give each pool a MachinePool.",
			"CAPZ refuses an embedded agentPoolProfiles.")
	}
	secret := text(managed.Spec, "operatorSpec.secrets.userCredentials.name")
	if (in.DisableLocalAccounts || managed.Spec["disableLocalAccounts"] == true) && isOneOf(secret, "", in.name+"-kubeconfig") {
		in.predict(capiimport.EffectError, about,
			fmt.Sprintf("Set operatorSpec.secrets.userCredentials, with a name other than %s-kubeconfig.", in.name),
			"Local accounts are off, so CAPZ could not get a kubeconfig.")
	}
	for _, p := range pools {
		if err := in.readASOPool(p, *managed); err != nil {
			return err
		}
	}
	return nil
}

func (in *intent) readASOPool(p capiPool, managed resource) error {
	_, agentPool, err := in.embedded(p.Spec.Template.Spec.InfrastructureRef, "MachinePool", "ManagedClustersAgentPool")
	if err != nil {
		return err
	}
	about := pool{name: agentPool.azureName()}.object()
	in.impose(about, agentPool.Spec, "orchestratorVersion", p.version())
	manager, delegated := p.Metadata.Annotations[replicasAnnotation]
	autoscaled := agentPool.Spec["enableAutoScaling"] == true
	if autoscaled && delegated && manager != ASO.replicasManager() {
		in.predict(capiimport.EffectError, about, `Set that annotation to "aks".`,
			"CAPZ refuses an autoscaled pool whose MachinePool has %s: %q.", replicasAnnotation, manager)
	}
	// CAPZ sends the replicas of an autoscaled pool only until ASO has read it. It
	// adds the annotation on its first pass, so without one that is still to come.
	// An embedded count is always sent.
	if agentPool.ignoreCount = autoscaled && delegated && agentPool.Spec["count"] == nil; !agentPool.ignoreCount {
		in.impose(about, agentPool.Spec, "count", float64(p.replicas()))
	}
	switch live, exists := in.pool(agentPool.azureName()); {
	case !in.isOurs(managed):
	case !exists && managed.written():
		in.findings = append(in.findings, finding.Warning(CodeNewPool, about,
			"Until ASO has read the cluster, CAPZ lists every pool in the cluster's own PUT, where AKS refuses a new one.",
			"Apply this pool only after the adoption has finished."))
	case exists && agentPool.ignoreCount && agentPool.written() && p.replicas() != live.Count:
		in.findings = append(in.findings, finding.Warning(CodeStaleReplicas, about,
			fmt.Sprintf("The pool has %d nodes. Unless ASO has read the pool already, CAPZ sends the MachinePool's %d replicas once, which may resize it.",
				live.Count, p.replicas()),
			"Adopt it with the reconcile-policy skip first.\nOr set the MachinePool's replicas to the pool's size."))
	}
	return nil
}

// embedded collects the ASO objects in one of the API's objects. It returns that
// and the first of the kind that CAPZ requires there.
func (in *intent) embedded(to objectReference, suffix, required string) (resource, *resource, error) {
	fields := map[string]string{"Cluster": "controlPlaneEndpoint", "ControlPlane": "version", "MachinePool": "providerIDList"}
	outer, err := in.follow(to, ASO.kind(suffix), []string{"resources", fields[suffix]})
	if err != nil {
		return outer, nil, err
	}
	var spec struct{ Resources []manifest }
	if err := convert(outer.place, outer.Spec, &spec); err != nil {
		return outer, nil, err
	}
	first := len(in.resources)
	for _, m := range spec.Resources {
		if m.Spec == nil {
			m.Spec = object{}
		}
		in.resources = append(in.resources, resource{manifest: m, place: outer.place + ", " + m.Kind})
		if policy, has := m.Metadata.Annotations[policyAnnotation]; has && policy != "skip" {
			in.findings = append(in.findings, finding.Warning(CodePolicyBlocksPause, daytwo.ObjectName(m.Kind, "", m.Metadata.Name),
				fmt.Sprintf("CAPZ cannot pause an object whose reconcile-policy is %q, which stops clusterctl move too.", policy),
				`Set the annotation `+policyAnnotation+` to "skip", in lower case. Or remove it, if ASO is to change and delete the resource in Azure.`))
		}
	}
	i := slices.IndexFunc(spec.Resources, func(m manifest) bool { return m.Kind == required })
	if i >= 0 {
		return outer, &in.resources[first+i], nil
	}
	if required != "" {
		return outer, nil, input.Errorf("%s: spec.resources has no %s", outer.place, required)
	}
	return outer, nil, nil
}

// impose sets a field as CAPZ does from a Cluster API object, if that has a value.
func (in *intent) impose(about string, spec object, path string, value any) {
	if value == "" {
		return
	}
	if written := at(spec, path); written != nil && written != value {
		in.predict(capiimport.EffectError, about, "Remove that field from the object in spec.resources.",
			"CAPZ stops at an incompatible value: %s is %s, but it must set %s.", path, brief(path, written), brief(path, value))
	}
	set(spec, path, value)
}
