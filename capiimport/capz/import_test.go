package capz_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/testkit"
)

func TestManifestsAreAsReviewed(t *testing.T) {
	for _, api := range apis {
		for _, stage := range planImport(t, shop(t), api).Stages {
			testkit.Golden(t, "testdata/"+string(api)+"-"+stage.Name+".yaml", stage.Manifests)
		}
	}
}

// shapes are the ways in which a cluster can be awkward for CAPZ. Any of them
// can be combined.
var shapes = map[string]edits{
	"no key": {"properties.linuxProfile": nil},
	"another user": {
		"properties.linuxProfile.adminUsername":  "ops",
		"properties.linuxProfile.ssh.publicKeys": []object{{"keyData": "a"}, {"keyData": "b"}},
	},
	"no plugin":          {"properties.networkProfile.networkPlugin": nil},
	"no policy":          {"properties.networkProfile.networkPolicy": "none", "properties.networkProfile.outboundType": "none"},
	"odd DNS address":    {"properties.networkProfile.dnsServiceIP": "10.2.0.53"},
	"dual stack":         {"properties.networkProfile.podCidrs": []string{"10.244.0.0/16", "fd00::/64"}},
	"cilium, no overlay": {"properties.networkProfile.networkDataplane": "cilium", "properties.networkProfile.networkPolicy": "cilium"},
	"own addresses":      {"properties.networkProfile.loadBalancerProfile.outboundIPs.publicIPs": []object{{"id": groupID + "/ip"}}},
	"Entra":              {"properties.aadProfile": object{"managed": true, "adminGroupObjectIDs": []string{"admins"}}},
	"Entra only":         {"properties.aadProfile": object{"managed": true, "enableAzureRBAC": true}, "properties.disableLocalAccounts": true},
	"service principal":  {"identity": nil, "properties.servicePrincipalProfile.clientId": "app", "properties.enableRBAC": false},
	"Premium":            {"sku.tier": "Premium", "properties.supportPlan": "AKSLongTermSupport"},
	"subdomain":          {"properties.dnsPrefix": nil, "properties.fqdnSubdomain": "shop"},
	"bare address":       {"properties.apiServerAccessProfile.authorizedIPRanges": []string{"192.0.2.1"}},
	"scan in minutes":    {"properties.autoScalerProfile": autoscaler("1m")},
	"few scaler keys":    {"properties.autoScalerProfile": object{"expander": "priority"}},
	"add-ons": {
		"properties.addonProfiles": object{"omsagent": object{"enabled": true, "config": object{"a": ""}}, "off": object{"enabled": false}},
	},
	"KMS":            {"properties.securityProfile.azureKeyVaultKms": object{"enabled": true, "keyId": "k"}},
	"Defender off":   {"properties.securityProfile.defender.securityMonitoring.enabled": false},
	"no disk driver": {"properties.storageProfile.diskCSIDriver.enabled": false},
	"proxy":          {"properties.httpProxyConfig": object{"httpProxy": "http://proxy:3128/", "noProxy": []string{"a"}}},
	"a name tag":     {"tags": object{"name": "Web shop", "empty": "", "a.b": "yes"}},
	"lagging pool": {
		"properties.autoUpgradeProfile.upgradeChannel": "stable", work + "currentOrchestratorVersion": "1.31.2",
		work + "orchestratorVersion": "1.31.2",
	},
	"stale version": {"properties.kubernetesVersion": "1.32.1"},
	"Windows":       {work + "osType": "Windows", work + "osSKU": "Windows2022", "properties.windowsProfile.adminUsername": "admin"},
	"second subnet": {work + "vnetSubnetID": networkID + "/subnets/b", work + "podSubnetID": networkID + "/subnets/pods"},
	"tuned":         {work + "kubeletConfig.podMaxPids": 99, work + "linuxOSConfig.sysctls.netIpv4TcpTwReuse": true, work + "osDiskSizeGB": nil},
	"stopped pool":  {work + "powerState.code": "Stopped", work + "mode": "Gateway"},
	"Spot": {
		work + "scaleSetPriority": "Spot", work + "scaleSetEvictionPolicy": "Delete", work + "spotMaxPrice": 0.05,
		work + "nodeLabels": object{"kubernetes.azure.com/scalesetpriority": "spot"},
		work + "nodeTaints": []string{"kubernetes.azure.com/scalesetpriority=spot:NoSchedule", "bare:NoExecute"},
	},
}

