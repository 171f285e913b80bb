package capz

import (
	"cmp"
	"strings"

	"github.com/daytwo/daytwo/capiimport"
)

// asoStages lets ASO read everything first, and then manage all but the group.
func (w writer) asoStages(pools []pool) ([]capiimport.Stage, error) {
	stages := []capiimport.Stage{
		{Name: "observe", Description: "ASO reads the cluster and its pools, and writes nothing"},
		{Name: "manage", Description: "ASO manages the cluster and its pools, but never the resource group"},
	}
	for i, policy := range []string{"skip", ""} {
		manifests := w.withCluster(w.asoGroup(), w.asoControlPlane(policy))
		await := []capiimport.Expectation{awaitASO("ManagedCluster", w.options.Name, policy), awaitReady(manifests[2])}
		// The credentials decide the subscription, where a cluster can have the same name.
		await[0].ID = w.snapshot.Cluster.ID
		for _, p := range pools {
			manifests = append(manifests, w.asoPool(p, policy)...)
			await = append(await, awaitASO("ManagedClustersAgentPool", w.poolObjectName(p), policy), awaitReady(manifests[len(manifests)-1]))
		}
		var err error
		if stages[i].Manifests, err = toYAML(manifests); err != nil {
			return nil, err
		}
		stages[i].Await = await
	}
	return stages, nil
}

// awaitASO waits for a policy, where "" means none, and for Ready.
func awaitASO(kind, name, policy string) capiimport.Expectation {
	return capiimport.Expectation{
		APIVersion: aksVersion, Kind: kind, Name: name, Condition: "Ready",
		Field: annotationPath(policyAnnotation), Value: policy,
	}
}

func annotationPath(key string) []string { return []string{"metadata", "annotations", key} }

func awaitReady(m manifest) capiimport.Expectation {
	return capiimport.Expectation{
		APIVersion: m.APIVersion, Kind: m.Kind, Name: m.Metadata.Name, Field: []string{"status", "ready"}, Value: "true",
	}
}

var emptyExports = map[string]string{"ManagedCluster": "operatorSpec.configMaps", "ManagedClustersAgentPool": "operatorSpec"}

// embed wraps an ASO object. A managed one has no policy at all, because CAPZ
// cannot pause an object that has any but "skip" (pkg/mutators/mutator.go).
func (w writer) embed(apiVersion, kind, name, policy string, spec object) object {
	annotations := map[string]string{credentialAnnotation: w.options.Credentials}
	if policy != "" {
		annotations[policyAnnotation] = policy
	} else {
		// This exports nothing. It raises the object's generation along with the
		// change of policy, so that Ready then speaks of the first PUT.
		set(spec, emptyExports[kind], object{})
	}
	return object{"resources": []manifest{{apiVersion, kind, metadata{Name: name, Annotations: annotations}, spec}}}
}

func (w writer) asoGroup() manifest {
	// ASO needs a location, but never sends that of a group which it skips.
	group, _ := w.group(w.id.groupID())
	spec := object{"azureName": w.id.group, "location": cmp.Or(group.Location, w.Location)}
	return w.infra("Cluster", w.options.Name,
		w.embed("resources.azure.com/v1api20200601", "ResourceGroup", w.options.Name, "skip", spec))
}

func (w writer) asoControlPlane(policy string) manifest {
	spec := clusterFields.asoSpec(w.body, w.id.name, w.options.Name)
	if w.DisableLocalAccounts {
		// CAPZ keeps NAME-kubeconfig for its own copy, which has a token.
		set(spec, "operatorSpec.secrets.userCredentials", object{"name": w.options.Name + "-user-kubeconfig", "key": "value"})
	}
	outer := w.embed(aksVersion, "ManagedCluster", w.options.Name, policy, spec)
	if version := placeVersion(spec, "kubernetesVersion", w.version()); version != "" {
		outer["version"] = "v" + version
	}
	return w.infra("ControlPlane", w.options.Name, outer)
}

func (w writer) asoPool(p pool, policy string) []manifest {
	spec := poolFields.asoSpec(p.body, p.name, w.options.Name)
	delete(spec, "count") // CAPZ copies the MachinePool's replicas
	version := placeVersion(spec, "orchestratorVersion", p.version())
	return w.withMachinePool(p, version, w.embed(aksVersion, "ManagedClustersAgentPool", w.poolObjectName(p), policy, spec))
}

func (f *field) asoSpec(body object, azureName, owner string) object {
	writable, _ := f.writable(body)
	spec := f.toASO(writable).(object)
	spec["azureName"], spec["owner"] = azureName, object{"name": owner}
	return spec
}

// placeVersion leaves an alias such as 1.32 in the spec, where it goes on
// following patch releases. Any other version is returned for Cluster API's own
// field, which cannot hold an alias.
func placeVersion(spec object, key, current string) string {
	if isAlias(text(spec, key), current) {
		return ""
	}
	delete(spec, key)
	return current
}

func isAlias(asked, current string) bool {
	return strings.Count(asked, ".") == 1 && strings.HasPrefix(current+".", asked+".")
}
