package ranchertest

import (
	"cmp"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/labels"

	"github.com/daytwo/daytwo/internal/tree"
)

var noCRD = reply{status: http.StatusNotFound, body: "404 page not found\n"}

func (s *Server) routeKubernetes() {
	const collection = "/k8s/clusters/local/apis/{group}/{version}/namespaces/{namespace}/{resource}"
	s.handle("GET /k8s/clusters/local/apis/{group}/{version}/{resource}", kubernetes, s.serveKubernetes)
	s.handle(collection, kubernetes, s.serveKubernetes)
	s.handle(collection+"/{name}", kubernetes, s.serveKubernetes)
	s.routes.HandleFunc("/k8s/clusters/{id}/", s.serveDownstream)
}

func (s *Server) serveKubernetes(c call) reply {
	r := ref{c.PathValue("resource"), c.PathValue("namespace"), c.PathValue("name")}
	dryRun := c.URL.Query().Has("dryRun")
	switch {
	case c.Method == http.MethodGet && r.name == "" && c.user != admin:
		return r.fail(http.StatusForbidden, "Forbidden", "is forbidden: User "+strconv.Quote(c.user)+" cannot list it")
	case !s.serves(c.PathValue("group"), r):
		return noCRD
	case c.Method == http.MethodGet && r.name == "":
		return s.listKubernetes(c, r)
	case c.Method == http.MethodPost:
		return s.create(c, r, dryRun)
	case c.Method == http.MethodPut:
		return s.replace(c, r, dryRun)
	case c.Method == http.MethodPatch:
		return s.patch(c, r, dryRun)
	case c.Method == http.MethodDelete:
		return s.remove(c, r, tree.Get[string](c.body, "preconditions", "uid"), dryRun)
	}
	return s.read(c, r)
}

func (s *Server) listKubernetes(c call, of ref) reply {
	query := c.URL.Query()
	after, valid := strings.CutPrefix(cmp.Or(query.Get("continue"), "after."), "after.")
	selector, err := labels.Parse(query.Get("labelSelector"))
	if !valid || err != nil {
		return fail(http.StatusBadRequest, "BadRequest", "invalid continue token or label selector")
	}
	refs := slices.DeleteFunc(s.refs(of.resource, of.namespace), func(r ref) bool {
		var set labels.Set
		_ = tree.Into(tree.Get[tree.Map](s.objects[r], "metadata", "labels"), &set) // labels are strings
		return r.position() <= after || !selector.Matches(set)
	})
	meta := tree.Map{"resourceVersion": strconv.Itoa(s.serial), "continue": ""}
	if limit := number(query.Get("limit")); limit > 0 && len(refs) > limit {
		meta["continue"], meta["remainingItemCount"], refs = "after."+refs[limit-1].position(), len(refs)-limit, refs[:limit]
	}
	items, kind := []tree.Map{}, "List"
	for _, r := range refs {
		items, kind = append(items, s.objects[r]), tree.Get[string](s.objects[r], "kind")+"List"
	}
	return ok(tree.Map{"apiVersion": of.group() + "/" + c.PathValue("version"), "kind": kind, "metadata": meta, "items": items})
}

// position sorts as lists do, since no name has a character before the comma.
func (r ref) position() string { return r.namespace + "," + r.name }

func number(text string) int {
	n, _ := strconv.Atoi(text) // 0 if absent
	return max(n, 0)
}

func (s *Server) serveDownstream(w http.ResponseWriter, r *http.Request) {
	id := r.PathValue("id")
	cluster, prefix := ref{managed, "", id}, "/k8s/clusters/"+id
	refuse := func(status int, code, message string) reply {
		return reply{status: status, body: tree.Map{"Code": tree.Map{"Code": code, "Status": status}, "Message": message,
			"Cause": nil, "FieldName": ""}}
	}
	answer := noCRD
	switch path := strings.TrimPrefix(r.URL.Path, prefix); {
	case s.user(r) == "":
		answer = fail(http.StatusUnauthorized, "Unauthorized", "Unauthorized")
	case id != "local" && s.objects[cluster] == nil:
		answer = refuse(http.StatusNotFound, "NotFound", "clusters.management.cattle.io "+strconv.Quote(id)+" not found")
	case !s.may(s.user(r), cluster):
		answer = refuse(http.StatusForbidden, "Forbidden", "clusters.management.cattle.io "+strconv.Quote(id)+" is forbidden")
	case id != "local" && s.objects[cluster]["connected"] != true:
		answer = refuse(http.StatusServiceUnavailable, "ClusterUnavailable", "cluster not provisioned")
	case s.behind[id] != nil:
		s.forward(w, r, id)
		return
	case path == "/version":
		answer = ok(tree.Map{"major": "1", "gitVersion": cmp.Or(tree.Get[string](s.objects[cluster], "version"), "v1.34.3")})
	case path == "/apis/cluster.cattle.io/v3" && s.objects[cluster]["authTokens"] == true:
		answer = ok(tree.Map{"kind": "APIResourceList", "resources": []tree.Map{{"name": "clusterauthtokens"}}})
	}
	write(w, kubernetes, answer)
}
