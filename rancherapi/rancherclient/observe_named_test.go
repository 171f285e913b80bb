package rancherclient_test

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func withFiles(d rancherapi.Declaration, secret string) rancherapi.Declaration {
	for i, c := range d.Clusters {
		d.Clusters[i].Spec.PodSecurityAdmissionTemplate = "rancher-restricted"
		c.Spec.RKEConfig.MachineSelectorFiles = []rancherapi.SelectorFiles{{FileSources: []rancherapi.FileSource{
			{Secret: rancherapi.FileObject{Name: secret}}, {ConfigMap: rancherapi.FileObject{Name: "motd"}}}}}
	}
	return d
}

func namedObjects() []client.Object {
	meta := func(name string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: "fleet-default", Name: name, Annotations: map[string]string{"rke.cattle.io/object-authorized-for-clusters": "edge"}}
	}
	secret := metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}
	return []client.Object{
		&corev1.Secret{TypeMeta: secret, ObjectMeta: meta("audit"), Type: corev1.SecretTypeBasicAuth, Data: map[string][]byte{"password": []byte("hunter2")}},
		&corev1.Secret{TypeMeta: secret, ObjectMeta: meta("a-machine-plan"), Type: "rke.cattle.io/machine-plan"},
		&corev1.ConfigMap{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "ConfigMap"}, ObjectMeta: meta("motd")},
	}
}

// The fake and a real API server give the same, and neither is asked for a Secret's data.
func TestNamedObjectsAreListedWithoutTheirData(t *testing.T) {
	t.Parallel()
	observe := func(t *testing.T, r *rig, core http.Handler) {
		var sent bytes.Buffer
		reader := connect(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			if !strings.Contains(request.URL.Path, "/local/api/v1/") {
				r.fake.ServeHTTP(w, request)
				return
			}
			reply := httptest.NewRecorder()
			core.ServeHTTP(reply, request)
			_, _ = io.Copy(w, io.TeeReader(reply.Body, &sent))
		}), r.token, r.recorder.Wrap)
		s, err := reader.Observe(r.ctx, withFiles(sample(t, "custom-rke2"), "audit"))
		testkit.NoError(t, err)
		authorized := rancherapi.Authorized{Files: "edge"}
		testkit.Equal(t, slices.Concat(s.Secrets, s.ConfigMaps, s.PodSecurityTemplates), []rancherapi.NamedObject{
			{Kind: "Secret", Namespace: "fleet-default", Name: "audit", Type: corev1.SecretTypeBasicAuth, Authorized: authorized},
			{Kind: "ConfigMap", Namespace: "fleet-default", Name: "motd", Authorized: authorized},
			{Kind: "PodSecurityAdmissionConfigurationTemplate", Name: "rancher-restricted"}})
		if text := sent.String(); strings.Contains(text, "aHVudGVyMg") || strings.Contains(text, "a-machine-plan") {
			t.Errorf("the server sent more than the check needs: %s", text)
		}
	}
	t.Run("fake", func(t *testing.T) {
		r := newRig(t, ranchertest.Recorded)
		for _, object := range namedObjects() {
			r.fake.Put(tree.From(object))
		}
		observe(t, r, r.fake)
		testkit.NoError(t, r.plan(withFiles(sample(t, "custom-rke2"), "audit")).Err())
		blockers := func(r *rig, secret string) []daytwo.Code {
			return slices.Compact(testkit.Codes(r.plan(withFiles(sample(t, "custom-rke2"), secret)).Plan, daytwo.Blocker))
		}
		testkit.Equal(t, blockers(r, "typo"), []daytwo.Code{rancherapi.CodeObjectMissing})
		testkit.Equal(t, blockers(r.standardUser(), "audit"), []daytwo.Code{rancherapi.CodeInputUnknown})
	})
	t.Run("kube-apiserver", func(t *testing.T) {
		server := kubetest.Start(t, kubetest.Options{})
		for _, object := range append([]client.Object{&corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "fleet-default"}}}, namedObjects()...) {
			testkit.NoError(t, server.Client.Create(t.Context(), object))
		}
		target, err := url.Parse(server.Config.Host)
		testkit.NoError(t, err)
		forward := httputil.NewSingleHostReverseProxy(target)
		forward.Transport, err = rest.TransportFor(server.Config)
		testkit.NoError(t, err)
		observe(t, newRig(t, ranchertest.Recorded), http.StripPrefix("/k8s/clusters/local", http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
			request.Header.Del("Authorization")
			forward.ServeHTTP(w, request)
		})))
	})
}

func TestNamedObjectsTakeOneListOfEachKind(t *testing.T) {
	t.Parallel()
	requests := func(d rancherapi.Declaration) int {
		r := newRig(t, ranchertest.Recorded)
		_, err := r.Observe(r.ctx, d)
		testkit.NoError(t, err)
		return len(r.recorder.Requests())
	}
	testkit.Equal(t, requests(withFiles(fleet(t, 200), "audit")), requests(fleet(t, 1))+3)
}

func TestAClusterThatAppearsBetweenTwoListsIsNotTakenForDeleted(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	s, err := r.beforeCredentials(http.MethodGet, func() { withShop(r) }).Observe(r.ctx, d)
	testkit.NoError(t, err)
	testkit.Equal(t, len(s.Clusters), 1)
}
