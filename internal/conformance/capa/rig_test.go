// Package capa_test holds our manifests, predictions, adoption and release against the
// controllers of CAPA v2.13.0 and Cluster API, run on moto and a real API server.
package capa_test

import (
	"bytes"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/capiimport/awscloud"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// rig is shared by all cases. Its API server is both the management cluster and,
// behind a recording proxy, the EKS cluster.
type rig struct {
	moto       awstest.Moto
	kube       *kubetest.Server
	reconciler string
	cases      int
}

func goTool(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), "go", args...)
	command.Dir, command.Stderr = dir, &stderr
	out, err := command.Output()
	if err != nil {
		t.Fatalf("go %v: %v\n%s", args, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// The folders of upstream's CRDs and webhook configurations.
func coreConfig(t *testing.T) string {
	return goTool(t, ".", "list", "-m", "-f", "{{.Dir}}/core/config", "sigs.k8s.io/cluster-api")
}

func capaConfig(t *testing.T) string {
	return goTool(t, "reconciler", "list", "-m", "-f", "{{.Dir}}/config", "sigs.k8s.io/cluster-api-provider-aws/v2")
}

func newRig(t *testing.T) *rig {
	// A program that is kept need not be linked again.
	reconciler, err := filepath.Abs("../../../.tools/capa-reconciler")
	testkit.NoError(t, err)
	goTool(t, "reconciler", "build", "-ldflags=-s -w", "-o", reconciler, ".")
	var paths []string
	for dir, kinds := range map[string][]string{
		coreConfig(t): {"clusters", "machinepools", "machinedeployments", "machinesets", "machines"},
		capaConfig(t): {
			"awsmanagedcontrolplanes", "awsmanagedclusters", "awsmanagedmachinepools", "awsclustercontrolleridentities",
			"awsmachines", "awsmachinepools", "awsmachinetemplates", "nodeadmconfigs", "nodeadmconfigtemplates",
		},
	} {
		for _, kind := range kinds {
			found, err := filepath.Glob(filepath.Join(dir, "crd/bases/*_"+kind+".yaml"))
			testkit.NoError(t, err)
			paths = append(paths, found[0])
		}
	}
	return &rig{moto: awstest.StartMoto(t), kube: kubetest.Start(t, kubetest.Options{CRDPaths: paths}), reconciler: reconciler}
}

// world is one EKS cluster.
type world struct {
	*rig
	ids       *strings.Replacer
	aws       *awstest.Server
	cloud     awscloud.Cloud
	inCluster *faults.Recorder
	// env is added to that of the reconciler.
	env []string
}

func (r *rig) namespace(t *testing.T) string {
	r.cases++
	name := fmt.Sprint("case-", r.cases)
	testkit.NoError(t, r.kube.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: name}}))
	return name
}

func (r *rig) world(t *testing.T, state capa.Snapshot) *world {
	w := &world{rig: r, inCluster: &faults.Recorder{}}
	state, w.ids = r.moto.Seed(t, state)
	w.aws = r.moto.Front(t, state)
	w.cloud = awscloud.Cloud{Config: w.aws.Config(nil), Client: r.kube.Client}
	r.setWorkload(t, *state.Workload)

	target, err := url.Parse(r.kube.Config.Host)
	testkit.NoError(t, err)
	transport, err := rest.TransportFor(r.kube.Config)
	testkit.NoError(t, err)
	proxy := httptest.NewTLSServer(&httputil.ReverseProxy{
		Rewrite:   func(p *httputil.ProxyRequest) { p.SetURL(target); p.Out.Header.Del("Authorization") },
		Transport: w.inCluster.Wrap(transport),
	})
	t.Cleanup(proxy.Close)
	w.aws.KubeURL = proxy.URL
	w.aws.KubeCA = string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: proxy.Certificate().Raw}))
	return w
}

func (r *rig) setWorkload(t *testing.T, workload capa.Workload) {
	meta := func(name string) metav1.ObjectMeta { return metav1.ObjectMeta{Namespace: "kube-system", Name: name} }
	daemonSet := func(name string) client.Object {
		labels := map[string]string{"k8s-app": name}
		return &appsv1.DaemonSet{ObjectMeta: meta(name), Spec: appsv1.DaemonSetSpec{
			Selector: &metav1.LabelSelector{MatchLabels: labels},
			Template: corev1.PodTemplateSpec{
				ObjectMeta: metav1.ObjectMeta{Labels: labels},
				Spec:       corev1.PodSpec{Containers: []corev1.Container{{Name: name, Image: name}}},
			},
		}}
	}
	auth := &corev1.ConfigMap{ObjectMeta: meta("aws-auth"), Data: map[string]string{"mapRoles": testkit.JSON(t, workload.Auth.Roles)}}
	for object, wanted := range map[client.Object]bool{
		daemonSet("aws-node"): workload.AWSNode != nil, daemonSet("kube-proxy"): workload.KubeProxy, auth: len(workload.Auth.Roles) > 0,
	} {
		testkit.NoError(t, client.IgnoreNotFound(r.kube.Client.Delete(t.Context(), object)))
		if wanted {
			testkit.NoError(t, r.kube.Client.Create(t.Context(), object))
		}
	}
}

func (w *world) observe(t *testing.T, name string) capa.Snapshot {
	t.Helper()
	snapshot, err := w.cloud.Observe(t.Context(), name)
	testkit.NoError(t, err)
	testkit.Equal(t, snapshot.Errors, nil)
	return snapshot
}

// outcome is what CAPA did.
type outcome struct {
	Errors map[string]string
	True   []string
	calls  []awstest.Call
}

func (w *world) reconcile(t *testing.T, manifests string, controller capa.Controller, flags ...string) (o outcome) {
	t.Helper()
	var stderr bytes.Buffer
	command := exec.CommandContext(t.Context(), w.reconciler, append(flags, "-kubeconfig", w.kube.Kubeconfig,
		fmt.Sprint("-enable-iam=", controller.EnableIAM), fmt.Sprint("-no-network-tags=", controller.NoNetworkTags))...)
	command.Env, command.Stdin, command.Stderr = slices.Concat(w.aws.Env(), w.env, []string{"HOME=" + t.TempDir()}), strings.NewReader(manifests), &stderr
	w.aws.Calls()
	out, err := command.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, &stderr)
	}
	testkit.NoError(t, json.Unmarshal(out, &o))
	o.calls = w.aws.Calls()
	return o
}
