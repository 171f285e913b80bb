package ranchertest

import (
	"cmp"
	"encoding/json"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/daytwo/daytwo/internal/tree"
)

const (
	clusters      = "clusters"
	controlPlanes = "rkecontrolplanes"
	machines      = "machines"
	nodes         = "nodes"
	snapshots     = "etcdsnapshots"
	credentials   = "cloudcredentials"
	tokens        = "tokens"
	kubeconfigs   = "kubeconfigs"
	drivers       = "nodedrivers"
	// managed are the management clusters, by ID.
	managed = "managementclusters"

	configGroup = "rke-machine-config.cattle.io"
	creator     = "field.cattle.io/creatorId"
	timestamp   = "2026-01-01T00:00:00Z"
)

type ref struct{ resource, namespace, name string }

func plural(kind string) string { return strings.ToLower(kind) + "s" }

func (r ref) group() string {
	return cmp.Or(map[string]string{clusters: "provisioning.cattle.io", machines: "cluster.x-k8s.io",
		controlPlanes: "rke.cattle.io", snapshots: "rke.cattle.io"}[r.resource], configGroup)
}

func (r ref) fail(status int, code, what string) reply {
	return reply{status: status, body: failure{code, r.resource + "." + r.group() + " " + strconv.Quote(r.name) + " " + what,
		tree.Map{"name": r.name, "group": r.group(), "kind": r.resource}}}
}

// serves reports whether the CRD exists.
func (s *Server) serves(group string, r ref) bool {
	driver, isConfig := strings.CutSuffix(r.resource, "configs")
	return group == r.group() && (group != configGroup || isConfig && tree.Get[bool](s.objects[ref{drivers, "", driver}], "active"))
}

func (s *Server) refs(resource, namespace string) (found []ref) {
	for r := range s.objects {
		if r.resource == resource && cmp.Or(namespace, r.namespace) == r.namespace {
			found = append(found, r)
		}
	}
	slices.SortFunc(found, func(a, b ref) int { return cmp.Or(cmp.Compare(a.namespace, b.namespace), cmp.Compare(a.name, b.name)) })
	return found
}

// may reports whether the user has rights on an object, or on its cluster.
func (s *Server) may(user string, r ref) bool {
	if r.resource == machines || r.resource == snapshots {
		r = ref{clusters, r.namespace, tree.Get[string](s.objects[r], "spec", "clusterName")}
	}
	if r.resource == controlPlanes && s.since("2.15") {
		r.resource = clusters
	}
	return user == admin || s.readers[r] == user
}

// copyOf returns an object as JSON would give it back. Most of one needs no such trip.
func copyOf(object tree.Map) tree.Map {
	if object == nil {
		return nil
	}
	copied := make(tree.Map, len(object))
	for key, value := range object {
		copied[key] = copyValue(value)
	}
	return copied
}

func copyValue(value any) any {
	switch value := value.(type) {
	case nil, string, bool, int64:
		return value
	case tree.Map:
		if value != nil {
			return copyOf(value)
		}
	case []any:
		if value != nil {
			copied := make([]any, len(value))
			for i, item := range value {
				copied[i] = copyValue(item)
			}
			return copied
		}
	}
	return tree.From(tree.Map{"": value})[""]
}

// at returns the object at a path, which it makes if need be.
func at(object tree.Map, path ...string) tree.Map {
	for _, key := range path {
		if tree.Get[tree.Map](object, key) == nil {
			object[key] = tree.Map{}
		}
		object = object[key].(tree.Map)
	}
	return object
}

// stamp sets the metadata that the API server keeps.
func (s *Server) stamp(r ref, object tree.Map) {
	old, meta := s.objects[r], at(object, "metadata")
	content := func(object tree.Map) tree.Map {
		object = maps.Clone(object)
		delete(object, "metadata")
		delete(object, "status")
		return object
	}
	generation := tree.Get[int64](old, "metadata", "generation")
	if !reflect.DeepEqual(content(old), content(object)) {
		generation++
	}
	meta["name"], meta["namespace"], meta["generation"], meta["creationTimestamp"] = r.name, r.namespace, generation, timestamp
	meta["uid"] = cmp.Or(tree.Get[string](old, "metadata", "uid"), s.name("uid-"))
}

// store gives the object a new resourceVersion if it changed.
func (s *Server) store(r ref, object tree.Map) {
	object = copyOf(object)
	s.stamp(r, object)
	at(object, "metadata")["resourceVersion"] = tree.Get[any](s.objects[r], "metadata", "resourceVersion")
	if !reflect.DeepEqual(object, s.objects[r]) {
		s.serial++
		at(object, "metadata")["resourceVersion"] = strconv.Itoa(s.serial)
		s.objects[r] = object
	}
}

