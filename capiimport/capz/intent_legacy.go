package capz

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/tree"
)

// What the specs hold besides the tables of legacy_fields.go.
var (
	otherControlPlaneFields = []string{
		"addonProfiles.name", "addonProfiles.enabled", "addonProfiles.config", "asoManagedClusterPatches",
		"azureEnvironment", "controlPlaneEndpoint", "enablePreviewFeatures", "extensions", "fleetsMember",
		"identity.userAssignedIdentityResourceID", "identityRef", "machineTemplate", "resourceGroupName",
		"sshPublicKey", "subscriptionID", "version",
		"virtualNetwork.name", "virtualNetwork.cidrBlock", "virtualNetwork.resourceGroup",
		"virtualNetwork.subnet.name", "virtualNetwork.subnet.cidrBlock",
		"virtualNetwork.subnet.serviceEndpoints", "virtualNetwork.subnet.privateEndpoints",
	}
	otherMachinePoolFields = []string{
		"asoManagedClustersAgentPoolPatches", "linuxOSConfig", "name", "providerIDList", "spotMaxPrice",
		"subnetName", "taints.key", "taints.value", "taints.effect",
	}
)

func specPaths(fields []legacyField) []string {
	return mapped(fields, func(f legacyField) string { return f.spec })
}

func (in *intent) readLegacy(c capiCluster, pools []capiPool) error {
	r, err := in.follow(c.Spec.ControlPlaneRef, Legacy.kind("ControlPlane"), slices.Concat(
		specPaths(controlPlaneFields), otherControlPlaneFields, sortedKeys(outboundLists),
		mapped(sortedKeys(autoscalerDefaults), func(key string) string { return "autoscalerProfile." + key })))
	if err != nil {
		return err
	}
	network := c.Spec.ClusterNetwork
	plane := legacyCluster{r.Metadata.Name, in.name, r.Spec, network.Services.CIDRBlocks, network.Pods.CIDRBlocks}
	in.validateLegacy(plane)
	// Without a subscription CAPZ takes its own, which we can only hope is this one.
	plane.spec["subscriptionID"] = cmp.Or(text(plane.spec, "subscriptionID"), in.id.subscription)
	body := plane.body()
	body["kubernetesVersion"] = higherVersion(text(body, "kubernetesVersion"), in.version())
	r.lenient = r.lenient || plane.spec["enablePreviewFeatures"] == true
	spec := clusterFields.toASO(body).(object)
	group := resourceID{subscription: plane.subnet().subscription, group: plane.group()}
	spec["azureName"], spec["owner"] = plane.name, object{"armId": group.groupID()}
	managed, err := r.patched("ManagedCluster", spec, "asoManagedClusterPatches")
	if err != nil {
		return err
	}
	for key, value := range subtree(plane.spec, "additionalTags") {
		tree.Set(managed.Spec, []string{"tags", key}, value)
	}
	in.resources = append(in.resources, managed)
	in.judgeSurroundings(plane, group)
	return in.readLegacyPools(plane, pools, r.lenient)
}

func (in *intent) validateLegacy(plane legacyCluster) {
	refuse := func(fix, format string, args ...any) {
		in.predict(capiimport.EffectRejected, in.object(), fix, format, args...)
	}
	in.applyRules(in.object(), controlPlaneRules, plane.spec, "identityRef", "location", "resourceGroupName", "version")
	if !fitsLegacy(plane.name) {
		refuse(useASO, "An AzureManagedControlPlane cannot be named %q.", plane.name)
	}
	if len(plane.services) > 1 || len(plane.pods) > 1 {
		refuse("List one of each, and carry the others in a patch.",
			"CAPZ's webhook refuses more than one service range or pod range.")
	}
	if address := text(plane.spec, "dnsServiceIP"); address != "" && !within(address, cmp.Or(plane.services...)) {
		refuse("Put the service range in the Cluster's clusterNetwork.",
			"CAPZ's webhook refuses a dnsServiceIP outside the Cluster's service range.")
	}
	for _, path := range []string{"extensions", "fleetsMember", "virtualNetwork.subnet.privateEndpoints"} {
		if !isEmpty(at(plane.spec, path)) {
			in.predict(capiimport.EffectUnknown, in.object(), "Add that field after the adoption has finished.",
				"CAPZ would create or update what %s lists. That is not read, so the effect is unknown.", path)
		}
	}
}

