package ranchertest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/internal/tree"
)

func (s *Server) routeSteve() {
	for _, pattern := range []string{"/v1/{type}", "/v1/{type}/{namespace}", "/v1/{type}/{namespace}/{name}"} {
		s.handle(pattern, steve, s.serveSteve)
	}
}

func (s *Server) serveSteve(c call) reply {
	name := c.PathValue("type")
	dot := strings.LastIndex(name, ".")
	r := ref{name[dot+1:], c.PathValue("namespace"), c.PathValue("name")}
	if name == "management.cattle.io.clusters" && c.URL.Query().Has("action") {
		return reply{status: http.StatusFound, header: http.Header{"Location": {"/v3/clusters/" + r.namespace + "?" + c.URL.RawQuery}}}
	} else if !s.serves(name[:max(dot, 0)], r) || r.resource == controlPlanes && c.user != admin && !s.since("2.15") {
		return reply{status: http.StatusNotFound}
	}
	for _, key := range []string{"id", "type", "links", "actions"} {
		delete(c.body, key)
	}
	for _, key := range []string{"fields", "state", "relationships"} {
		delete(tree.Get[tree.Map](c.body, "metadata"), key)
	}
	var answer reply
	switch dryRun := c.URL.Query().Has("dryRun"); {
	case c.Method == http.MethodGet && r.name == "":
		return s.listSteve(c, r)
	case c.Method == http.MethodPost && c.body == nil:
		return fail(http.StatusUnprocessableEntity, "InvalidBodyContent", "Failed to parse body")
	case c.Method == http.MethodPost:
		r.namespace = tree.Get[string](c.body, "metadata", "namespace")
		answer = s.create(c, r, dryRun)
	case !s.may(c.user, r):
		return fail(http.StatusForbidden, "PermissionDenied", "Method %s not supported", c.Method)
	case c.Method == http.MethodPut && tree.Get[string](c.body, "metadata", "resourceVersion") == "":
		return fail(http.StatusInternalServerError, "ServerError", "metadata.resourceVersion is required for update")
	case c.Method == http.MethodPut:
		answer = s.replace(c, r, false) // a dry run really writes
	case c.Method == http.MethodPatch:
		answer = s.patch(c, r, dryRun)
	case c.Method == http.MethodDelete:
		answer = s.remove(c, r, "", dryRun) // preconditions are ignored
	default:
		answer = s.read(c, r)
	}
	if object, isObject := answer.body.(tree.Map); isObject {
		answer.body = decorate(c, r, object)
	}
	return answer
}

// decorate adds what /v1 adds to an object, and takes out what the query excludes.
func decorate(c call, r ref, object tree.Map) tree.Map {
	meta := at(object, "metadata")
	id := r.namespace + "/" + tree.Get[string](meta, "name")
	object["id"], object["type"] = id, r.group()+"."+strings.TrimSuffix(r.resource, "s")
	object["links"] = tree.Map{"self": baseURL(c) + "/v1/" + c.PathValue("type") + "/" + id}
	meta["state"] = tree.Map{"name": "active", "error": false, "transitioning": false, "message": ""}
	meta["fields"], meta["relationships"] = []any{meta["name"]}, nil
	for _, condition := range tree.Get[[]any](object, "status", "conditions") {
		status := tree.Get[string](condition, "status")
		maps.Copy(condition.(tree.Map), tree.Map{"error": status == "False", "transitioning": status == "Unknown"})
	}
	for _, field := range c.URL.Query()["exclude"] {
		delete(object, field)
	}
	return object
}

// loseEmptyLists does what the gob encoding in the cache of /v1 does up to
// rancher/steve v0.6.
func loseEmptyLists(node any) {
	for _, item := range tree.Get[[]any](node) {
		loseEmptyLists(item)
	}
	object := tree.Get[tree.Map](node)
	for key, child := range object {
		if list, isList := child.([]any); isList && len(list) == 0 {
			object[key] = nil
		}
		loseEmptyLists(child)
	}
}

// listSteve ignores limit, continue and labelSelector, as the recorded server does.
func (s *Server) listSteve(c call, of ref) reply {
	query := c.URL.Query()
	filter, _ := strings.CutPrefix(query.Get("filter"), "metadata.name=")
	refs := slices.DeleteFunc(s.refs(of.resource, of.namespace),
		func(r ref) bool { return !s.may(c.user, r) || !strings.Contains(r.name, filter) })
	self, kind := baseURL(c)+c.URL.Path, of.group()+"."+strings.TrimSuffix(of.resource, "s")
	page := tree.Map{"type": "collection", "resourceType": kind, "revision": strconv.Itoa(s.serial),
		"links": tree.Map{"self": self}, "createTypes": tree.Map{kind: self}, "actions": tree.Map{}}
	if len(refs) > 0 {
		page["count"] = len(refs)
	}
	if size := number(query.Get("pagesize")); size > 0 {
		start := min(len(refs), size*(cmp.Or(number(query.Get("page")), 1)-1))
		if end := start + size; end < len(refs) {
			query.Set("continue", strconv.Itoa(end))
			page["continue"], page["pagination"] = query.Get("continue"), tree.Map{"first": self, "next": self + "?" + query.Encode(),
				"partial": true}
		}
		refs = refs[start:min(len(refs), start+size)]
	}
	data := []tree.Map{}
	for _, r := range refs {
		object := copyOf(s.objects[r])
		if s.since("2.12") && !s.since("2.13") {
			loseEmptyLists(object)
		}
		data = append(data, decorate(c, r, object))
	}
	page["data"] = data
	return ok(page)
}
