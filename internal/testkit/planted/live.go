package planted

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/internal/testkit"
)

const refusal = Ordinary + " is refused"

// Refusal returns a server's message that quotes a secret.
func (t *Trial) Refusal() string { return refusal + " by " + t.Text() }

// Annotate plants secrets on the live objects of these kinds, each given as "apiVersion Kind".
func (t *Trial) Annotate(c client.Client, namespace string, kinds ...string) {
	t.Helper()
	for _, text := range kinds {
		apiVersion, kind, _ := strings.Cut(text, " ")
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(schema.FromAPIVersionAndKind(apiVersion, kind+"List"))
		if testkit.NoError(t, c.List(t.Context(), list, client.InNamespace(namespace))); len(list.Items) == 0 {
			t.Fatalf("there is no %s to plant a secret on", text)
		}
		for _, item := range list.Items {
			patch := testkit.JSON(t, object{"metadata": object{"annotations": t.Values("example.com/")}})
			testkit.NoError(t, c.Patch(t.Context(), &item, client.RawPatch(client.Merge.Type(), []byte(patch))))
		}
	}
}

// Kubeconfig returns "KUBECONFIG=FILE" for a file with a secret token. It leads to the server through
// a proxy, which quotes secrets as webhooks do: in a warning on each write, and in refusing the writes
// whose path holds one of these texts.
func (t *Trial) Kubeconfig(server *rest.Config, refused ...string) string {
	t.Helper()
	address, err := url.Parse(server.Host)
	testkit.NoError(t, err)
	forward := httputil.NewSingleHostReverseProxy(address)
	forward.Transport, err = rest.TransportFor(server)
	testkit.NoError(t, err)
	forward.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	warning := fmt.Sprintf("299 - %q", strings.ReplaceAll(t.Text(), "\n", " "))
	denial := testkit.JSON(t, metav1.Status{TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Status"},
		Status: metav1.StatusFailure, Code: http.StatusBadRequest, Reason: metav1.StatusReasonBadRequest, Message: t.Refusal()})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodGet {
			w.Header().Add("Warning", warning)
		}
		if r.Method == http.MethodGet || !slices.ContainsFunc(refused, func(part string) bool { return strings.Contains(r.URL.Path, part) }) {
			forward.ServeHTTP(w, r)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(http.StatusBadRequest)
		fmt.Fprint(w, denial)
	}))
	t.Cleanup(proxy.Close)
	file := filepath.Join(t.TempDir(), "kubeconfig")
	testkit.NoError(t, os.WriteFile(file, fmt.Appendf(nil, "{apiVersion: v1, kind: Config, current-context: c, contexts: [{name: c, context: {cluster: c, user: u}}], "+
		"clusters: [{name: c, cluster: {server: %q}}], users: [{name: u, user: {token: %q}}]}", proxy.URL, t.Secret()), 0o600))
	return "KUBECONFIG=" + file
}
