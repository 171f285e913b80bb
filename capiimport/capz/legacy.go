package capz

import (
	"encoding/base64"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/tree"
)

// legacyStages puts what it can in the API's own fields. It then works out what
// CAPZ would send, and patches every difference from the live cluster away.
func (w writer) legacyStages(pools []pool) ([]capiimport.Stage, []daytwo.Finding, error) {
	plane := w.legacyCluster()
	live, _ := clusterFields.writable(w.body)
	sent := plane.body()
	maps.Copy(subtree(sent, "tags"), subtree(plane.spec, "additionalTags"))
	delete(live, "kubernetesVersion")
	delete(sent, "kubernetesVersion")
	findings := clusterFields.patch(plane.spec, "asoManagedClusterPatches", w.object(), live, sent)

	manifests := w.withCluster(w.infra("Cluster", w.options.Name, object{}), w.infra("ControlPlane", plane.name, plane.spec))
	await := []capiimport.Expectation{
		awaitFirstPUT("ManagedCluster", objectName(plane.name)),
		{APIVersion: infraVersion, Kind: manifests[2].Kind, Name: plane.name, Condition: "Ready"},
	}
	for _, p := range pools {
		pair, noted := w.legacyPool(plane, p)
		manifests, findings = append(manifests, pair...), append(findings, noted...)
		await = append(await, awaitFirstPUT("ManagedClustersAgentPool", w.poolObjectName(p)), awaitReady(pair[1]))
	}
	text, err := toYAML(manifests)
	stage := capiimport.Stage{Name: "manage", Description: "CAPZ manages the cluster and its pools", Manifests: text, Await: await}
	return []capiimport.Stage{stage}, findings, err
}

// awaitFirstPUT cannot go by Ready alone. CAPZ goes from "skip" to "manage" without
// raising the generation, so Ready is left over from ASO's read. ASO records a
// generation only as it begins a PUT, and keeps a poller until that has ended
// (internal/reconcilers/arm, BeginCreateOrUpdateResource).
func awaitFirstPUT(kind, name string) capiimport.Expectation {
	return capiimport.Expectation{
		APIVersion: aksVersion, Kind: kind, Name: name, Condition: "Ready",
		Present: annotationPath("serviceoperator.azure.com/latest-reconciled-generation"),
		Field:   annotationPath("serviceoperator.azure.com/poller-resume-id"), // with no value
	}
}

// placeholderGroup satisfies the webhook's wish for an admin group. A patch
// takes it out again before anything is sent.
const placeholderGroup = "00000000-0000-0000-0000-000000000000"

func (w writer) legacyCluster() legacyCluster {
	body, _ := clusterFields.writable(w.body)
	spec := mirror(controlPlaneFields, body)
	spec["subscriptionID"], spec["resourceGroupName"], spec["version"] = w.id.subscription, w.id.group, "v"+w.version()
	spec["identityRef"] = object{
		"apiVersion": infraVersion, "kind": "AzureClusterIdentity", "name": w.options.Credentials, "namespace": w.options.Namespace,
	}
	spec["virtualNetwork"] = w.legacyNetwork()
	if sku := text(spec, "loadBalancerSKU"); sku != "" {
		spec["loadBalancerSKU"] = strings.ToUpper(sku[:1]) + sku[1:]
	}
	if ids := sortedKeys(subtree(body, "identity.userAssignedIdentities")); len(ids) > 0 {
		set(spec, "identity.userAssignedIdentityResourceID", ids[0])
	}
	if keys := list(body, "linuxProfile.ssh.publicKeys"); len(keys) > 0 && text(keys[0], "keyData") != "" {
		spec["sshPublicKey"] = base64.StdEncoding.EncodeToString([]byte(text(keys[0], "keyData")))
	}
	if at(spec, "aadProfile.managed") == true && at(spec, "aadProfile.adminGroupObjectIDs") == nil {
		set(spec, "aadProfile.adminGroupObjectIDs", []any{placeholderGroup})
	}
	if w.hasLaggingPool() {
		delete(spec, "autoUpgradeProfile") // seeing a channel, CAPZ would upgrade the pools that lag
	}
	mirrorLists(body, spec)
	dropRefused(controlPlaneRules, spec)
	plane := legacyCluster{name: w.id.name, clusterName: w.options.Name, spec: spec}
	if w.NetworkProfile.PodCidr != "" {
		plane.pods = []string{w.NetworkProfile.PodCidr}
	}
	if w.NetworkProfile.ServiceCidr != "" {
		plane.services = []string{w.NetworkProfile.ServiceCidr}
	} else {
		delete(spec, "dnsServiceIP")
	}
	return plane
}

