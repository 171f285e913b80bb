package ranchertest

import (
	"cmp"
	"fmt"
	"net/http"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

// SetDownstream puts a handler, such as a proxy to a real API server, behind a cluster's path
// /k8s/clusters/ID. It gets the requests of users who may see the cluster, once that is
// connected, without the prefix and without Rancher's token.
func (s *Server) SetDownstream(cluster types.NamespacedName, handler http.Handler) error {
	defer s.lock()()
	id := tree.Get[string](s.objects[ref{clusters, cmp.Or(cluster.Namespace, rancherapi.DefaultNamespace), cluster.Name}], "status", "clusterName")
	if id == "" {
		return fmt.Errorf("there is no cluster %s, or it has no ID yet", cluster)
	}
	if s.behind == nil {
		s.behind = map[string]http.Handler{}
	}
	s.behind[id] = handler
	return nil
}

// forward lets other requests in meanwhile, since the handler may serve a watch or call the Server.
func (s *Server) forward(w http.ResponseWriter, r *http.Request, id string) {
	handler := http.StripPrefix("/k8s/clusters/"+id, s.behind[id])
	r = r.Clone(r.Context())
	r.Header.Del("Authorization")
	s.mu.Unlock()
	defer s.mu.Lock()
	handler.ServeHTTP(w, r)
}
