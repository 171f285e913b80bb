package main

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"sync/atomic"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// wire counts the requests that pass through it, and delays each.
type wire struct {
	delay         time.Duration
	reads, writes atomic.Int64
}

func (w *wire) to(t testing.TB, user kubetest.User) http.Handler {
	address, err := url.Parse(user.Config.Host)
	testkit.NoError(t, err)
	proxy := httputil.NewSingleHostReverseProxy(address)
	proxy.Transport, err = rest.TransportFor(user.Config)
	testkit.NoError(t, err)
	return http.HandlerFunc(func(reply http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodGet {
			w.reads.Add(1)
		} else {
			w.writes.Add(1)
		}
		time.Sleep(w.delay)
		request.Header.Del("Authorization")
		proxy.ServeHTTP(reply, request)
	})
}

func serve(t testing.TB, handler http.Handler) string {
	server := httptest.NewUnstartedServer(handler)
	server.EnableHTTP2 = true
	server.StartTLS()
	t.Cleanup(server.Close)
	return server.URL
}

// silent is a server that completes the TLS handshake, and never answers.
func silent(t testing.TB) string {
	return serve(t, http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() }))
}

// down is a load balancer with no API server behind it.
func down(t testing.TB) string {
	return serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
}

func kubeconfig(t testing.TB, server string, user clientcmdapi.AuthInfo) []byte {
	data, err := clientcmd.Write(clientcmdapi.Config{
		Clusters:  map[string]*clientcmdapi.Cluster{"c": {Server: server, InsecureSkipTLSVerify: true}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"u": &user},
		Contexts:  map[string]*clientcmdapi.Context{"main": {Cluster: "c", AuthInfo: "u"}}, CurrentContext: "main",
	})
	testkit.NoError(t, err)
	return data
}

func kubeconfigFile(t testing.TB, server string) string {
	path := filepath.Join(t.TempDir(), "my kubeconfig")
	testkit.NoError(t, os.WriteFile(path, kubeconfig(t, server, clientcmdapi.AuthInfo{Token: "caller"}), 0o600))
	return path
}

func create(t testing.TB, c client.Client, manifests string) {
	kubetest.Create(t, c, kubetest.Objects(t, daytwo.File{Name: "test", Data: []byte(manifests)})...)
}

func storeKubeconfig(t testing.TB, c client.Client, namespace, cluster string, data []byte) {
	testkit.NoError(t, c.Create(t.Context(), &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: cluster + "-kubeconfig"}, Data: map[string][]byte{"value": data},
	}))
}

// addHealthyNodes gives a server the objects of a healthy cluster. No node controller
// removes the taint that the API server gives a new Node, so its plugin must be off.
func addHealthyNodes(t testing.TB, c client.Client) {
	create(t, c, string(testkit.File(t, "testdata/workload.yaml").Data))
}

var noTaints = map[string]string{"disable-admission-plugins": "TaintNodesByCondition,ServiceAccount"}
