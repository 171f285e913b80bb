package checkup

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/live"
)

// management is what a cluster holds about others. Each kind is listed once for the whole fleet,
// and as a client it answers the patcher's lists from that.
type management struct {
	client.Client
	lists map[schema.GroupKind]list

	members []*member
	// clustersErr means that there may be more members.
	clustersErr, initNodeErr, templatesErr error
}

type list struct {
	mapping *meta.RESTMapping
	items   []unstructured.Unstructured
	err     error
}

// readManagement fails only if the cluster does not answer at all.
func readManagement(ctx context.Context, c client.Client, o Options) (*management, error) {
	if _, err := c.RESTMapper().RESTMapping(nodeKind, "v1"); err != nil {
		return nil, err
	}
	m := &management{Client: c, lists: map[schema.GroupKind]list{}}
	objects, err := m.read(ctx, o, rancherKind, clusterKind)
	m.clustersErr = err
	members, err := membersOf(objects, nil)
	if err != nil {
		return nil, err
	}
	if slices.ContainsFunc(members, func(m *member) bool { return m.clusterAPI }) {
		m.list(ctx, o, machineKind) // the patcher reports a failure
		m.list(ctx, o, configKind)
	}
	if slices.ContainsFunc(members, func(m *member) bool { return m.clusterAPI && !m.provisioned() }) {
		var templates []input.Object
		templates, m.templatesErr = m.read(ctx, o, slices.Concat(workerKinds, templateKinds)...)
		objects = append(objects, templates...)
	}
	var initNodes []initnode.Snapshot
	switch observer := (mover.Mover{Client: c}); {
	case !slices.ContainsFunc(members, func(m *member) bool { return m.provisioned() && o.selects(m.NamespacedName) }):
	case o.Only.Name == "":
		initNodes, m.initNodeErr = observer.ObserveAll(ctx, o.Only.Namespace, nil)
	default: // this reads the probes too
		var one initnode.Snapshot
		if one, m.initNodeErr = observer.Observe(ctx, o.Only); m.initNodeErr == nil {
			initNodes = append(initNodes, one)
		}
	}
	m.members, err = membersOf(objects, initNodes)
	m.members = slices.DeleteFunc(m.members, func(m *member) bool { return !o.selects(m.NamespacedName) })
	return m, err
}

// read returns the objects of those kinds that are served.
func (m *management) read(ctx context.Context, o Options, kinds ...schema.GroupKind) (objects []input.Object, failed error) {
	for _, kind := range kinds {
		l := m.list(ctx, o, kind)
		if l.err != nil && !meta.IsNoMatchError(l.err) {
			failed = errors.Join(failed, l.err)
		}
		for _, item := range l.items {
			data, err := item.MarshalJSON()
			failed = errors.Join(failed, err)
			objects = append(objects, input.Object{
				Document:   input.Document{Place: "namespace " + item.GetNamespace(), JSON: data},
				APIVersion: item.GetAPIVersion(), Kind: item.GetKind(), Namespace: item.GetNamespace(), Name: item.GetName(),
			})
		}
	}
	return objects, failed
}

func (m *management) list(ctx context.Context, o Options, kind schema.GroupKind) list {
	l, listed := m.lists[kind]
	if listed {
		return l
	}
	l.mapping, l.err = m.Client.RESTMapper().RESTMapping(kind)
	if l.err == nil {
		empty := &unstructured.UnstructuredList{}
		empty.SetGroupVersionKind(l.mapping.GroupVersionKind.GroupVersion().WithKind(kind.Kind + "List"))
		err := live.Each(ctx, m.Client, empty, func(object runtime.Object) error {
			item := object.(*unstructured.Unstructured)
			item.SetManagedFields(nil)
			l.items = append(l.items, *item)
			return nil
		}, client.InNamespace(o.Only.Namespace))
		if err != nil {
			l.items, l.err = nil, fmt.Errorf("listing %s: %w", kind, err)
		}
	}
	m.lists[kind] = l
	return l
}

// List fills an unstructured list with objects that the caller must not change.
func (m *management) List(_ context.Context, into client.ObjectList, options ...client.ListOption) error {
	page, ok := into.(*unstructured.UnstructuredList)
	namespace := new(client.ListOptions).ApplyOptions(options).Namespace
	for kind, l := range m.lists {
		if ok && page.GroupVersionKind().GroupKind() == (schema.GroupKind{Group: kind.Group, Kind: kind.Kind + "List"}) {
			page.Items = slices.DeleteFunc(slices.Clone(l.items), func(item unstructured.Unstructured) bool {
				return namespace != "" && item.GetNamespace() != namespace
			})
			return l.err
		}
	}
	return fmt.Errorf("%s was not read from the management cluster", into.GetObjectKind().GroupVersionKind().Kind)
}

func (m *management) RESTMapper() meta.RESTMapper { return mapper{m.Client.RESTMapper(), m.lists} }

// mapper saves asking the server again, for each cluster, about a kind that it does not serve.
type mapper struct {
	meta.RESTMapper
	lists map[schema.GroupKind]list
}

func (m mapper) RESTMapping(kind schema.GroupKind, versions ...string) (*meta.RESTMapping, error) {
	if l, listed := m.lists[kind]; listed {
		return l.mapping, l.err
	}
	return m.RESTMapper.RESTMapping(kind, versions...)
}
