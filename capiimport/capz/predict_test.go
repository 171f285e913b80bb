package capz_test

import (
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/capiimport/internal/judge"
	"github.com/daytwo/daytwo/internal/testkit"
)

const (
	asoCluster = controlPlane + embedded + "spec."
	asoPool    = workPool + embedded + "spec."
	policy     = "|spec|resources|0|metadata|annotations|serviceoperator.azure.com/reconcile-policy"
)

type scenario struct {
	live, manifest edits
	// want holds a pattern for each change, as "effect object description".
	want    []string
	warning daytwo.Code
}

func runScenarios(t *testing.T, api capz.API, scenarios map[string]scenario) {
	for name, test := range scenarios {
		t.Run(name, func(t *testing.T) {
			prediction, err := predictEdited(t, shop(t, test.live), api, test.manifest)
			testkit.NoError(t, err)
			requireChanges(t, prediction, test.want...)
			if test.warning != "" && !prediction.Has(test.warning) {
				t.Fatalf("no %s in:\n%s", test.warning, prediction)
			}
		})
	}
}

func requireChanges(t *testing.T, prediction capiimport.Prediction, want ...string) {
	t.Helper()
	if len(prediction.Changes) != len(want) {
		t.Fatalf("want %q, got:\n%s", want, testkit.JSON(t, prediction.Changes))
	}
	for i, change := range prediction.Changes {
		if line := string(change.Effect) + " " + change.Object + " " + change.Description; !regexp.MustCompile("^" + want[i]).MatchString(line) {
			t.Errorf("got %s, want %s", line, want[i])
		}
	}
}

