package main

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/script"
)

func TestEKS(t *testing.T) {
	t.Parallel()
	state := sample.Cluster("prod")
	state.Cluster.Tags["Name"] = "eksctl-prod-cluster/ControlPlane"
	script.Run(t, "testdata/eks/fake", append(awstest.Fake(t, state).Env(), "AWS_REGION="+sample.Region)...)
}

func TestEKSLeavesAnotherClustersContextAlone(t *testing.T) {
	t.Parallel()
	other := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { t.Errorf("it was asked for %s", r.URL) }))
	t.Cleanup(other.Close)
	state := sample.Cluster("prod")
	state.Addons = nil
	kubeconfig := filepath.Join(t.TempDir(), "config")
	testkit.NoError(t, os.WriteFile(kubeconfig, fmt.Appendf(nil, `current-context: hub
contexts: [{name: hub, context: {cluster: hub}}]
clusters: [{name: hub, cluster: {server: %q}}]`, other.URL), 0o600))
	script.Run(t, "testdata/eks/elsewhere", append(awstest.Fake(t, state).Env(), "KUBECONFIG="+kubeconfig)...)
}

func TestEKSOnPlainMoto(t *testing.T) {
	t.Parallel()
	moto := awstest.StartMoto(t)
	moto.Seed(t, sample.Cluster("prod"))
	script.Run(t, "testdata/eks/plain", moto.Env()...)
}
