package initnodetest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

// RoundTripper is a function as an [http.RoundTripper].
type RoundTripper func(*http.Request) (*http.Response, error)

// RoundTrip calls the function.
func (f RoundTripper) RoundTrip(request *http.Request) (*http.Response, error) { return f(request) }

// Bridged passes each call of a fake client through wrap, as a request would go.
func Bridged(c client.WithWatch, wrap faults.Wrap) client.Client {
	path := func(o runtime.Object, name string) string {
		return "/" + o.GetObjectKind().GroupVersionKind().GroupKind().String() + "/" + name
	}
	return interceptor.NewClient(c, interceptor.Funcs{
		Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, o client.Object, _ ...client.GetOption) error {
			return bridge(ctx, wrap, "GET", path(o, key.Name), o, func() error { return c.Get(ctx, key, o) })
		},
		List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, opts ...client.ListOption) error {
			var query string
			if selector := new(client.ListOptions).ApplyOptions(opts).LabelSelector; selector != nil {
				query = "?" + url.QueryEscape(selector.String())
			}
			return bridge(ctx, wrap, "GET", path(list, query), list, func() error { return c.List(ctx, list, opts...) })
		},
		Patch: func(ctx context.Context, c client.WithWatch, o client.Object, p client.Patch, _ ...client.PatchOption) error {
			return bridge(ctx, wrap, "PATCH", path(o, o.GetName()), o, func() error { return c.Patch(ctx, o, p) })
		},
		Delete: func(ctx context.Context, c client.WithWatch, o client.Object, opts ...client.DeleteOption) error {
			return bridge(ctx, wrap, "DELETE", path(o, o.GetName()), o, func() error { return c.Delete(ctx, o, opts...) })
		},
	})
}

// bridge makes one call, and reads the reply that wrap has put in its place as a real client would.
func bridge(ctx context.Context, wrap faults.Wrap, method, uri string, into runtime.Object, call func() error) error {
	request, err := http.NewRequestWithContext(ctx, method, uri, http.NoBody)
	if err = cmp.Or(err, ctx.Err()); err != nil {
		return err
	}
	var called bool
	var failure error
	response, err := wrap(RoundTripper(func(*http.Request) (*http.Response, error) {
		if called, failure = true, call(); failure != nil {
			return nil, failure
		}
		body, err := json.Marshal(into)
		return &http.Response{StatusCode: http.StatusOK, Body: io.NopCloser(bytes.NewReader(body))}, err
	})).RoundTrip(request)
	if failure != nil {
		return failure
	} else if err != nil {
		return &url.Error{Op: method, URL: uri, Err: err}
	}
	defer response.Body.Close()
	switch {
	case response.StatusCode == http.StatusTooManyRequests:
		return apierrors.NewTooManyRequests("throttled", 0)
	case response.StatusCode != http.StatusOK:
		refusal := &apierrors.StatusError{}
		return cmp.Or(json.NewDecoder(response.Body).Decode(&refusal.ErrStatus), error(refusal))
	case !called:
		return json.NewDecoder(response.Body).Decode(into)
	default:
		return nil
	}
}

// Meddle is a [faults.World]'s: it annotates the object that is about to be written.
func (r *Rancher) Meddle(t testkit.T) func(faults.Request) func() error {
	return func(write faults.Request) func() error {
		uri, _, _ := strings.Cut(write.URI, "?")
		o := r.object("provisioning.cattle.io/v1", "Cluster", path.Base(uri), nil, nil)
		if write.Method == http.MethodDelete {
			o = r.object(r.capi(), "Machine", o.GetName(), nil, nil)
		} else if strings.HasSuffix(uri, "-machine-plan") {
			o = r.object("v1", "Secret", o.GetName(), nil, nil)
		}
		const key = "example.com/meddled"
		r.patch(t, o, `{"metadata":{"annotations":{%q:"yes"}}}`, key)
		return func() error {
			if err := r.Client.Get(context.Background(), client.ObjectKeyFromObject(o), o); err != nil || note(o, key) != "" {
				return client.IgnoreNotFound(err)
			}
			return fmt.Errorf("%s has lost %s", o.GetName(), key)
		}
	}
}
