package ranchertest

import (
	"cmp"
	"net/http"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/fields"

	"github.com/daytwo/daytwo/internal/tree"
)

const securityTemplates = "podsecurityadmissionconfigurationtemplates"

// routeNamed lists the Secrets, ConfigMaps and pod security templates that were given to [Server.Put].
func (s *Server) routeNamed() {
	s.handle("GET /k8s/clusters/local/api/v1/namespaces/{namespace}/{resource}", kubernetes, s.listCore)
	s.handle("/v1/management.cattle.io."+securityTemplates, steve, func(call) reply {
		// Rancher installs these two, and lets every user list them.
		all := []tree.Map{{"metadata": tree.Map{"name": "rancher-privileged"}}, {"metadata": tree.Map{"name": "rancher-restricted"}}}
		for _, r := range s.refs(securityTemplates, "") {
			all = append(all, s.objects[r])
		}
		return ok(tree.Map{"type": "collection", "data": all})
	})
}

func (s *Server) listCore(c call) reply {
	resource := c.PathValue("resource")
	selector, err := fields.ParseSelector(c.URL.Query().Get("fieldSelector"))
	if err != nil {
		return fail(http.StatusBadRequest, "BadRequest", "invalid field selector")
	} else if c.user != admin {
		return fail(http.StatusForbidden, "Forbidden", "%s is forbidden: User %s cannot list it", resource, strconv.Quote(c.user))
	}
	items, rows := []tree.Map{}, []tree.Map{}
	for _, r := range s.refs(resource, c.PathValue("namespace")) {
		object := s.objects[r]
		kind := cmp.Or(tree.Get[string](object, "type"), "Opaque")
		cells := []any{r.name, len(tree.Get[tree.Map](object, "data")), "1d"}
		if resource == "secrets" {
			cells = append([]any{r.name, kind}, cells[1:]...)
		}
		if selector.Matches(fields.Set{"type": kind, "metadata.name": r.name}) {
			items, rows = append(items, object), append(rows, tree.Map{"cells": cells, "object": tree.Map{"metadata": object["metadata"]}})
		}
	}
	if strings.Contains(c.Header.Get("Accept"), "as=Table") {
		return ok(tree.Map{"apiVersion": "meta.k8s.io/v1", "kind": "Table", "rows": rows})
	}
	return ok(tree.Map{"apiVersion": "v1", "kind": "List", "items": items})
}