// edit changes an object as a controller does, if it still exists.
func (s *Server) edit(r ref, change func(tree.Map)) {
	if object := copyOf(s.objects[r]); object != nil {
		if change(object); !reflect.DeepEqual(object, s.objects[r]) {
			s.store(r, object)
		}
	}
}

func (s *Server) read(c call, r ref) reply {
	switch {
	case !s.may(c.user, r):
		return r.fail(http.StatusForbidden, "Forbidden", "is forbidden: User "+strconv.Quote(c.user)+" has no rights on it")
	case s.objects[r] == nil:
		return r.fail(http.StatusNotFound, "NotFound", "not found")
	}
	return ok(copyOf(s.objects[r]))
}

func (s *Server) create(c call, r ref, dryRun bool) reply {
	if c.body == nil {
		return fail(http.StatusBadRequest, "BadRequest", "the body is not a JSON object")
	}
	meta := at(c.body, "metadata")
	r.name = cmp.Or(tree.Get[string](meta, "name"), s.name(tree.Get[string](meta, "generateName")))
	if !strings.HasPrefix(r.namespace, "fleet-") {
		return reply{status: http.StatusNotFound, body: failure{"NotFound", "namespaces " + strconv.Quote(r.namespace) + " not found",
			tree.Map{"name": r.namespace, "kind": "namespaces"}}}
	}
	meta["name"] = r.name
	delete(c.body, "status")
	answer := s.admit(c, r, nil, dryRun)
	if answer.failed() {
		return answer
	} else if s.objects[r] != nil {
		return r.fail(http.StatusConflict, "AlreadyExists", "already exists")
	}
	if answer.status = http.StatusCreated; !dryRun {
		s.later(func() { s.readers[r] = c.user })
	}
	return s.commit(r, c.body, dryRun, answer)
}

func (s *Server) replace(c call, r ref, dryRun bool) reply {
	old := s.objects[r]
	if answer := s.read(c, r); answer.failed() {
		return answer
	}
	switch version := tree.Get[string](c.body, "metadata", "resourceVersion"); version {
	case "":
		return r.fail(http.StatusUnprocessableEntity, "Invalid",
			"is invalid: metadata.resourceVersion: must be specified for an update")
	case tree.Get[string](old, "metadata", "resourceVersion"):
	default:
		return r.fail(http.StatusConflict, "Conflict", "cannot be written: the object has been modified")
	}
	if delete(c.body, "status"); old["status"] != nil {
		c.body["status"] = old["status"]
	}
	answer := s.admit(c, r, old, dryRun)
	if answer.failed() {
		return answer
	}
	return s.commit(r, c.body, dryRun, answer)
}

func (s *Server) commit(r ref, object tree.Map, dryRun bool, answer reply) reply {
	if dryRun {
		s.stamp(r, object)
		answer.body = copyOf(object)
		return answer
	}
	s.store(r, object)
	s.changed(r)
	answer.body = copyOf(s.objects[r])
	return answer
}

func (s *Server) patch(c call, r ref, dryRun bool) reply {
	if answer := s.read(c, r); answer.failed() {
		return answer
	}
	document, _ := json.Marshal(s.objects[r]) // it came from JSON
	var err error
	switch c.Header.Get("Content-Type") {
	case "application/merge-patch+json":
		document, err = jsonpatch.MergePatch(document, c.data)
	case "application/json-patch+json":
		var operations jsonpatch.Patch
		if operations, err = jsonpatch.DecodePatch(c.data); err == nil {
			document, err = operations.Apply(document)
		}
	default:
		return fail(http.StatusUnsupportedMediaType, "UnsupportedMediaType", "send a JSON patch or a merge patch")
	}
	if c.body = tree.From(json.RawMessage(document)); err != nil || c.body == nil {
		return r.fail(http.StatusUnprocessableEntity, "Invalid", "cannot be patched")
	}
	return s.replace(c, r, dryRun)
}

func (s *Server) remove(c call, r ref, uid string, dryRun bool) reply {
	answer := s.read(c, r)
	if answer.failed() {
		return answer
	}
	meta := at(answer.body.(tree.Map), "metadata")
	if uid != "" && uid != meta["uid"] {
		return r.fail(http.StatusConflict, "Conflict", "cannot be deleted: the UID in the precondition does not match")
	}
	meta["deletionTimestamp"], meta["deletionGracePeriodSeconds"] = timestamp, 0
	if !dryRun {
		s.store(r, answer.body.(tree.Map))
		s.later(func() { s.tearDown(r) })
	}
	return answer
}
