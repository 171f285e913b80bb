package main

import (
	"context"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/azuretest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/testkit/script"
)

const capzVersion = "infrastructure.cluster.x-k8s.io/v1beta1"

func TestAKSAdoptionAndMigration(t *testing.T) {
	t.Parallel()
	var crds []*apiextensionsv1.CustomResourceDefinition
	for apiVersion, kinds := range map[string][]string{
		"cluster.x-k8s.io/v1beta2":                 {"Cluster", "MachinePool"},
		capzVersion:                                {"AzureASOManagedCluster", "AzureASOManagedControlPlane", "AzureASOManagedMachinePool"},
		"containerservice.azure.com/v1api20250801": {"ManagedCluster", "ManagedClustersAgentPool"},
	} {
		for _, kind := range kinds {
			crds = append(crds, kubetest.LooseCRD(apiVersion, kind))
		}
	}
	kube := kubetest.Start(t, kubetest.Options{CRDs: crds})
	for _, node := range append(azuretest.Nodes("system", 3), azuretest.Nodes("work", 5)...) {
		testkit.NoError(t, kube.Client.Create(t.Context(), node))
	}
	go wait.UntilWithContext(t.Context(), func(ctx context.Context) { actAsCAPZ(ctx, kube.Client) }, 100*time.Millisecond)
	azure := azuretest.Start(t, aksFixtures+"shop.json", aksFixtures+"network.json")
	script.Run(t, "testdata/aks/adopt", "FAKE_ARM="+azure.URL, "ID="+azure.ClusterID, "KUBECONFIG="+kube.Kubeconfig)
}

// actAsCAPZ applies the embedded objects of unpaused Clusters and calls everything
// ready. What fails is done on the next round.
func actAsCAPZ(ctx context.Context, c client.Client) {
	all := func(apiVersion, kind string) []unstructured.Unstructured {
		list := unstructured.UnstructuredList{Object: map[string]any{"apiVersion": apiVersion, "kind": kind + "List"}}
		_ = c.List(ctx, &list)
		return list.Items
	}
	clusters := all("cluster.x-k8s.io/v1beta2", "Cluster")
	if len(clusters) == 0 || clusters[0].Object["spec"].(map[string]any)["paused"] == true {
		return
	}
	for _, outer := range append(all(capzVersion, "AzureASOManagedControlPlane"), all(capzVersion, "AzureASOManagedMachinePool")...) {
		resources, _, _ := unstructured.NestedSlice(outer.Object, "spec", "resources")
		inner := &unstructured.Unstructured{Object: resources[0].(map[string]any)}
		inner.SetNamespace(outer.GetNamespace())
		_ = c.Apply(ctx, client.ApplyConfigurationFromUnstructured(inner), client.FieldOwner("capz-manager"), client.ForceOwnership)
		inner.Object["status"] = map[string]any{"conditions": []any{
			map[string]any{"type": "Ready", "status": "True", "observedGeneration": inner.GetGeneration()},
		}}
		_ = c.Status().Update(ctx, inner)
		outer.Object["status"] = map[string]any{"ready": true}
		_ = c.Status().Update(ctx, &outer)
	}
}
