package ranchertest

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

// AddUser returns the token of a standard user, who may create clusters, machine
// configs and credentials, and gets rights on each a moment later.
func (s *Server) AddUser(name string) string {
	defer s.lock()()
	token := s.name("token-") + ":not-a-secret"
	s.users[token] = name
	return token
}

// SetLag makes each step of a controller wait for so many further requests. With
// 0, the default, all is done before the next request.
func (s *Server) SetLag(requests int) {
	defer s.lock()()
	s.lag = requests
}

// SetStuck makes a cluster's next change hang, with the message in its conditions. An empty
// message lets it go on.
func (s *Server) SetStuck(cluster types.NamespacedName, message string) {
	defer s.lock()()
	r := ref{clusters, cmp.Or(cluster.Namespace, rancherapi.DefaultNamespace), cluster.Name}
	if s.stuck[r] = message; message == "" {
		s.changed(r)
	}
}

// Settle lets the controllers finish, whatever the lag.
func (s *Server) Settle() {
	defer s.lock()()
	s.runJobs(true)
}

type job struct {
	due int
	run func()
}

func (s *Server) later(run func()) { s.jobs = append(s.jobs, job{s.requests + s.lag, run}) }

func (s *Server) runJobs(all bool) {
	for len(s.jobs) > 0 && (all || s.jobs[0].due <= s.requests) {
		next := s.jobs[0]
		s.jobs = s.jobs[1:]
		next.run()
	}
}

// Objects returns copies of what is stored, in order, secrets included. The kind
// is like Cluster, Amazonec2Config, Machine, RKEControlPlane, ETCDSnapshot,
// CloudCredential or Token. A Node, named as its Machine, has under "config" the
// labels, taints, roles and S3 settings with which it last started.
func (s *Server) Objects(kind string) []map[string]any {
	defer s.lock()()
	var found []tree.Map
	for _, r := range s.refs(plural(kind), "") {
		found = append(found, copyOf(s.objects[r]))
	}
	return found
}

// Put stores a Kubernetes object as it is, past the webhook, as another writer or
// a newer server might. The controllers react to it.
func (s *Server) Put(object map[string]any) {
	defer s.lock()()
	object = copyOf(object)
	r := ref{plural(tree.Get[string](object, "kind")), tree.Get[string](object, "metadata", "namespace"),
		tree.Get[string](object, "metadata", "name")}
	s.store(r, object)
	s.changed(r)
}

// RegisterNode joins a node with the name and roles to a custom cluster, as running
// its registration command would.
func (s *Server) RegisterNode(cluster types.NamespacedName, node rancherapi.NodeOptions) error {
	defer s.lock()()
	r := ref{clusters, cmp.Or(cluster.Namespace, rancherapi.DefaultNamespace), cluster.Name}
	if s.objects[r] == nil {
		return fmt.Errorf("there is no cluster %s", cluster)
	}
	pool := rancherapi.MachinePool{EtcdRole: node.Etcd, ControlPlaneRole: node.ControlPlane, WorkerRole: node.Worker || node.Windows}
	s.addMachine(r, cmp.Or(node.Name, s.name("custom-")), pool, "")
	s.changed(r)
	return nil
}

// Fault spoils requests.
type Fault struct {
	// Method, if set, must be the request's, and Path a part of its path and query.
	Method, Path string
	// Times is how many requests it spoils. The default is 1.
	Times int
	// Lands carries the request out before spoiling its reply.
	Lands bool
	// Status, Header and Body are the reply. Status 0 drops the connection. Without
	// Rancher's header X-Api-Cattle-Auth or one of its bodies, it is a proxy's reply.
	Status int
	Header http.Header
	Body   string
}

// Inject adds a fault. Of several that match a request, the earliest is used.
func (s *Server) Inject(f Fault) {
	defer s.lock()()
	f.Times = cmp.Or(f.Times, 1)
	s.faults = append(s.faults, &f)
}

func (s *Server) inject(w http.ResponseWriter, r *http.Request) bool {
	i := slices.IndexFunc(s.faults, func(f *Fault) bool {
		return f.Times > 0 && cmp.Or(f.Method, r.Method) == r.Method && strings.Contains(r.URL.RequestURI(), f.Path)
	})
	if i < 0 {
		return false
	}
	f := s.faults[i]
	if f.Times--; f.Lands {
		s.routes.ServeHTTP(httptest.NewRecorder(), r)
	}
	if f.Status == 0 {
		panic(http.ErrAbortHandler) // net/http's way to hang up
	}
	write(w, kubernetes, reply{status: f.Status, header: f.Header, body: f.Body})
	return true
}
