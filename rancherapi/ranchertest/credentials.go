package ranchertest

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

var writeOnly = []string{"secretKey", "clientSecret", "accessToken", "token", "password", "kubeconfigContent"}

// configKey returns the key of the credential's values, if its driver is active.
func (s *Server) configKey(credential tree.Map) string {
	for key := range credential {
		if driver, found := strings.CutSuffix(key, "credentialConfig"); found &&
			(driver == "s3" || s.objects[ref{drivers, "", driver}]["active"] == true) {
			return key
		}
	}
	return ""
}

func (s *Server) showCredential(c call, r ref) tree.Map {
	object := copyOf(s.objects[r])
	delete(object, "metadata")
	maps.DeleteFunc(tree.Get[tree.Map](object, s.configKey(object)),
		func(field string, _ any) bool { return slices.Contains(writeOnly, field) })
	return resource(c, "cloudCredential", r.name, object)
}

func (s *Server) listCredentials(c call) reply {
	var all []tree.Map
	for _, r := range s.refs(credentials, "") {
		if name := c.URL.Query().Get("name"); s.may(c.user, r) && (name == "" || s.objects[r]["name"] == name) {
			all = append(all, s.showCredential(c, r))
		}
	}
	return collection(c, "cloudCredential", all)
}

func (s *Server) createCredential(c call) reply {
	r := ref{credentials, "", s.name("cattle-global-data:cc-")}
	answer := s.writeCredential(c, r, tree.Map{"creatorId": c.user, "annotations": tree.Map{},
		"labels": tree.Map{"cattle.io/creator": "norman"}})
	if !answer.failed() {
		answer.status = http.StatusCreated
		s.later(func() { s.readers[r] = c.user })
	}
	return answer
}

// writeCredential merges the values, and replaces the other fields that are given.
func (s *Server) writeCredential(c call, r ref, object tree.Map) reply {
	key := s.configKey(c.body)
	if c.body == nil {
		return fail(http.StatusUnprocessableEntity, "InvalidBodyContent", "Failed to parse body")
	} else if key == "" {
		return fail(http.StatusUnprocessableEntity, "MissingRequired", "a Config field must be set")
	}
	kubeconfig := tree.Get[string](c.body, key, "kubeconfigContent")
	for _, other := range s.refs(credentials, "") {
		if kubeconfig != "" && tree.Get[string](s.objects[other], key, "kubeconfigContent") == kubeconfig {
			return fail(http.StatusInternalServerError, "ServerError",
				"failed to process harvester cloud credential: token is already in use by secret")
		}
	}
	values := at(object, key)
	for field, value := range tree.Get[tree.Map](c.body, key) {
		values[field] = trimmed(value)
	}
	if key == "amazonec2credentialConfig" {
		values["defaultRegion"] = cmp.Or[any](values["defaultRegion"], "")
	}
	for _, field := range []string{"name", "description", "annotations"} {
		if c.body[field] != nil {
			object[field] = trimmed(c.body[field])
		}
	}
	s.store(r, object)
	return ok(s.showCredential(c, r))
}

// trimmed follows ToString in rancher/norman, through which a credential's texts pass.
func trimmed(value any) any {
	if text, isText := value.(string); isText {
		return strings.TrimSpace(text)
	}
	return value
}

func (s *Server) serveCredential(c call) reply {
	r := ref{credentials, "", c.PathValue("id")}
	answer := s.read(c, r)
	switch {
	case answer.failed():
		return answer
	case c.Method == http.MethodPut:
		return s.writeCredential(c, r, answer.body.(tree.Map))
	case c.Method != http.MethodDelete:
		return ok(s.showCredential(c, r))
	}
	for _, user := range s.refs(clusters, "") {
		var cluster rancherapi.Cluster
		_ = tree.Into(s.objects[user], &cluster) // one that is broken uses nothing
		inPool := slices.ContainsFunc(cluster.Pools(),
			func(p rancherapi.MachinePool) bool { return p.CloudCredentialSecretName == r.name })
		if cluster.Spec.CloudCredentialSecretName == r.name && s.since("2.6.4") || inPool && s.since("2.14") {
			return fail(http.StatusUnprocessableEntity, "InvalidAction",
				"Cloud credential is currently referenced by provisioning cluster %s", user.name)
		}
	}
	delete(s.objects, r)
	return noContent()
}