func mirrorLists(body, spec object) {
	for to, from := range outboundLists {
		if addresses := list(body, from); len(addresses) > 0 {
			set(spec, to, mapped(addresses, func(address any) any { return at(address, "id") }))
		}
	}
	addons := subtree(body, "addonProfiles")
	for _, name := range sortedKeys(addons) {
		addon := object{"name": name, "enabled": at(addons[name], "enabled") == true}
		set(addon, "config", at(addons[name], "config"))
		spec["addonProfiles"] = append(list(spec, "addonProfiles"), addon)
	}
	for key := range autoscalerDefaults {
		_, name := clusterFields.children[fold("autoScalerProfile")].child(key)
		set(spec, "autoscalerProfile."+key, subtree(body, "autoScalerProfile")[name])
	}
}

// legacyNetwork leaves out the ranges that it does not know. CAPZ uses them only
// for a network that it creates or owns.
func (w writer) legacyNetwork() object {
	id, _ := parseID(w.pools[0].VnetSubnetID)
	spec := object{"name": id.name, "resourceGroup": id.group, "subnet": object{"name": id.child}}
	network, _ := w.network(id.networkID())
	name, _ := findKey(network.Subnets, id.child)
	if i := slices.IndexFunc(network.Prefixes, func(p string) bool { return within(network.Subnets[name], p) }); i >= 0 {
		set(spec, "cidrBlock", network.Prefixes[i])
		set(spec, "subnet.cidrBlock", network.Subnets[name])
	}
	return spec
}

func (w writer) legacyPool(plane legacyCluster, p pool) ([]manifest, []daytwo.Finding) {
	live, _ := poolFields.writable(p.body)
	spec := mirror(machinePoolFields, poolFields.canonical(live).(object)) // a copy, as its labels are edited
	if spec["name"] = p.name; p.Mode != "System" {
		spec["mode"] = "User"
	}
	if !p.EnableAutoScaling {
		delete(spec, "scaling")
	}
	if subnet, _ := parseID(p.VnetSubnetID); subnet.child != plane.subnet().child {
		spec["subnetName"] = subnet.child
	}
	if price, ok := live["spotMaxPrice"].(float64); ok {
		spec["spotMaxPrice"] = strconv.FormatFloat(price, 'f', -1, 64)
	}
	for _, taint := range p.NodeTaints {
		pair, effect, _ := strings.Cut(taint, ":")
		key, value, _ := strings.Cut(pair, "=")
		spec["taints"] = append(list(spec, "taints"), object{"key": key, "value": value, "effect": effect})
	}
	var findings []daytwo.Finding
	for _, key := range sortedKeys(p.NodeLabels) {
		if isReservedLabel(key) {
			delete(subtree(spec, "nodeLabels"), key)
			findings = append(findings, finding.Warning(CodeReservedLabel, p.object(),
				fmt.Sprintf("CAPZ refuses the label %s in nodeLabels, so the manifests set it in a patch.", key),
				"Check after adoption that the Nodes still have it. If they do not, release the cluster and adopt it with --api aso."))
		}
	}
	dropRefused(machinePoolRules, spec)
	delete(live, "orchestratorVersion")
	sent := plane.poolBody(spec, p.Count, "")
	findings = append(findings, poolFields.patch(spec, "asoManagedClustersAgentPoolPatches", p.object(), live, sent)...)
	return w.withMachinePool(p, p.version(), spec), findings
}

func dropRefused(rules []rule, spec object) {
	// CAPZ has no default for the version, so a prediction has to report that one.
	rules = slices.DeleteFunc(slices.Clone(rules), func(r rule) bool { return r.field == "version" })
	for refused := broken(rules, spec); len(refused) > 0; refused = broken(rules, spec) {
		set(spec, refused[0].field, nil)
	}
	maps.DeleteFunc(spec, func(_ string, value any) bool { return isEmpty(value) })
}

// patch adds the merge patches that turn what is sent into what is live, one
// for each top-level field, and reports those that overrule CAPZ.
func (f *field) patch(spec object, patchesField, about string, live, sent object) []daytwo.Finding {
	patch := object{}
	var overruled, unset []string
	for _, d := range f.compare(nil, live, sent) {
		if tree.Set(patch, d.keys, d.live); d.live == nil {
			unset = append(unset, d.path())
		} else if d.sent != nil {
			overruled = append(overruled, d.path())
		}
	}
	for _, key := range sortedKeys(patch) {
		spec[patchesField] = append(list(spec, patchesField), jsonText(object{"spec": f.toASO(object{key: patch[key]})}))
	}
	var findings []daytwo.Finding
	fix := "Keep " + patchesField + " in the manifests, or use --api aso."
	if overruled != nil {
		findings = append(findings, finding.Warning(CodePatched, about,
			"CAPZ would send its own "+strings.Join(overruled, ", ")+". A patch in the manifests puts the present value back.", fix))
	}
	if unset != nil {
		findings = append(findings, finding.Warning(CodeLeftUnset, about,
			"This resource has no "+strings.Join(unset, ", ")+", which CAPZ would fill in. A patch in the manifests keeps that unset.", fix))
	}
	return findings
}
