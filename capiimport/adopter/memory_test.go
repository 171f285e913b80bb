package adopter_test

import (
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"

	"github.com/daytwo/daytwo/internal/testkit"
)

// memory is as much of an API server as a sweep needs, behind a transport: resourceVersions,
// generations, finalizers, preconditions and dry runs. The same jobs run on a real one too.
type memory struct {
	kinds   []metav1.TypeMeta
	uid     types.UID
	objects map[string]*unstructured.Unstructured // by path
	lives   map[string]int
	version int
}

func inMemory(t testkit.T, more ...metav1.TypeMeta) (*world, *memory) {
	m := &memory{kinds: slices.Concat(kinds, more), uid: "hub", objects: map[string]*unstructured.Unstructured{}, lives: map[string]int{}}
	var versions []schema.GroupVersion
	for _, kind := range m.kinds {
		versions = append(versions, kind.GroupVersionKind().GroupVersion())
	}
	mapper := meta.NewDefaultRESTMapper(versions)
	for _, kind := range m.kinds {
		mapper.Add(kind.GroupVersionKind(), meta.RESTScopeNamespace)
	}
	mapper.Add(schema.FromAPIVersionAndKind("apiextensions.k8s.io/v1", "CustomResourceDefinition"), meta.RESTScopeRoot)
	mapper.Add(admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicy"), meta.RESTScopeRoot)
	mapper.Add(admissionv1.SchemeGroupVersion.WithKind("ValidatingAdmissionPolicyBinding"), meta.RESTScopeRoot)
	return worldOn(t, "team", &rest.Config{Host: "http://127.0.0.1", Transport: m, QPS: -1}, mapper), m
}

func (m *memory) RoundTrip(r *http.Request) (*http.Response, error) {
	if err := r.Context().Err(); err != nil {
		return nil, err
	}
	var body []byte
	if r.Body != nil {
		body, _ = io.ReadAll(r.Body)
	}
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	reply, refusal := m.serve(r, body)
	if refusal != nil {
		refusal.ErrStatus.TypeMeta = metav1.TypeMeta{APIVersion: "v1", Kind: "Status"}
		reply = refusal.ErrStatus
		w.WriteHeader(int(refusal.ErrStatus.Code))
	}
	err := json.NewEncoder(w).Encode(reply)
	return w.Result(), err
}

func (m *memory) serve(r *http.Request, body []byte) (any, *apierrors.StatusError) {
	path := strings.TrimSuffix(r.URL.Path, "/status")
	parts := strings.Split(path, "/") // "", apis, group, version, namespaces, namespace, resource, name
	if len(parts) == 5 {
		return m.metadata(parts[4]), nil
	}
	old, next, resource := m.objects[path], &unstructured.Unstructured{}, schema.GroupResource{Group: parts[2], Resource: parts[6]}
	conflict := apierrors.NewConflict(resource, "", fmt.Errorf("%s has been modified", path))
	switch {
	case r.Method == http.MethodGet && len(parts) == 7:
		return m.list(path), nil
	case r.Method == http.MethodPost:
		_ = next.UnmarshalJSON(body)
		if path += "/" + next.GetName(); m.objects[path] != nil {
			return nil, apierrors.NewAlreadyExists(resource, next.GetName())
		}
		next.SetUID(types.UID(next.GetKind() + strings.Repeat("-again", m.lives[next.GetKind()])))
		next.SetGeneration(1)
		m.lives[next.GetKind()]++
	case old == nil:
		return nil, apierrors.NewNotFound(resource, parts[7])
	case r.Method == http.MethodGet:
		return old, nil
	case r.Method == http.MethodDelete:
		var options metav1.DeleteOptions
		_ = json.Unmarshal(body, &options)
		if p := options.Preconditions; p != nil && (*p.UID != old.GetUID() || *p.ResourceVersion != old.GetResourceVersion()) {
			return nil, conflict
		}
		next = old.DeepCopy()
		next.SetDeletionTimestamp(new(metav1.Unix(1, 0)))
	default:
		if r.Method == http.MethodPatch {
			stored, _ := old.MarshalJSON()
			body, _ = jsonpatch.MergePatch(stored, body)
		}
		if _ = next.UnmarshalJSON(body); next.GetResourceVersion() != old.GetResourceVersion() {
			return nil, conflict
		}
		if !reflect.DeepEqual(next.Object["spec"], old.Object["spec"]) {
			next.SetGeneration(old.GetGeneration() + 1)
		}
	}
	if r.URL.Query().Has("dryRun") || reflect.DeepEqual(next, old) {
		return next, nil
	}
	m.version++
	next.SetResourceVersion(strconv.Itoa(m.version))
	if m.objects[path] = next; next.GetDeletionTimestamp() != nil && len(next.GetFinalizers()) == 0 {
		delete(m.objects, path)
	}
	return next, nil
}

func (m *memory) list(path string) *unstructured.UnstructuredList {
	list := &unstructured.UnstructuredList{Object: map[string]any{"apiVersion": "v1", "kind": "List"}}
	for _, key := range slices.Sorted(maps.Keys(m.objects)) {
		if strings.HasPrefix(key, path+"/") {
			list.Items = append(list.Items, *m.objects[key])
		}
	}
	return list
}

func (m *memory) metadata(resource string) metav1.PartialObjectMetadataList {
	list := metav1.PartialObjectMetadataList{TypeMeta: metav1.TypeMeta{APIVersion: "meta.k8s.io/v1", Kind: "PartialObjectMetadataList"}}
	for _, kind := range m.kinds {
		if name := strings.ToLower(kind.Kind) + "s." + kind.GroupVersionKind().Group; resource == "customresourcedefinitions" {
			list.Items = append(list.Items, metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{Name: name, UID: m.uid}})
		}
	}
	slices.SortFunc(list.Items, func(a, b metav1.PartialObjectMetadata) int { return strings.Compare(a.Name, b.Name) })
	return list
}
