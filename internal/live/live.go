// Package live makes a caller's client read from the API server. A manager's client
// starts an informer for each kind that it is asked for: that hangs without the right
// to watch, holds every such object in memory, and answers with old state.
package live

import (
	"context"
	"reflect"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/internal/input"
)

// Client returns c or, if that has a cache, a client that passes it by. Owner names the
// adapter in an error.
func Client(owner string, c client.Client) (client.Client, error) {
	cached, err := Cached(owner, c)
	if cached {
		c = bypass{c}
	}
	return c, err
}

// Reader is [Client] for an adapter that only reads. A cache itself is returned as it is.
func Reader(owner string, r client.Reader) (client.Reader, error) {
	if c, ok := r.(client.Client); ok || r == nil {
		return Client(owner, c)
	}
	return r, nil
}

// Cached reports whether a client serves typed objects from a cache. It is an error if
// there is no client, or no way past its cache.
func Cached(owner string, c client.Client) (bool, error) {
	if c == nil {
		return false, input.Errorf("the %s has no Client", owner)
	}
	caching := findCaching(reflect.ValueOf(c))
	if !caching.IsValid() {
		return false, nil
	}
	if all := caching.FieldByName("cacheUnstructured"); all.Kind() == reflect.Bool && all.Bool() {
		return false, input.Errorf("the %s's Client caches unstructured objects too, so it cannot read the present state; "+
			"give it client.New(mgr.GetConfig(), client.Options{})", owner)
	}
	return true, nil
}

// findCaching returns the client of controller-runtime's that c is or wraps, if that has a
// cache. Its API has no way to ask, and trying would start the informer.
func findCaching(c reflect.Value) (none reflect.Value) {
	if c = reflect.Indirect(c); c.Kind() != reflect.Struct {
		return none
	}
	for field, value := range c.Fields() {
		if value.Kind() != reflect.Interface || value.IsNil() {
			continue
		}
		if field.Name == "cache" {
			return c
		}
		if field.Type.Implements(reflect.TypeFor[client.Client]()) {
			if inner := findCaching(value.Elem()); inner.IsValid() {
				return inner
			}
		}
	}
	return none
}

// bypass asks for everything as unstructured, which a caching client fetches.
type bypass struct{ client.Client }

func (b bypass) Get(ctx context.Context, key client.ObjectKey, into client.Object, options ...client.GetOption) error {
	return through(b, into, &unstructured.Unstructured{}, func(loose client.Object) error { return b.Client.Get(ctx, key, loose, options...) })
}

func (b bypass) List(ctx context.Context, into client.ObjectList, options ...client.ListOption) error {
	return through(b, into, &unstructured.UnstructuredList{}, func(loose client.ObjectList) error { return b.Client.List(ctx, loose, options...) })
}

func through[O runtime.Object](c client.Client, into O, loose runtime.Unstructured, read func(O) error) error {
	if _, already := runtime.Object(into).(runtime.Unstructured); already {
		return read(into)
	}
	kind, err := c.GroupVersionKindFor(into)
	if err != nil {
		return err
	}
	loose.GetObjectKind().SetGroupVersionKind(kind)
	if err := read(loose.(O)); err != nil {
		return err
	}
	return runtime.DefaultUnstructuredConverter.FromUnstructured(loose.UnstructuredContent(), into)
}
