package capz

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"net/netip"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/internal/tree"
)

// legacyField is a field of the legacy API that CAPZ copies to ARM.
type legacyField struct {
	// arm is empty if it is spelled like spec.
	spec, arm string
	// fallback is what the CRD, the webhook or the controller puts for nothing.
	fallback any
}

// From CAPZ v1.26.0: config/crd/bases, azure/scope/managedcontrolplane.go and
// azure/services/managedclusters/spec.go.
var controlPlaneFields = []legacyField{
	{spec: "location"},
	{spec: "nodeResourceGroupName", arm: "nodeResourceGroup"},
	{spec: "dnsPrefix"},
	{spec: "additionalTags", arm: "tags"},
	{spec: "sku.tier", fallback: "Free"},
	{spec: "identity.type", fallback: "SystemAssigned"},
	{spec: "kubeletUserAssignedIdentity", arm: "identityProfile.kubeletidentity.resourceId"},
	{spec: "aadProfile.managed"},
	{spec: "aadProfile.adminGroupObjectIDs"},
	{spec: "disableLocalAccounts"},
	{spec: "oidcIssuerProfile.enabled", fallback: false},
	{spec: "networkPlugin", arm: "networkProfile.networkPlugin", fallback: "azure"},
	{spec: "networkPluginMode", arm: "networkProfile.networkPluginMode"},
	{spec: "networkPolicy", arm: "networkProfile.networkPolicy"},
	{spec: "networkDataplane", arm: "networkProfile.networkDataplane"},
	{spec: "dnsServiceIP", arm: "networkProfile.dnsServiceIP"},
	{spec: "outboundType", arm: "networkProfile.outboundType"},
	{spec: "loadBalancerSKU", arm: "networkProfile.loadBalancerSku", fallback: "Standard"},
	{spec: "loadBalancerProfile.managedOutboundIPs", arm: balancerProfile + "managedOutboundIPs.count"},
	{spec: "loadBalancerProfile.allocatedOutboundPorts", arm: balancerProfile + "allocatedOutboundPorts"},
	{spec: "loadBalancerProfile.idleTimeoutInMinutes", arm: balancerProfile + "idleTimeoutInMinutes"},
	{spec: "apiServerAccessProfile.authorizedIPRanges"},
	{spec: "apiServerAccessProfile.enablePrivateCluster"},
	{spec: "apiServerAccessProfile.enablePrivateClusterPublicFQDN"},
	{spec: "apiServerAccessProfile.privateDNSZone"},
	{spec: "httpProxyConfig"},
	{spec: "autoUpgradeProfile.upgradeChannel"},
	{spec: kms + "enabled"},
	{spec: kms + "keyID", arm: kms + "keyId"},
	{spec: kms + "keyVaultNetworkAccess"},
	{spec: kms + "keyVaultResourceID", arm: kms + "keyVaultResourceId"},
	{spec: defender + "logAnalyticsWorkspaceResourceID", arm: defender + "logAnalyticsWorkspaceResourceId"},
	{spec: defender + "securityMonitoring.enabled"},
	{spec: "securityProfile.imageCleaner"},
	{spec: "securityProfile.workloadIdentity"},
}

const (
	balancerProfile = "networkProfile.loadBalancerProfile."
	kms             = "securityProfile.azureKeyVaultKms."
	defender        = "securityProfile.defender."
)

// outboundLists maps the legacy API's lists of IDs to ARM's lists of objects.
var outboundLists = map[string]string{
	"loadBalancerProfile.outboundIPs":        balancerProfile + "outboundIPs.publicIPs",
	"loadBalancerProfile.outboundIPPrefixes": balancerProfile + "outboundIPPrefixes.publicIPPrefixes",
}

