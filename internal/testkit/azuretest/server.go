// Package azuretest imitates, on loopback, the part of Azure Resource Manager
// that the adoption of an AKS cluster uses. It follows AKS's documentation: an
// ETag in each body, 412 for a stale one, 409 during an operation, operations to
// poll, and a PUT that replaces the whole pool.
package azuretest

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
)

// Object is an ARM body.
type Object = map[string]any

// Server holds one cluster.
type Server struct {
	URL, ClusterID string

	mu         sync.Mutex
	resources  map[string]Object // by ID in lower case
	operations []*operation
	etags      int
	intercept  func(http.ResponseWriter, *http.Request) bool
}

// An operation ends after a few more requests, which stand in for time.
type operation struct {
	requestsLeft int
	end          func()
}

// Start serves the resources in JSON files, the first of which is the cluster.
func Start(t testing.TB, paths ...string) *Server {
	s := &Server{resources: map[string]Object{}}
	for _, file := range paths {
		data := testkit.File(t, file).Data
		if data[0] != '[' {
			data = fmt.Appendf(nil, "[%s]", data)
		}
		var bodies []Object
		testkit.NoError(t, json.Unmarshal(data, &bodies))
		for _, body := range bodies {
			if s.resources[strings.ToLower(body["id"].(string))] = body; s.ClusterID == "" {
				s.ClusterID = body["id"].(string)
			}
		}
	}
	for _, profile := range properties(s.cluster())["agentPoolProfiles"].([]any) {
		s.SetPool(profile.(Object)["name"].(string), profile.(Object))
	}
	server := httptest.NewServer(s)
	t.Cleanup(server.Close)
	s.URL = server.URL
	return s
}

func properties(body Object) Object { return body["properties"].(Object) }
func (s *Server) cluster() Object   { return s.resources[strings.ToLower(s.ClusterID)] }
func (s *Server) poolKey(name string) string {
	return strings.ToLower(s.ClusterID + "/agentPools/" + name)
}

// SetPool creates a pool or sets some of its properties, as another client would.
func (s *Server) SetPool(name string, fields Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.resources[s.poolKey(name)] == nil {
		s.resources[s.poolKey(name)] = Object{
			"id": s.ClusterID + "/agentPools/" + name, "name": name,
			"type": "Microsoft.ContainerService/managedClusters/agentPools", "properties": Object{},
		}
	}
	pool := properties(s.resources[s.poolKey(name)])
	maps.Copy(pool, fields)
	delete(pool, "name")
	s.touch(pool)
}

// SetTag tags the cluster, as another client would.
func (s *Server) SetTag(key, value string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.cluster()["tags"].(Object)[key] = value
}

// Intercept lets a function answer first. It returns true if it did.
func (s *Server) Intercept(first func(http.ResponseWriter, *http.Request) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.intercept = first
}

// Settle lets every operation end, and returns the cluster's tags and each
// pool's properties without the ETag.
func (s *Server) Settle() (tags Object, pools map[string]Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.busy() {
		s.tick()
	}
	pools = map[string]Object{}
	for _, pool := range s.pools() {
		fields := maps.Clone(properties(pool))
		delete(fields, "eTag")
		pools[pool["name"].(string)] = fields
	}
	return maps.Clone(s.cluster()["tags"].(Object)), pools
}

// Refuse answers as ARM does.
func Refuse(w http.ResponseWriter, status int, code string) {
	reply(w, status, Object{"error": Object{"code": code, "message": code}})
}

func reply(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body)
}

// RoundTrip serves a request in process, which is quicker than through a socket.
func (s *Server) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	recorder := httptest.NewRecorder()
	s.ServeHTTP(recorder, r)
	response := recorder.Result()
	response.Request = r
	return response, nil
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	first := s.intercept
	s.mu.Unlock()
	if first != nil && first(w, r) {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tick()
	key := strings.ToLower(r.URL.Path)
	switch resource := s.resources[key]; {
	case r.Header.Get("Authorization") == "" || r.URL.Query().Get("api-version") == "":
		Refuse(w, http.StatusBadRequest, "InvalidRequest")
	case r.Method == http.MethodGet:
		s.get(w, r, key)
	case r.Method == http.MethodPatch && key == strings.ToLower(s.ClusterID)+"/providers/microsoft.resources/tags/default":
		s.patchTags(w, r)
	case resource == nil || !strings.HasPrefix(key, s.poolKey("")):
		Refuse(w, http.StatusNotFound, "NotFound")
	case !slices.Contains([]any{"", properties(resource)["eTag"]}, any(r.Header.Get("If-Match"))):
		Refuse(w, http.StatusPreconditionFailed, "PreconditionFailed")
	case s.busy():
		Refuse(w, http.StatusConflict, "OperationNotAllowed")
	case r.Method == http.MethodPut:
		s.putPool(w, r, resource)
	default:
		s.deletePool(w, resource)
	}
}