func TestAwkwardClustersAreMirrored(t *testing.T) {
	for name, shape := range shapes {
		for _, api := range apis {
			t.Run(name+"/"+string(api), func(t *testing.T) {
				s := shop(t, shape)
				requireNoChange(t, s, planImport(t, s, api))
			})
		}
	}
}

func TestWhatTheManifestsSay(t *testing.T) {
	const patches = controlPlane + "asoManagedClusterPatches"
	for name, test := range map[string]struct {
		api     capz.API
		live    edits
		want    edits
		warning daytwo.Code
	}{
		"no key is no field": {api: capz.Legacy, live: shapes["no key"], want: edits{controlPlane + "sshPublicKey": nil}},
		"Azure RBAC stays off": {
			capz.Legacy, shapes["Entra"], edits{patches: []any{`{"spec":{"aadProfile":{"enableAzureRBAC":null}}}`}}, capz.CodeLeftUnset,
		},
		"an unset plugin stays unset": {
			capz.Legacy, shapes["no plugin"], edits{patches: []any{`{"spec":{"networkProfile":{"networkPlugin":null}}}`}}, capz.CodeLeftUnset,
		},
		"the DNS address is patched": {capz.Legacy, shapes["odd DNS address"], edits{
			controlPlane + "dnsServiceIP": nil, patches: []any{`{"spec":{"networkProfile":{"dnsServiceIP":"10.2.0.53"}}}`},
		}, capz.CodePatched},
		"Spot keeps its taint": {capz.Legacy, shapes["Spot"], edits{
			workPool + "nodeLabels": nil, workPool + "spotMaxPrice": "0.05", workPool + "taints.0.value": "spot", workPool + "taints.1.value": "",
		}, capz.CodeReservedLabel},
		"legacy pins an alias": {api: capz.Legacy, want: edits{controlPlane + "version": "v1.32.6"}},
		"ASO keeps an alias":   {api: capz.ASO, want: edits{controlPlane + "version": nil, asoCluster + "kubernetesVersion": "1.32"}},
		"ASO drops a stale version": {
			api: capz.ASO, live: shapes["stale version"], want: edits{controlPlane + "version": "v1.32.6", asoCluster + "kubernetesVersion": nil},
		},
		"any Azure name works": {
			api: capz.ASO, live: edits{"id": strings.TrimSuffix(clusterID, "shop") + "Prod_AKS"},
			want: edits{"0.metadata.name": "prod-aks", asoCluster + "azureName": "Prod_AKS", "6.metadata.name": "prod-aks-work"},
		},
		"a channel is noted": {api: capz.ASO, live: shapes["lagging pool"], warning: capz.CodeAutoUpgrade},
	} {
		t.Run(name, func(t *testing.T) {
			plan := planImport(t, shop(t, test.live), test.api)
			testkit.NoError(t, plan.Err())
			objects := objectsOf(t, managed(t, plan))
			for path, want := range test.want {
				testkit.Equal(t, valueAt(objects, path), want)
			}
			if test.warning != "" && !plan.Has(test.warning) {
				t.Fatal(plan)
			}
		})
	}
}

func TestAliasesOutlastOnlyThePatchChannel(t *testing.T) {
	const channel = "properties.autoUpgradeProfile.upgradeChannel"
	warns := func(e edits) bool { return planImport(t, shop(t, e), capz.ASO).Has(capz.CodeAutoUpgrade) }
	testkit.Equal(t, warns(edits{channel: "patch"}), false)
	testkit.Equal(t, warns(edits{channel: "patch", work + "orchestratorVersion": "1.32.6"}), true)
	testkit.Equal(t, warns(edits{channel: "stable"}), true)
}

func TestAPoolsOwnJSONWins(t *testing.T) {
	const envelope = "Microsoft.ContainerService/managedClusters/agentPools"
	fields := `"count": 8, "mode": "User", "vmSize": "big", `
	for _, body := range []string{
		`"properties": {` + fields + `"type": "VirtualMachineScaleSets"}`,
		fields + `"typePropertiesType": "VirtualMachineScaleSets"`,
	} {
		pool := daytwo.File{Name: "pool.json", Data: []byte(`[{"id": "` + clusterID + `/agentPools/work", "type": "` + envelope + `", ` + body + `}]`)}
		objects := objectsOf(t, managed(t, planImport(t, decode(t, pool, testkit.File(t, "testdata/shop.json")), capz.ASO)))
		testkit.Equal(t, valueAt(objects, asoPool+"type"), any("VirtualMachineScaleSets"))
		testkit.Equal(t, valueAt(objects, workMachines+"spec.replicas"), any(8.0))
	}
}