// autoscalerDefaults is what the CRD fills in as soon as there is a profile.
var autoscalerDefaults = map[string]string{
	"balanceSimilarNodeGroups": "false", "expander": "random", "maxEmptyBulkDelete": "10",
	"maxGracefulTerminationSec": "600", "maxNodeProvisionTime": "15m", "maxTotalUnreadyPercentage": "45",
	"newPodScaleUpDelay": "0s", "okTotalUnreadyCount": "3", "scaleDownDelayAfterAdd": "10m",
	"scaleDownDelayAfterDelete": "10s", "scaleDownDelayAfterFailure": "3m", "scaleDownUnneededTime": "10m",
	"scaleDownUnreadyTime": "20m", "scaleDownUtilizationThreshold": "0.5", "scanInterval": "10s",
	"skipNodesWithLocalStorage": "false", "skipNodesWithSystemPods": "true",
}

// From azure/scope/managedmachinepool.go and azure/services/agentpools/spec.go.
var machinePoolFields = []legacyField{
	{spec: "mode"},
	{spec: "sku", arm: "vmSize"},
	{spec: "scaling.minSize", arm: "minCount"},
	{spec: "scaling.maxSize", arm: "maxCount"},
	{spec: "additionalTags", arm: "tags"},
	{spec: "osType", fallback: "Linux"},
	{spec: "osDiskType", fallback: "Managed"},
	{spec: "osDiskSizeGB", fallback: 0.0},
	{spec: "scaleDownMode", fallback: "Delete"},
	{spec: "nodeLabels"}, {spec: "availabilityZones"}, {spec: "maxPods"}, {spec: "scaleSetPriority"},
	{spec: "enableFIPS"}, {spec: "enableUltraSSD"}, {spec: "enableEncryptionAtHost"},
	{spec: "enableNodePublicIP"}, {spec: "nodePublicIPPrefixID"},
	{spec: "kubeletDiskType"}, {spec: "kubeletConfig"},
}

// send copies a spec's fields to a body, and mirror does the reverse.
func send(fields []legacyField, spec object) object {
	body := object{}
	for _, f := range fields {
		value := at(spec, f.spec)
		if isEmpty(value) {
			value = f.fallback
		}
		set(body, cmp.Or(f.arm, f.spec), value)
	}
	return body
}

func mirror(fields []legacyField, body object) object {
	spec := object{}
	for _, f := range fields {
		if value := at(body, cmp.Or(f.arm, f.spec)); !isEmpty(value) {
			set(spec, f.spec, value)
		}
	}
	return spec
}

// legacyCluster is an AzureManagedControlPlane with what its Cluster adds.
type legacyCluster struct {
	name, clusterName string
	spec              object
	services, pods    []string
}

// body is what CAPZ builds before patches, with only its own tags.
func (l legacyCluster) body() object {
	body := send(controlPlaneFields, l.spec)
	tags := object{}
	for key, value := range ownershipTags(l.clusterName, l.name) {
		tags[key] = value
	}
	body["tags"], body["enableRBAC"], body["servicePrincipalProfile"] = tags, true, object{"clientId": "msi"}
	body["kubernetesVersion"] = strings.TrimPrefix(text(l.spec, "version"), "v")
	body["dnsPrefix"] = cmp.Or(text(l.spec, "dnsPrefix"), l.name)
	body["nodeResourceGroup"] = cmp.Or(text(l.spec, "nodeResourceGroupName"),
		fmt.Sprintf("MC_%s_%s_%s", l.group(), l.name, text(l.spec, "location")))
	set(body, "sku.name", "Base")
	if at(body, "sku.tier") == "Paid" {
		set(body, "sku.tier", "Standard")
	}
	if id := text(l.spec, "identity.userAssignedIdentityResourceID"); id != "" {
		set(body, "identity.userAssignedIdentities", object{id: object{}})
	}
	set(body, "aadProfile.enableAzureRBAC", at(l.spec, "aadProfile.managed"))
	if key, given := l.spec["sshPublicKey"].(string); given {
		decoded, _ := base64.StdEncoding.DecodeString(key) // a rule refuses what is not base64
		keys := []any{object{"keyData": cmp.Or(string(decoded), "a new random key")}}
		body["linuxProfile"] = object{"adminUsername": "azureuser", "ssh": object{"publicKeys": keys}}
	}
	l.addNetwork(body)
	l.addProfiles(body)
	return clusterFields.canonical(body).(object)
}

