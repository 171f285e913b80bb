// Package kubetest runs a real kube-apiserver and etcd on loopback for a test.
package kubetest

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/go-logr/logr"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/daytwo/daytwo/internal/testkit"
)

// Options says what a server needs beyond the defaults.
type Options struct {
	// CRDPaths are files or directories of CRDs.
	CRDPaths []string
	CRDs     []*apiextensionsv1.CustomResourceDefinition
	// Flags are set on kube-apiserver, without the leading dashes.
	Flags map[string]string
	// Controllers starts kube-controller-manager with just these, if any.
	Controllers []string
}

// User is a way in to a server.
type User struct {
	Config *rest.Config
	// Client is uncached and knows the built-in kinds.
	Client client.WithWatch
	// Kubeconfig is the path of a file.
	Kubeconfig string
}

// Server is a running API server, and its administrator.
type Server struct {
	User
	env *envtest.Environment
}

// Start starts a server that stops with the test. That takes seconds, so share
// one among subtests. Without KUBEBUILDER_ASSETS the test is skipped.
func Start(t testing.TB, options Options) *Server {
	t.Helper()
	testkit.Env(t, "KUBEBUILDER_ASSETS")
	log.SetLogger(logr.Discard())
	s := &Server{env: &envtest.Environment{
		UseExistingCluster:       new(false), // whatever the environment says
		CRDDirectoryPaths:        options.CRDPaths,
		CRDs:                     options.CRDs,
		ErrorIfCRDPathMissing:    true,
		CRDInstallOptions:        envtest.CRDInstallOptions{MaxTime: 2 * time.Minute},
		ControlPlaneStartTimeout: 3 * time.Minute,
		ControlPlaneStopTimeout:  time.Minute,
	}}
	flags := s.env.ControlPlane.GetAPIServer().Configure()
	flags.Set("advertise-address", "127.0.0.1").Set("endpoint-reconciler-type", "none")
	for name, value := range options.Flags {
		flags.Set(name, value)
	}
	t.Cleanup(func() { testkit.NoError(t, s.env.Stop()) })
	_, err := s.env.Start()
	testkit.NoError(t, err)
	s.User = s.AddUser(t, "admin", "system:masters")
	if len(options.Controllers) > 0 {
		s.RunControllers(t, options.Controllers...)
	}
	return s
}

// RunControllers runs kube-controller-manager with just these, until the test ends.
func (s *Server) RunControllers(t testing.TB, controllers ...string) {
	t.Helper()
	manager := exec.CommandContext(t.Context(), Binary(t, "kube-controller-manager"), "--kubeconfig", s.Kubeconfig,
		"--controllers", strings.Join(controllers, ","), "--leader-elect=false", "--secure-port=0",
		"--kube-api-qps=500", "--kube-api-burst=500", "--flex-volume-plugin-dir", t.TempDir())
	testkit.NoError(t, manager.Start())
	t.Cleanup(func() { _ = manager.Wait() }) // killed by the context
}

// RunScheduler runs kube-scheduler until the test ends.
func (s *Server) RunScheduler(t testing.TB) {
	t.Helper()
	scheduler := exec.CommandContext(t.Context(), Binary(t, "kube-scheduler"), "--kubeconfig", s.Kubeconfig, "--leader-elect=false", "--secure-port=0")
	testkit.NoError(t, scheduler.Start())
	t.Cleanup(func() { _ = scheduler.Wait() }) // killed by the context
}

// Binary returns the path of kubectl or another program in KUBEBUILDER_ASSETS.
// The test is skipped without it, as setup-envtest brings only three.
func Binary(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(testkit.Env(t, "KUBEBUILDER_ASSETS"), name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("no %s in KUBEBUILDER_ASSETS", name)
	}
	return path
}

// AddUser returns a user who has no rights until RBAC objects grant some. A
// service account is the user "system:serviceaccount:NAMESPACE:NAME".
func (s *Server) AddUser(t testing.TB, name string, groups ...string) User {
	t.Helper()
	added, err := s.env.AddUser(envtest.User{Name: name, Groups: groups}, &rest.Config{QPS: -1})
	testkit.NoError(t, err)
	user := User{Config: added.Config(), Kubeconfig: filepath.Join(t.TempDir(), "kubeconfig")}
	user.Config.WarningHandler = rest.NoWarnings{}
	kubeconfig, err := added.KubeConfig()
	testkit.NoError(t, err)
	testkit.NoError(t, os.WriteFile(user.Kubeconfig, kubeconfig, 0o600))
	user.Client = user.Through(t, nil)
	return user
}

// Through returns a client of the user's whose requests pass through wrap.
func (u User) Through(t testkit.T, wrap func(http.RoundTripper) http.RoundTripper) client.WithWatch {
	t.Helper()
	config := rest.CopyConfig(u.Config)
	config.Wrap(wrap)
	c, err := client.NewWithWatch(config, client.Options{})
	testkit.NoError(t, err)
	return c
}