func (in *intent) applyRules(about string, rules []rule, spec object, required ...string) {
	for _, key := range required {
		if isEmpty(spec[key]) {
			in.predict(capiimport.EffectRejected, about, "Set that field.", "The object's CRD requires spec.%s.", key)
		}
	}
	for _, r := range broken(rules, spec) {
		in.predict(capiimport.EffectRejected, about, "Correct the field, or leave it out and put the value in a patch.",
			"CAPZ refuses spec.%s, which must %s.", r.field, r.must)
	}
}

func (in *intent) readLegacyPools(plane legacyCluster, pools []capiPool, lenient bool) error {
	hasSystemPool := false
	for _, p := range pools {
		r, err := in.follow(p.Spec.Template.Spec.InfrastructureRef, Legacy.kind("MachinePool"),
			slices.Concat(specPaths(machinePoolFields), otherMachinePoolFields))
		if err != nil {
			return err
		}
		name := cmp.Or(text(r.Spec, "name"), r.Metadata.Name)
		about, version := pool{name: name}.object(), p.version()
		in.applyRules(about, machinePoolRules, r.Spec, "mode", "sku")
		if wanted := text(plane.spec, "version"); compareVersions(version, wanted) > 0 {
			in.predict(capiimport.EffectError, about, "Lower the MachinePool's version.",
				"CAPZ refuses a pool at %s under a control plane at %s.", version, wanted)
		}
		if plane.upgradesItself() {
			version = higherVersion(version, in.version())
		}
		spec := poolFields.toASO(plane.poolBody(r.Spec, p.replicas(), version)).(object)
		spec["azureName"], spec["owner"] = name, object{"name": plane.name}
		r.lenient, r.ignoreCount = r.lenient || lenient, true
		agentPool, err := r.patched("ManagedClustersAgentPool", spec, "asoManagedClustersAgentPoolPatches")
		if err != nil {
			return err
		}
		in.resources, hasSystemPool = append(in.resources, agentPool), hasSystemPool || r.Spec["mode"] == "System"
	}
	if !hasSystemPool {
		in.predict(capiimport.EffectError, in.object(), "Add the objects of a System pool.",
			"The legacy API needs at least one pool object in System mode, or CAPZ fails.")
	}
	return nil
}

// patched is the ASO object that CAPZ makes of r. CAPZ sets its policy to
// "manage" whatever a patch says (azure/services/aso/aso.go).
func (r resource) patched(kind string, spec object, patchesField string) (resource, error) {
	data := []byte(jsonText(object{"spec": spec}))
	for i, patch := range list(r.Spec, patchesField) {
		place := fmt.Sprintf("%s, %s[%d]", r.place, patchesField, i)
		source, isText := patch.(string)
		if !isText {
			return r, input.Errorf("%s: a patch must be a string", place)
		}
		docs, err := input.Documents(daytwo.File{Name: place, Data: []byte(source)})
		if err != nil {
			return r, err
		}
		var top object
		if err := docs[0].Decode(&top); err != nil {
			return r, err
		}
		if others := strangers("", top, []string{"spec", "metadata", "apiVersion", "kind"}); len(others) > 0 {
			return r, input.Errorf("%s: %s belongs under spec", place, others[0])
		}
		if data, err = jsonpatch.MergePatch(data, docs[0].JSON); err != nil {
			return r, input.Errorf("%s: %w", place, err)
		}
	}
	var result manifest
	if err := json.Unmarshal(data, &result); err != nil {
		return r, input.Errorf("%s: after its patches: %w", r.place, err)
	}
	r.manifest = manifest{aksVersion, kind, metadata{Name: r.Metadata.Name}, object{}}
	maps.Copy(r.Spec, result.Spec)
	return r, nil
}
