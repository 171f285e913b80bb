// Package ranchertest is a fake Rancher, as an [http.Handler] for httptest.
//
// It serves provisioning clusters and machine configs through the Kubernetes
// proxy and /v1, and credentials, registration tokens and kubeconfigs through /v3
// and ext.cattle.io. It keeps Rancher's quirks: conditions are stale after a
// write, a dry-run PUT to /v1 writes, /v1's link to the next page loops, and
// standard users get 403 for what does not exist. A cluster looks settled for a moment
// after a pool's labels change, the applied chart values hold the cluster's ID, and a
// changed S3 credential reaches the nodes only with the cluster's next change.
//
// Machine pools come up by themselves. A custom cluster waits for
// [Server.RegisterNode]. There are no goroutines and no clocks: controllers run
// between requests. Watches and server-side apply are not served.
//
// The [Recorded] profile is checked against exchanges with a real server. The
// others follow Rancher's source. What happens once a cluster has nodes follows the
// source, and what Rancher v2.15.0 did with simulated nodes.
package ranchertest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

// The version profiles.
const (
	Rancher26 = "v2.6.0"
	Rancher28 = "v2.8.5"
	Recorded  = "v2.16-59bd052e44-head"
)

// AdminToken is the token of the administrator.
const AdminToken = "token-admin:not-a-secret"

// Server is a fake Rancher. The zero value is ready. Set its fields before the
// first request.
type Server struct {
	// Version selects a profile, or is any other version of Rancher. The default is
	// [Recorded].
	Version string
	// Releases replaces the release metadata, which by default lists v1.29.9,
	// v1.30.5 and v1.31.1 of both distributions, with their common keys.
	Releases []rancherapi.Release

	mu      sync.Mutex
	routes  *http.ServeMux
	objects map[ref]tree.Map
	// readers holds the standard user who has rights on an object.
	readers map[ref]string
	// users holds the user of each token.
	users map[string]string
	// stuck holds what a cluster will wait for.
	stuck    map[ref]string
	behind   map[string]http.Handler // by the cluster's ID
	jobs     []job
	faults   []*Fault
	lag      int
	requests int
	serial   int
}

const admin = "user-admin"

// call is a request by a known user.
type call struct {
	*http.Request
	user string
	data []byte
	body tree.Map
}

// reply's body is text if it is a string, and else JSON.
type reply struct {
	status int
	body   any
	header http.Header
}

type api int

const (
	kubernetes api = iota
	steve          // /v1
	norman         // /v3
)

// failure is an error, before it is worded for an API.
type failure struct {
	code, message string
	details       tree.Map
}

func fail(status int, code, format string, args ...any) reply {
	return reply{status: status, body: failure{code: code, message: fmt.Sprintf(format, args...)}}
}

func ok(body any) reply { return reply{status: http.StatusOK, body: body} }

func (r reply) failed() bool { return r.status >= http.StatusBadRequest }

func (s *Server) lock() (unlock func()) {
	s.mu.Lock()
	if s.routes == nil {
		s.routes, s.objects, s.readers = http.NewServeMux(), map[ref]tree.Map{}, map[ref]string{}
		s.users, s.stuck = map[string]string{AdminToken: admin}, map[ref]string{}
		s.routeKubernetes()
		s.routeSteve()
		s.routeNamed()
		s.routeNorman()
		s.routeKubeconfigs()
		s.installDrivers()
	}
	s.runJobs(false)
	return s.mu.Unlock
}

// ServeHTTP answers one request at a time.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	defer s.lock()()
	s.requests++
	if !s.inject(w, r) {
		w.Header().Set("X-Api-Cattle-Auth", strconv.FormatBool(s.user(r) != ""))
		s.routes.ServeHTTP(w, r)
	}
}

// handle adds a route that needs a token.
func (s *Server) handle(pattern string, style api, serve func(call) reply) {
	s.handleOpen(pattern, style, func(c call) reply {
		switch {
		case c.user != "":
			return serve(c)
		case style != kubernetes:
			return reply{status: http.StatusUnauthorized,
				body: tree.Map{"type": "error", "status": "401", "message": "Unauthorized 401: must authenticate"}}
		case c.Header.Get("Authorization") == "":
			return reply{status: http.StatusUnauthorized, body: "not authorized\n"}
		}
		return fail(http.StatusUnauthorized, "Unauthorized", "Unauthorized")
	})
}

func (s *Server) handleOpen(pattern string, style api, serve func(call) reply) {
	s.routes.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		c := call{Request: r, user: s.user(r)}
		c.data, _ = io.ReadAll(io.LimitReader(r.Body, 3<<20)) // what is cut short is no JSON
		_ = tree.Into(json.RawMessage(c.data), &c.body)
		write(w, style, serve(c))
	})
}

func (s *Server) user(r *http.Request) string {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	name, _, _ := strings.Cut(token, ":")
	if scope := tree.Get[string](s.objects[ref{tokens, "", name}], "clusterName"); scope != "" &&
		!strings.HasPrefix(r.URL.Path, "/k8s/clusters/"+scope+"/") {
		return ""
	}
	return s.users[token]
}

func write(w http.ResponseWriter, style api, r reply) {
	if f, isFailure := r.body.(failure); isFailure {
		r.body = f.wording(style, r.status)
	}
	maps.Copy(w.Header(), r.header)
	if text, isText := r.body.(string); isText || r.body == nil {
		w.WriteHeader(r.status)
		_, _ = io.WriteString(w, text)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(r.status)
	_ = json.NewEncoder(w).Encode(r.body) // the client has gone
}

func (f failure) wording(style api, status int) tree.Map {
	if style == kubernetes {
		body := tree.Map{"kind": "Status", "apiVersion": "v1", "metadata": tree.Map{}, "status": "Failure",
			"reason": f.code, "message": f.message, "code": status}
		if f.details != nil {
			body["details"] = f.details
		}
		return body
	}
	body := tree.Map{"type": "error", "code": f.code, "message": f.message, "status": status}
	if style == norman {
		body["baseType"] = "error"
	}
	return body
}

func (s *Server) since(release string) bool {
	server, err := version.ParseGeneric(cmp.Or(s.Version, Recorded))
	return err != nil || server.AtLeast(version.MustParseGeneric(release))
}

// name returns a name that no other object has.
func (s *Server) name(prefix string) string {
	s.serial++
	return fmt.Sprintf("%s%05d", prefix, s.serial)
}

func baseURL(c call) string {
	if c.TLS == nil {
		return "http://" + c.Host
	}
	return "https://" + c.Host
}