func (s *Server) get(w http.ResponseWriter, r *http.Request, key string) {
	switch index, _ := strconv.Atoi(path.Base(key)); {
	case strings.HasPrefix(key, "/operations/"):
		status := map[bool]string{true: "InProgress", false: "Succeeded"}[s.operations[index].requestsLeft > 0]
		reply(w, http.StatusOK, Object{"status": status})
	case key+"/" == s.poolKey(""): // two to a page
		skip, _ := strconv.Atoi(r.URL.Query().Get("skip"))
		rest := s.pools()[min(skip, len(s.pools())):]
		page := Object{"value": asOf(r.URL.Query().Get("api-version"), rest[:min(2, len(rest))])}
		if len(rest) > 2 {
			page["nextLink"] = fmt.Sprintf("%s%s?api-version=%s&skip=%d", s.URL, r.URL.Path, r.URL.Query().Get("api-version"), skip+2)
		}
		reply(w, http.StatusOK, page)
	case s.resources[key] == nil:
		Refuse(w, http.StatusNotFound, "ResourceNotFound")
	default:
		reply(w, http.StatusOK, s.resources[key])
	}
}

// asOf copies pools without the settings that only later API versions show.
func asOf(version string, pools []Object) (shown []Object) {
	data, _ := json.Marshal(pools)
	_ = json.Unmarshal(data, &shown)
	for _, pool := range shown {
		if version < "2025-09-01" {
			delete(properties(pool), "localDNSProfile")
		}
		if profile, _ := properties(pool)["virtualMachinesProfile"].(Object); profile != nil && version < "2026-05-01" {
			delete(profile["scale"].(Object), "autoscale")
		}
	}
	return shown
}

func (s *Server) patchTags(w http.ResponseWriter, r *http.Request) {
	var body struct {
		Operation  string
		Properties struct{ Tags Object }
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil || s.busy() {
		Refuse(w, http.StatusConflict, "OperationNotAllowed")
		return
	}
	if body.Operation != "Merge" {
		s.cluster()["tags"] = Object{}
	}
	maps.Copy(s.cluster()["tags"].(Object), body.Properties.Tags)
	s.begin(properties(s.cluster()), "Updating", func() {})
	reply(w, http.StatusOK, Object{"properties": Object{"tags": s.cluster()["tags"]}})
}

func (s *Server) putPool(w http.ResponseWriter, r *http.Request, pool Object) {
	var body struct{ Properties Object }
	err := json.NewDecoder(r.Body).Decode(&body)
	sent := body.Properties
	if autoscaled := sent["enableAutoScaling"] == true; err != nil || autoscaled != (sent["minCount"] != nil) ||
		autoscaled && sent["count"] != properties(pool)["count"] {
		Refuse(w, http.StatusBadRequest, "InvalidParameter")
		return
	}
	if taints, _ := sent["nodeTaints"].([]any); sent["mode"] == "System" && slices.ContainsFunc(taints, func(taint any) bool {
		return !strings.HasPrefix(taint.(string), "CriticalAddonsOnly") && !strings.HasSuffix(taint.(string), ":PreferNoSchedule")
	}) {
		Refuse(w, http.StatusBadRequest, "SystemPoolHasRestrictedTaint")
		return
	}
	pool["properties"] = sent
	w.Header().Set("Azure-AsyncOperation", s.begin(sent, "Updating", func() {}))
	reply(w, http.StatusOK, pool)
}

func (s *Server) deletePool(w http.ResponseWriter, pool Object) {
	if !slices.ContainsFunc(s.pools(), func(o Object) bool { return o["id"] != pool["id"] && properties(o)["mode"] == "System" }) {
		Refuse(w, http.StatusBadRequest, "OperationNotAllowed")
		return
	}
	w.Header().Set("Azure-AsyncOperation", s.begin(properties(pool), "Deleting", func() {
		delete(s.resources, s.poolKey(pool["name"].(string)))
		cluster := properties(s.cluster())
		cluster["agentPoolProfiles"] = slices.DeleteFunc(cluster["agentPoolProfiles"].([]any),
			func(profile any) bool { return profile.(Object)["name"] == pool["name"] })
	}))
	w.WriteHeader(http.StatusAccepted)
}

func (s *Server) pools() []Object {
	var pools []Object
	for _, key := range slices.Sorted(maps.Keys(s.resources)) {
		if strings.HasPrefix(key, s.poolKey("")) {
			pools = append(pools, s.resources[key])
		}
	}
	return pools
}

func (s *Server) touch(fields Object) {
	s.etags++
	fields["eTag"] = strconv.Itoa(s.etags)
}

// begin starts an operation and returns its URL.
func (s *Server) begin(fields Object, state string, end func()) string {
	fields["provisioningState"] = state
	s.touch(fields)
	s.operations = append(s.operations, &operation{3, func() {
		fields["provisioningState"] = "Succeeded"
		end()
	}})
	return fmt.Sprintf("%s/operations/%d?api-version=2017-08-31", s.URL, len(s.operations)-1)
}

func (s *Server) busy() bool {
	return slices.ContainsFunc(s.operations, func(o *operation) bool { return o.requestsLeft > 0 })
}

func (s *Server) tick() {
	for _, o := range s.operations {
		if o.requestsLeft--; o.requestsLeft == 0 {
			o.end()
		}
	}
}
