package ranchertest

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/daytwo/daytwo/internal/tree"
)

const maxTTLSeconds, defaultTTLSeconds int64 = 90 * 24 * 3600, 30 * 24 * 3600

func (s *Server) routeKubeconfigs() {
	const ext = "/apis/ext.cattle.io/v1/kubeconfigs"
	s.handle("POST /v3/clusters/{id}", norman, s.generateKubeconfig)
	s.handle("DELETE /v3/tokens/{name}", norman, func(c call) reply { return s.revoke(c, c.PathValue("name")) })
	if !s.since("2.12") {
		return
	}
	s.handle("POST "+ext, kubernetes, s.createKubeconfig)
	s.handle("DELETE "+ext+"/{name}", kubernetes, func(c call) reply {
		r := ref{kubeconfigs, "", c.PathValue("name")}
		answer := s.revoke(c, tree.Get[string](s.objects[r], "status", "tokens", "[0]"))
		if !answer.failed() {
			s.revoke(c, tree.Get[string](s.objects[r], "status", "tokens", "[1]")) // if there is one
			answer = ok(s.objects[r])
			delete(s.objects, r)
		}
		return answer
	})
}

// mint returns the name of a new token. One with a scope reaches only that cluster.
func (s *Server) mint(c call, prefix, scope string) string {
	name := s.name(prefix)
	s.store(ref{tokens, "", name}, tree.Map{"userId": c.user, "clusterName": scope})
	s.users[name+":not-a-secret"] = c.user
	return name
}

// scope returns the cluster's ID if it has the authorized endpoint on, for only then is its token scoped.
func (s *Server) scope(cluster ref) string {
	for _, r := range s.refs(clusters, "") {
		if tree.Get[string](s.objects[r], "status", "clusterName") == cluster.name &&
			tree.Get[bool](s.objects[r], "spec", "localClusterAuthEndpoint", "enabled") {
			return cluster.name
		}
	}
	return ""
}

// access is a context of a kubeconfig.
type access struct{ name, server, user, token string }

func (s *Server) accessTo(c call, cluster ref, token string) access {
	name := tree.Get[string](s.objects[cluster], "name")
	return access{name, baseURL(c) + "/k8s/clusters/" + cluster.name, name, token}
}

// kubeconfig makes the last context the current one.
func kubeconfig(all ...access) string {
	var servers, users, contexts string
	for _, a := range all {
		servers += fmt.Sprintf("- {name: %q, cluster: {server: %q}}\n", a.name, a.server)
		contexts += fmt.Sprintf("- {name: %[1]q, context: {user: %[2]q, cluster: %[1]q}}\n", a.name, a.user)
		if user := fmt.Sprintf("- {name: %q, user: {token: %q}}\n", a.user, a.token+":not-a-secret"); user != users {
			users += user
		}
	}
	return fmt.Sprintf("apiVersion: v1\nkind: Config\nclusters:\n%susers:\n%scontexts:\n%scurrent-context: %q\n",
		servers, users, contexts, all[len(all)-1].name)
}

func (s *Server) revoke(c call, name string) reply {
	token := ref{tokens, "", name}
	if s.objects[token]["userId"] != c.user {
		return fail(http.StatusNotFound, "NotFound", "%s not found", c.PathValue("name"))
	}
	delete(s.objects, token)
	delete(s.users, name+":not-a-secret")
	return noContent()
}

func (s *Server) generateKubeconfig(c call) reply {
	cluster := ref{managed, "", c.PathValue("id")}
	if answer := s.read(c, cluster); answer.failed() {
		return answer
	} else if action := c.URL.Query().Get("action"); action != "generateKubeconfig" {
		return fail(http.StatusUnprocessableEntity, "InvalidAction", "Invalid action: %s", action)
	}
	// The token is made first, so a failure leaks it.
	token := s.mint(c, "kubeconfig-"+c.user, s.scope(cluster))
	switch {
	case s.since("2.7.7") || s.scope(cluster) == "":
	case s.objects[cluster]["connected"] != true:
		return fail(http.StatusServiceUnavailable, "ClusterUnavailable", "cluster not found")
	case s.objects[cluster]["authTokens"] != true:
		return fail(http.StatusInternalServerError, "ServerError",
			"the server could not find the requested resource (post clusterauthtokens.meta.k8s.io)")
	}
	return ok(tree.Map{"type": "generateKubeConfigOutput", "baseType": "generateKubeConfigOutput",
		"config": kubeconfig(s.accessTo(c, cluster, token))})
}

func (s *Server) createKubeconfig(c call) reply {
	cluster := ref{managed, "", tree.Get[string](c.body, "spec", "clusters", "[0]")}
	ttl := cmp.Or(tree.Get[int64](c.body, "spec", "ttl"), defaultTTLSeconds)
	switch {
	case s.objects[cluster] == nil:
		return fail(http.StatusBadRequest, "BadRequest", "cluster %s not found", cluster.name)
	case !s.may(c.user, cluster):
		return fail(http.StatusForbidden, "Forbidden", "user %s is not allowed to access cluster %s", c.user, cluster.name)
	case ttl < 0 || ttl > maxTTLSeconds:
		return fail(http.StatusBadRequest, "BadRequest", "spec.ttl %d exceeds max ttl %d", ttl, maxTTLSeconds)
	}
	own := s.accessTo(c, cluster, s.mint(c, "token-", s.scope(cluster)))
	management, made := access{"rancher", baseURL(c), "rancher", own.token}, []string{own.token}
	if s.scope(cluster) == "" {
		own.user = management.user
	}
	all := []access{own}
	if !s.since("2.15") || tree.Get[any](c.body, "spec", "includeDefaultEntry") != false {
		if s.scope(cluster) != "" {
			management.token = s.mint(c, "token-", "")
			made = append(made, management.token)
		}
		all = []access{management, own}
	}
	r := ref{kubeconfigs, "", s.name("kubeconfig-")}
	s.store(r, tree.Map{"apiVersion": "ext.cattle.io/v1", "kind": "Kubeconfig",
		"spec": tree.Map{"clusters": []string{cluster.name}, "currentContext": cluster.name, "ttl": ttl},
		"status": tree.Map{"summary": "Complete", "tokens": made,
			"conditions": []tree.Map{{"type": "TokenCreated", "status": "True"}}}})
	object := copyOf(s.objects[r])
	delete(at(object, "metadata"), "namespace")
	delete(at(object, "metadata"), "generation")
	at(object, "status")["value"] = kubeconfig(all...) // only this reply has it
	return reply{status: http.StatusCreated, body: object}
}