func TestLegacyPredictions(t *testing.T) {
	entra := edits{"properties.aadProfile": object{"managed": true, "adminGroupObjectIDs": []string{"admins"}}}
	oddDNS := edits{"properties.networkProfile.dnsServiceIP": "10.2.0.53"}
	noPatches := controlPlane + "asoManagedClusterPatches"
	runScenarios(t, capz.Legacy, map[string]scenario{
		"a trimmed key": {
			manifest: edits{controlPlane + "sshPublicKey": base64.StdEncoding.EncodeToString([]byte(sshKey + "ops@example.com"))},
			want:     []string{`mutate .*publicKeys would go from .*com\\n"}] to .*com"}]`},
		},
		"a key that is cut short": {
			manifest: edits{controlPlane + "sshPublicKey": base64.StdEncoding.EncodeToString([]byte(sshKey[:40]))},
			want:     []string{"rejected .*sshPublicKey", "mutate .*publicKeys"},
		},
		"an empty key": {
			live: edits{"properties.linuxProfile": nil}, manifest: edits{controlPlane + "sshPublicKey": ""},
			want: []string{"unknown .*linuxProfile would go from nothing to .*a new random key"},
		},
		"a minimal control plane": {
			manifest: edits{
				controlPlane + "networkPlugin": nil, controlPlane + "identity": nil, controlPlane + "sku": nil,
				controlPlane + "virtualNetwork": nil, controlPlane + "dnsPrefix": nil,
			},
			want: []string{
				"create VirtualNetwork/shop ", `unknown .*dnsPrefix .* to "shop"`, `mutate .*identity.type .* to "SystemAssigned"`,
				`rejected .*networkPlugin would go from "kubenet" to "azure"`, `mutate .*sku.tier .* to "Free"`,
				"rejected Pool/system vnetSubnetID", "rejected Pool/work vnetSubnetID",
			},
		},
		"Entra without its patch": {
			live: entra, manifest: edits{noPatches: nil}, want: []string{"mutate .*enableAzureRBAC would go from nothing to true"},
		},
		"Entra without admin groups": {
			live: entra, manifest: edits{controlPlane + "aadProfile.adminGroupObjectIDs": []string{}},
			want: []string{"rejected .*spec.aadProfile"},
		},
		"a tag left out": {
			manifest: edits{controlPlane + "additionalTags.department": nil},
			want:     []string{`mutate .*tags.department would go from "retail" to nothing`},
		},
		"too many tags": {
			live: edits{"tags": manyTags(47)}, manifest: edits{controlPlane + "additionalTags.more": "x"},
			want: []string{"rejected .*51 tags", "mutate .*tags.more"},
		},
		"a pool with only mode and sku": {
			manifest: edits{
				"6.spec":                       object{"name": "work", "mode": "User", "sku": "standard_d4ds_v5"},
				workMachines + "spec.replicas": nil,
			},
			want: []string{
				"mutate Pool/work count would go from 5 to 1", "mutate .*enableAutoScaling would go from true to false",
				"mutate .*nodeLabels.team", "mutate .*nodeTaints", "unknown .*osDiskSizeGB",
				`unknown .*osDiskType would go from "Ephemeral" to "Managed"`,
			},
			warning: capz.CodeNotSent,
		},
		"an autoscaled pool's replicas": {manifest: edits{workMachines + "spec.replicas": 9}},
		"a pool named by its object": {
			manifest: edits{workPool + "name": nil}, want: []string{"rejected Pool/shop-work"},
		},
		"another pool":     {manifest: edits{workPool + "name": "other"}, want: []string{"create Pool/other"}},
		"a reserved label": {manifest: edits{"6|spec|nodeLabels|kubernetes.azure.com/x": "y"}, want: []string{"rejected .*nodeLabels", "mutate"}},
		"an odd DNS address": {
			live: oddDNS, manifest: edits{controlPlane + "dnsServiceIP": "10.2.0.53"}, want: []string{"rejected .*must end in .10"},
		},
		"an odd DNS address left out": {
			live: oddDNS, manifest: edits{noPatches: nil}, want: []string{`unknown .*dnsServiceIP .* to "10.2.0.10"`},
		},
		"an odd DNS address left out with its range": {
			live: oddDNS, manifest: edits{noPatches: nil, capiCluster + "spec.clusterNetwork.services": nil}, warning: capz.CodeNotSent,
		},
		"two pod ranges": {
			manifest: edits{capiCluster + "spec.clusterNetwork.pods.cidrBlocks": []string{"10.244.0.0/16", "fd00::/64"}},
			want:     []string{"rejected .*more than one"},
		},
		"another group":    {manifest: edits{controlPlane + "resourceGroupName": "x"}, want: []string{"create ManagedCluster/shop"}},
		"a higher version": {manifest: edits{controlPlane + "version": "v1.33.1"}, want: []string{"irreversible .*kubernetesVersion"}},
		"a stale version": {
			manifest: edits{controlPlane + "version": "v1.32.1", "3.spec.template.spec.version": nil, "5.spec.template.spec.version": nil},
		},
		"a pool ahead": {
			manifest: edits{"5.spec.template.spec.version": "v1.33.1"},
			want:     []string{"error Pool/work", "irreversible Pool/work"},
		},
		"no System pool":       {manifest: edits{"4.spec.mode": "User"}, want: []string{"error .*System", "rejected .*last System pool", "mutate Pool/system mode"}},
		"an extension":         {manifest: edits{controlPlane + "extensions": []object{{"name": "flux"}}}, want: []string{"unknown .*extensions"}},
		"a patch in YAML":      {manifest: edits{noPatches: []string{"spec:\n  enableRBAC: false"}}, want: []string{"unknown .*enableRBAC"}},
		"OIDC is turned on":    {manifest: edits{controlPlane + "oidcIssuerProfile.enabled": true}, want: []string{"irreversible .*oidc"}},
		"overlay with kubenet": {manifest: edits{controlPlane + "networkPluginMode": "overlay"}, want: []string{"rejected .*kubenet", "reimage"}},
		"OIDC is left out": {
			live: edits{"properties.oidcIssuerProfile.enabled": true}, manifest: edits{controlPlane + "oidcIssuerProfile": nil},
			want: []string{"rejected .*oidcIssuerProfile.enabled"},
		},
		"one autoscaler key defaults the rest": {
			live:     edits{"properties.autoScalerProfile": autoscaler("30s")},
			manifest: edits{controlPlane + "autoscalerProfile": object{"expander": "random"}},
			want:     []string{`mutate .*scan-interval would go from "30s" to "10s"`},
		},
		"a channel upgrades a lagging pool": {
			live:     edits{"properties.autoUpgradeProfile.upgradeChannel": "patch", work + "currentOrchestratorVersion": "1.32.2"},
			manifest: edits{controlPlane + "autoUpgradeProfile.upgradeChannel": "patch"},
			want:     []string{"irreversible Pool/work orchestratorVersion"},
		},
	})
}

func autoscaler(scanInterval string) object {
	return object{
		"balance-similar-node-groups": "false", "expander": "random", "max-empty-bulk-delete": "10",
		"max-graceful-termination-sec": "600", "max-node-provision-time": "15m", "max-total-unready-percentage": "45",
		"new-pod-scale-up-delay": "0s", "ok-total-unready-count": "3", "scale-down-delay-after-add": "10m",
		"scale-down-delay-after-delete": "10s", "scale-down-delay-after-failure": "3m", "scale-down-unneeded-time": "10m",
		"scale-down-unready-time": "20m", "scale-down-utilization-threshold": "0.5", "scan-interval": scanInterval,
		"skip-nodes-with-local-storage": "false", "skip-nodes-with-system-pods": "true",
	}
}

