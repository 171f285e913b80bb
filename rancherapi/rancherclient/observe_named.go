package rancherclient

import (
	"context"
	"net/url"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

// coreAPI is only ever asked for tables, so that no Secret's data is sent.
const (
	coreAPI = "/k8s/clusters/local/api/v1/"
	asTable = "application/json;as=Table;v=v1;g=meta.k8s.io"
)

// notRanchersOwn leaves out the Secrets that Rancher keeps for each machine, so that the list does not grow with the fleet.
const notRanchersOwn = "type!=rke.cattle.io/machine-plan,type!=rke.cattle.io/machine-state,type!=rke.cattle.io/bootstrap," +
	"type!=rke.cattle.io/cluster-state,type!=kubernetes.io/service-account-token,type!=helm.sh/release.v1"

type namedHead struct {
	Metadata struct {
		Name        string                `json:"name"`
		Annotations rancherapi.Authorized `json:"annotations"`
	} `json:"metadata"`
}

type tableRow struct {
	// Cells are a Secret's name, type, number of keys and age.
	Cells  []any     `json:"cells"`
	Object namedHead `json:"object"`
}

// observeNamed makes one list call for each kind and namespace in which the declaration names an object.
func (c *Client) observeNamed(ctx context.Context, s *rancherapi.Snapshot, d rancherapi.Declaration) error {
	wanted := sets.New(d.NamedObjects()...)
	for _, kind := range []struct {
		name      string
		into      *[]rancherapi.NamedObject
		readError *string
	}{
		{"Secret", &s.Secrets, &s.Unread.Secrets}, {"ConfigMap", &s.ConfigMaps, &s.Unread.ConfigMaps},
		{podSecurityTemplates.kind, &s.PodSecurityTemplates, &s.Unread.PodSecurityTemplates},
	} {
		namespaces := sets.New[string]()
		for object := range wanted {
			if object.Kind == kind.name {
				namespaces.Insert(object.Namespace)
			}
		}
		for _, namespace := range sets.List(namespaces) {
			all, err := c.listNamed(ctx, kind.name, namespace)
			if err != nil {
				*kind.into = nil
				if err := unread(ctx, kind.readError, err); err != nil {
					return err
				}
				break
			}
			*kind.into = append(slices.DeleteFunc(all, func(o rancherapi.NamedObject) bool {
				return !wanted.Has(rancherapi.NamedObject{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name})
			}), *kind.into...)
		}
	}
	return nil
}

var podSecurityTemplates = resource{"management.cattle.io", "PodSecurityAdmissionConfigurationTemplate"}

func (c *Client) listNamed(ctx context.Context, kind, namespace string) ([]rancherapi.NamedObject, error) {
	found := []rancherapi.NamedObject{}
	if kind == podSecurityTemplates.kind { // the Kubernetes proxy refuses this group to standard users
		heads, err := visible[namedHead](ctx, c, podSecurityTemplates, "", nil)
		for _, head := range heads {
			found = append(found, rancherapi.NamedObject{Kind: kind, Name: head.Metadata.Name})
		}
		return found, err
	}
	query := url.Values{"limit": {"500"}}
	if kind == "Secret" {
		query.Set("fieldSelector", notRanchersOwn)
	}
	rows, err := list[tableRow](ctx, c, coreAPI+"namespaces/"+url.PathEscape(namespace)+"/"+resource{kind: kind}.plural(), query)
	for _, row := range rows {
		object := rancherapi.NamedObject{Kind: kind, Namespace: namespace, Name: row.Object.Metadata.Name, Authorized: row.Object.Metadata.Annotations}
		if kind == "Secret" {
			object.Type = corev1.SecretType(tree.Get[string](row.Cells, "[1]"))
		}
		found = append(found, object)
	}
	return found, err
}
