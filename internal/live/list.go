package live

import (
	"context"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/internal/input"
)

// Each visits the objects of an empty list's kind page by page, so that they are never all in memory.
func Each(ctx context.Context, r client.Reader, empty client.ObjectList, visit func(runtime.Object) error, filter ...client.ListOption) error {
	pages := pager.New(func(ctx context.Context, o metav1.ListOptions) (runtime.Object, error) {
		page := empty.DeepCopyObject().(client.ObjectList)
		err := r.List(ctx, page, append(slices.Clip(filter), client.Limit(o.Limit), client.Continue(o.Continue))...)
		if err == nil && page.GetContinue() == input.CacheContinue { // a cache stops at the limit, and cannot go on
			page = empty.DeepCopyObject().(client.ObjectList)
			err = r.List(ctx, page, filter...)
			page.SetContinue("")
		}
		return page, err
	})
	pages.PageBufferSize = 0
	return pages.EachListItem(ctx, metav1.ListOptions{}, visit)
}