func TestASOPredictions(t *testing.T) {
	runScenarios(t, capz.ASO, map[string]scenario{
		"a group without a policy": {manifest: edits{"1" + policy: nil}, warning: capz.CodeGroupDeletion},
		"a group with Skip":        {manifest: edits{"1" + policy: "Skip"}, warning: capz.CodeGroupDeletion},
		"detach-on-delete":         {manifest: edits{"2" + policy: "detach-on-delete"}, warning: capz.CodePolicyBlocksPause},
		"a managed group elsewhere": {
			manifest: edits{"1" + policy: nil, infra + embedded + "spec.location": "eastus"}, want: []string{"unknown ResourceGroup/shop-rg location"},
		},
		"omitted lists are erased": {
			manifest: edits{asoCluster + "tags": nil, asoPool + "nodeLabels": nil, asoPool + "nodeTaints": nil},
			want:     []string{"mutate .*tags.department", "mutate .*nodeLabels.team", "mutate .*nodeTaints"},
		},
		"other fields are not sent":  {manifest: edits{asoPool + "osSKU": nil}, warning: capz.CodeNotSent},
		"a mismatch while observing": {manifest: edits{"2" + policy: "skip", asoCluster + "sku.tier": "Free"}, warning: capz.CodeDormantChange},
		"an alias and a version": {
			manifest: edits{controlPlane + "version": "v1.32.6"}, want: []string{`error .*incompatible value: kubernetesVersion is "1.32"`},
		},
		"a downgrade":       {manifest: edits{asoCluster + "kubernetesVersion": "1.31"}, want: []string{"rejected .*kubernetesVersion"}},
		"an embedded count": {manifest: edits{"4.spec." + embedded + "spec.count": 2}, want: []string{"error Pool/system .*count"}},
		"embedded profiles": {manifest: edits{asoCluster + "agentPoolProfiles": []object{}}, want: []string{"error .*agentPoolProfiles"}},
		"another manager": {
			manifest: edits{"5|metadata|annotations|cluster.x-k8s.io/replicas-managed-by": "true"}, want: []string{"error Pool/work"},
		},
		"scaling an autoscaled pool": {
			manifest: edits{"5.metadata.annotations": nil, "5.spec.replicas": 4}, want: []string{"rejected Pool/work count"},
		},
		"stale replicas of an autoscaled pool": {manifest: edits{"5.spec.replicas": 4}, warning: capz.CodeStaleReplicas},
		"an autoscaled pool's embedded count": {
			manifest: edits{"5.spec.replicas": 4, asoPool + "count": 4}, want: []string{"rejected Pool/work count"},
		},
		"no location": {manifest: edits{asoCluster + "location": nil}, want: []string{"rejected .*requires spec.location"}},
		"no user credentials": {
			live: edits{"properties.disableLocalAccounts": true}, manifest: edits{asoCluster + "operatorSpec": nil},
			want: []string{"error .*kubeconfig"},
		},
		"ARM's spelling of an enum": {
			manifest: edits{asoCluster + "networkProfile.loadBalancerSku": "Standard"}, want: []string{"rejected .*loadBalancerSku"},
		},
		"a new pool":   {manifest: edits{asoPool + "azureName": "other"}, want: []string{"create Pool/other"}, warning: capz.CodeNewPool},
		"no azureName": {manifest: edits{infra + embedded + "spec.azureName": nil}, want: []string{"create ManagedCluster/shop"}},
		"a lost owner": {manifest: edits{asoPool + "owner.name": "other"}, want: []string{"error Pool/work"}},
		"a new subnet": {
			manifest: edits{asoPool + "vnetSubnetReference.armId": networkID + "/subnets/b"},
			want:     []string{"rejected .*vnetSubnetID"},
		},
		"an object ref": {manifest: edits{asoPool + "vnetSubnetReference": object{"name": "b"}}, want: []string{"unknown .*vnetSubnetReference"}},
		"a preview field": {
			manifest: edits{workPool + embedded + "apiVersion": "containerservice.azure.com/v20251002preview", asoPool + "shiny": true},
			want:     []string{"unknown Pool/work shiny"},
		},
	})
}

func TestMisspeltManifestsAreErrors(t *testing.T) {
	for api, mistakes := range map[capz.API][]edits{
		capz.ASO: {
			{asoCluster + "enableRbac": true}, {controlPlane + "versions": "v1"}, {"5.spec.replica": 3}, {"0.metadata.name": nil},
			{controlPlane + "resources": nil}, {"0.spec.controlPlaneRef.name": "other"}, {"0.spec.controlPlaneRef": nil},
		},
		capz.Legacy: {
			{controlPlane + "sshPublickey": "x"}, {controlPlane + "sku.teir": "Free"}, {workPool + "kubeletConfig.podMaxPid": 1},
			{controlPlane + "asoManagedClusterPatches": []string{`{"enableRBAC": false}`}},
			{controlPlane + "asoManagedClusterPatches": []string{`{"spec": {"enableRbac": false}}`}},
		},
	} {
		for _, mistake := range mistakes {
			if _, err := predictEdited(t, shop(t), api, mistake); !errors.Is(err, daytwo.ErrInvalidInput) {
				t.Errorf("%s with %v: got %v", api, mistake, err)
			}
		}
	}
}

