package main

import (
	"context"
	"fmt"
	"path/filepath"
	"sync"
	"testing"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/clientcmd"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/testkit/script"
)

func TestUsage(t *testing.T) { script.Run(t, "testdata/usage") }

// One API server is both the adopted cluster and, as the context "hub", the
// management cluster.
func TestWalkthrough(t *testing.T) {
	t.Parallel()
	server := startCAPA(t)
	kubeconfig, err := clientcmd.LoadFromFile(server.Kubeconfig)
	testkit.NoError(t, err)
	kubeconfig.Contexts["hub"] = kubeconfig.Contexts[kubeconfig.CurrentContext]
	testkit.NoError(t, clientcmd.WriteToFile(*kubeconfig, server.Kubeconfig))

	state := sample.Cluster("prod")
	state.Cluster.Tags["Name"] = "eksctl-prod-cluster/ControlPlane"
	aws := awstest.Fake(t, state)
	aws.KubeURL, aws.KubeCA = server.Config.Host, string(server.Config.CAData)

	t.Run("a killed run resumes", func(t *testing.T) { t.Parallel(); killedEKSRunsResume(t, server) })
	t.Run("unread pools stay paused", func(t *testing.T) { aRefusedEditStaysPausedWhileNodeGroupsAreUnread(t, server) })
	kubectl := kubetest.Binary(t, "kubectl")
	script.Run(t, "testdata/walkthrough", append(aws.Env(), "AWS_REGION="+sample.Region, "KUBECONFIG="+server.Kubeconfig, "KUBEBIN="+filepath.Dir(kubectl))...)
}

const infrastructure, controlPlane = "infrastructure.cluster.x-k8s.io/v1beta2", "controlplane.cluster.x-k8s.io/v1beta2"

// startCAPA starts a management cluster in which every EKS object becomes ready.
func startCAPA(t *testing.T) *kubetest.Server {
	server := kubetest.Start(t, kubetest.Options{CRDs: []*apiextensionsv1.CustomResourceDefinition{
		kubetest.LooseCRD("cluster.x-k8s.io/v1beta2", "Cluster"), kubetest.LooseCRD("cluster.x-k8s.io/v1beta2", "MachinePool"),
		kubetest.LooseCRD(infrastructure, "AWSManagedCluster"), kubetest.LooseCRD(infrastructure, "AWSManagedMachinePool"),
		kubetest.LooseCRD(controlPlane, "AWSManagedControlPlane"),
	}})
	var provider sync.WaitGroup
	t.Cleanup(provider.Wait)
	provider.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			setConditions(ctx, server.Client, controlPlane, "AWSManagedControlPlane", "IAMAuthenticatorConfigured")
			setConditions(ctx, server.Client, infrastructure, "AWSManagedMachinePool", "EKSNodegroupReady")
		}, 200*time.Millisecond)
	})
	return server
}

// setConditions reports success as CAPA does. What fails is tried again.
func setConditions(ctx context.Context, c client.Client, apiVersion, kind, condition string) {
	list := &unstructured.UnstructuredList{}
	list.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind+"List"))
	_ = c.List(ctx, list)
	status := fmt.Appendf(nil, `{"status":{"conditions":[{"type":"Ready","status":"True"},{"type":%q,"status":"True"}]}}`, condition)
	for _, item := range list.Items {
		_ = c.Status().Patch(ctx, &item, client.RawPatch(client.Merge.Type(), status))
	}
}
