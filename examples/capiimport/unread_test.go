package main

import (
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

func aRefusedEditStaysPausedWhileNodeGroupsAreUnread(t *testing.T, server *kubetest.Server) {
	state := sample.Cluster("prod")
	state.Cluster.AuthenticationMode, state.Addons = "API", nil
	aws := awstest.Fake(t, state)
	aws.KubeURL, aws.KubeCA = server.Config.Host, string(server.Config.CAData)
	var denied atomic.Bool
	aws.Refuse = func(call awstest.Call) string {
		if denied.Load() && call.Action == "eks:ListNodegroups" {
			return "AccessDeniedException"
		}
		return ""
	}
	k, file := &killer{t: t, env: append(aws.Env(), "AWS_REGION="+sample.Region)}, filepath.Join(t.TempDir(), "prod.yaml")
	k.run(0, 0, "eks", "--name", "prod", "--namespace", "kube-node-lease", "--kubeconfig", server.Kubeconfig, "--write", file, "--apply")
	saved, err := os.ReadFile(file)
	testkit.NoError(t, err)
	objects := kubetest.Objects(t, daytwo.File{Name: file, Data: []byte(strings.Replace(string(saved), "v1.32.0", "v1.33.0", 1))})
	kubetest.Create(t, server.Client, objects...)

	adopt := []string{
		"adopt", "--name", "prod", "--namespace", "kube-node-lease", "--management-kubeconfig", server.Kubeconfig, "--guard=false",
		"--allow", "AppliedByHand", "--kubeconfig", server.Kubeconfig, "--apply",
	}
	out, _ := k.run(2, 0, adopt...)
	testkit.Contains(t, out, "PredictedReimage")
	denied.Store(true)
	out, _ = k.run(2, 0, adopt...)
	testkit.Contains(t, out, "ListNodegroups: AccessDeniedException")
	testkit.NoError(t, server.Client.Get(t.Context(), client.ObjectKeyFromObject(objects[0]), objects[0]))
	paused, _, _ := unstructured.NestedBool(objects[0].Object, "spec", "paused")
	testkit.Equal(t, paused, true)
}