func TestAPoolWithoutItsMachinePoolDoesNotPass(t *testing.T) {
	for _, api := range apis {
		plan := planImport(t, shop(t), api)
		objects := slices.Delete(objectsOf(t, managed(t, plan)), 5, 6)
		prediction, err := capz.Predict(tagged(t, shop(t), plan), []daytwo.File{jsonFile(t, objects)}, capz.PredictOptions{})
		testkit.NoError(t, err)
		requireChanges(t, prediction, "unknown Azure.*MachinePool/default/shop-work No MachinePool")
	}
}

func TestObjectsAdoptedByAnnotationAreJudged(t *testing.T) {
	s := shop(t)
	objects := objectsOf(t, managed(t, planImport(t, s, capz.ASO)))
	profile := valueAt(objects, workPool+embedded+"spec").(object)
	edits{"name": "work", "azureName": nil, "owner": nil, "operatorSpec": nil, "maxCount": 12}.apply(t, profile)
	edits{asoCluster + "agentPoolProfiles": []object{profile}}.apply(t, objects)
	standalone := []any{valueAt(objects, infra+"resources.0"), valueAt(objects, controlPlane+"resources.0")}
	prediction, err := capz.Predict(s, []daytwo.File{jsonFile(t, standalone)}, capz.PredictOptions{})
	testkit.NoError(t, err)
	requireChanges(t, prediction, "mutate Pool/work maxCount would go from 10 to 12")
}

func TestTheOwnedTagHandsOverGroupAndNetwork(t *testing.T) {
	s := shop(t)
	s.Groups[0].Tags, s.Networks[0].Tags = map[string]string{ownedTag: "owned"}, map[string]string{ownedTag: "owned"}
	plan := planImport(t, s, capz.Legacy)
	testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Blocker), codes{capiimport.CodePredictedUnknown, capiimport.CodePredictedUnknown})
	if !regexp.MustCompile("would destroy the resource group shop-rg .*; the virtual network shop-net; the AKS cluster").MatchString(plan.String()) {
		t.Fatal(plan)
	}
	testkit.NoError(t, planImport(t, s, capz.ASO).Err())
	s.Groups[0].Tags[ownedTag], s.Networks[0].Tags[ownedTag] = "Owned", "shared"
	testkit.NoError(t, planImport(t, s, capz.Legacy).Err())
}

func TestSettingsShowOnlyRealChanges(t *testing.T) {
	changed := func(e edits) (paths []string) {
		var readings []map[string]string
		for _, s := range []capz.Snapshot{shop(t), shop(t, e)} {
			prediction, err := capz.Predict(s, []daytwo.File{managed(t, planImport(t, shop(t), capz.ASO))}, capz.PredictOptions{})
			testkit.NoError(t, err)
			readings = append(readings, prediction.Settings)
		}
		for _, f := range judge.Drift(readings[0], readings[1], nil).Findings {
			paths = append(paths, f.Object)
		}
		return paths
	}
	testkit.Equal(t, changed(edits{
		work + "count": 7, work + "eTag": "2", work + "scaleDownMode": "Delete", work + "vmSize": "standard_d4ds_v5",
		"properties.kubernetesVersion": "1.32.6", "properties.oidcIssuerProfile.enabled": false,
	}), nil)
	testkit.Equal(t, changed(edits{
		system + "count": 7, work + "nodeTaints": nil, "tags.empty": "", "properties.newProfile.on": true,
		"properties.linuxProfile.ssh.publicKeys.0.keyData": sshKey + "ops@example.com",
	}), []string{
		"Setting/linuxProfile.ssh.publicKeys", "Setting/newProfile.on", "Setting/pools.system.count",
		"Setting/pools.work.nodeTaints", "Setting/tags.empty",
	})
}

func FuzzPredict(f *testing.F) {
	s := shop(f)
	for _, api := range apis {
		f.Add(managed(f, planImport(f, s, api)).Data)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		_, err := capz.Predict(s, []daytwo.File{{Name: "input", Data: data}}, capz.PredictOptions{})
		if err != nil && !errors.Is(err, daytwo.ErrInvalidInput) {
			t.Fatal(err)
		}
	})
}