func (l legacyCluster) addNetwork(body object) {
	if len(l.pods) == 1 {
		set(body, "networkProfile.podCidr", l.pods[0])
	}
	if len(l.services) == 1 {
		set(body, "networkProfile.serviceCidr", l.services[0])
		if prefix, err := netip.ParsePrefix(l.services[0]); err == nil && l.spec["dnsServiceIP"] == nil {
			address := prefix.Addr().As16()
			address[15] = 10
			set(body, "networkProfile.dnsServiceIP", netip.AddrFrom16(address).Unmap().String())
		}
	}
	for from, to := range outboundLists {
		if ids := list(l.spec, from); len(ids) > 0 {
			set(body, to, mapped(ids, func(id any) any { return object{"id": id} }))
		}
	}
}

func (l legacyCluster) addProfiles(body object) {
	for _, addon := range list(l.spec, "addonProfiles") {
		profile := object{"enabled": at(addon, "enabled"), "config": at(addon, "config")}
		tree.Set(body, []string{"addonProfiles", text(addon, "name")}, profile)
	}
	if given := subtree(l.spec, "autoscalerProfile"); given != nil {
		for key, fallback := range autoscalerDefaults {
			set(body, "autoScalerProfile."+key, cmp.Or(text(given, key), fallback))
		}
	}
	if at(body, kms+"enabled") != nil {
		set(body, kms+"keyVaultNetworkAccess", cmp.Or(text(body, kms+"keyVaultNetworkAccess"), "Public"))
	}
}

func (l legacyCluster) group() string {
	return cmp.Or(text(l.spec, "resourceGroupName"), l.clusterName)
}

// subnet is the control plane's, after the webhook's defaults.
func (l legacyCluster) subnet() resourceID {
	return resourceID{
		subscription: text(l.spec, "subscriptionID"),
		group:        cmp.Or(text(l.spec, "virtualNetwork.resourceGroup"), l.group()),
		name:         cmp.Or(text(l.spec, "virtualNetwork.name"), l.name),
		child:        cmp.Or(text(l.spec, "virtualNetwork.subnet.name"), l.name),
	}
}

// upgradesItself reports whether CAPZ raises the pools to the control plane's
// version (azure/scope/managedcontrolplane.go, isManagedVersionUpgrade).
func (l legacyCluster) upgradesItself() bool {
	return isOneOf(text(l.spec, "autoUpgradeProfile.upgradeChannel"), "patch", "rapid", "stable")
}

// poolBody is what CAPZ builds of an AzureManagedMachinePool before patches.
func (l legacyCluster) poolBody(spec object, replicas int32, version string) object {
	body := send(machinePoolFields, spec)
	body["type"], body["count"] = scaleSets, float64(replicas)
	body["enableAutoScaling"], body["linuxOSConfig"] = spec["scaling"] != nil, spec["linuxOSConfig"]
	body["vnetSubnetID"] = l.subnet().networkID() + "/subnets/" + cmp.Or(text(spec, "subnetName"), l.subnet().child)
	if version != "" {
		body["orchestratorVersion"] = version
	}
	if price := spec["spotMaxPrice"]; price != nil {
		body["spotMaxPrice"] = parsePrice(fmt.Sprint(price))
	}
	body["nodeTaints"] = mapped(list(spec, "taints"), func(taint any) any {
		return text(taint, "key") + "=" + text(taint, "value") + ":" + text(taint, "effect")
	})
	return poolFields.canonical(body).(object)
}

// parsePrice reads a quantity, which a server may have rewritten as "50m".
func parsePrice(quantity string) any {
	price, err := strconv.ParseFloat(strings.NewReplacer("m", "e-3", "u", "e-6", "n", "e-9").Replace(quantity), 64)
	if err != nil {
		return quantity
	}
	return price
}