func TestLegacyManifestsDoWithoutTheNetworksJSON(t *testing.T) {
	s := decode(t, testkit.File(t, "testdata/shop.json"))
	plan := planImport(t, s, capz.Legacy)
	requireNoChange(t, s, plan)
	testkit.Equal(t, valueAt(objectsOf(t, managed(t, plan)), controlPlane+"virtualNetwork"),
		any(object{"name": "shop-net", "resourceGroup": "shop-rg", "subnet": object{"name": "nodes"}}))
	if !plan.Has(capz.CodeInputUnknown) || !strings.Contains(plan.String(), "az network vnet show") {
		t.Fatal(plan)
	}
}

func TestWhatCannotBeCarriedIsListed(t *testing.T) {
	s := shop(t, edits{
		"properties.newProfile.on": true, work + "osSKU": "Ubuntu2604",
		"properties.httpProxyConfig": object{"httpProxy": "http://me:hunter2@proxy:3128/", "noProxy": []string{"a"}},
	})
	for _, api := range apis {
		plan := planImport(t, s, api)
		testkit.Equal(t, plan.NotCarried, []string{
			"ManagedCluster/shop httpProxyConfig: it holds a password",
			"ManagedCluster/shop newProfile: ASO v2.18.0 has no such field",
			`Pool/work osSKU: ASO v2.18.0 has no value "Ubuntu2604"`,
		})
		testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Blocker), codes{capz.CodeNotCarried, capz.CodeNotCarried})
		if strings.Contains(plan.Manifests(), "roxy") {
			t.Fatal(plan.Manifests())
		}
	}
}

func TestPoolsCanBeLeftOut(t *testing.T) {
	plan, err := capz.PlanImport(shop(t), capz.ImportOptions{Migrate: []string{"Work"}})
	testkit.NoError(t, err)
	testkit.Equal(t, len(objectsOf(t, managed(t, plan))), 5)
}

func TestABlockedPlanGivesNoManifests(t *testing.T) {
	for _, api := range apis {
		running, stopped := planImport(t, shop(t), api), planImport(t, shop(t, edits{"properties.powerState.code": "Stopped"}), api)
		testkit.Equal(t, running.Manifests(), running.Stages[0].Manifests)
		testkit.Equal(t, stopped.Manifests(), "")

		manifests, err := running.StageManifests("Manage")
		testkit.NoError(t, err)
		testkit.Equal(t, manifests, running.Stages[len(running.Stages)-1].Manifests)
		manifests, err = stopped.StageManifests("manage")
		testkit.NoError(t, err)
		testkit.Equal(t, manifests, "")
	}
}

func TestBadOptionsAreErrors(t *testing.T) {
	for _, o := range []capz.ImportOptions{{API: "v1"}, {Name: "Shop"}, {Namespace: "a.b"}, {CAPIVersion: "v2"}, {Credentials: "A"}} {
		if _, err := capz.PlanImport(shop(t), o); !errors.Is(err, daytwo.ErrInvalidInput) {
			t.Errorf("%+v: got %v", o, err)
		}
	}
	if _, err := capz.PlanImport(capz.Snapshot{}, capz.ImportOptions{}); !errors.Is(err, daytwo.ErrInvalidInput) {
		t.Errorf("an empty snapshot: got %v", err)
	}
}

func TestALegacyAdoptionAwaitsEachFirstPUT(t *testing.T) {
	var awaited []string
	for _, want := range planImport(t, shop(t), capz.Legacy).Stages[0].Await {
		if len(want.Present) > 0 {
			awaited = append(awaited, want.Kind+"/"+want.Name)
			testkit.Equal(t, []string{want.Present[2], want.Field[2], want.Value, want.Condition}, []string{
				"serviceoperator.azure.com/latest-reconciled-generation", "serviceoperator.azure.com/poller-resume-id", "", "Ready",
			})
		}
	}
	testkit.Equal(t, awaited, []string{"ManagedCluster/shop", "ManagedClustersAgentPool/shop-system", "ManagedClustersAgentPool/shop-work"})
}
