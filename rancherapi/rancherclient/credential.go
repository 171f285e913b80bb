package rancherclient

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

const (
	credentialsPath  = "/v3/cloudcredentials"
	credentialSuffix = "credentialConfig"
	digestAnnotation = "daytwo.io/secrets-digest"
)

func (c *Client) credentials(ctx context.Context) ([]rancherapi.CloudCredential, error) {
	all, err := list[tree.Map](ctx, c, credentialsPath, nil)
	if err != nil {
		return nil, err
	}
	found := make([]rancherapi.CloudCredential, len(all))
	for i, object := range all {
		found[i] = credentialFrom(object)
	}
	return found, nil
}

func credentialPath(id string) string { return credentialsPath + "/" + url.PathEscape(id) }

func isCredentialID(text string) bool {
	namespace, name, _ := strings.Cut(text, ":")
	return namespace == "cattle-global-data" && name != ""
}

func credentialFrom(object tree.Map) rancherapi.CloudCredential {
	credential := rancherapi.CloudCredential{
		ID: tree.Get[string](object, "id"), Name: tree.Get[string](object, "name"), Fields: map[string]string{},
		Description: tree.Get[string](object, "description"), Digest: tree.Get[string](object, "annotations", digestAnnotation),
		Undelivered: restartingOf(tree.Get[string](object, "annotations", restartingAnnotation)).Clusters,
	}
	for key, config := range object {
		if driver, isConfig := strings.CutSuffix(key, credentialSuffix); isConfig && config != nil {
			credential.Driver = driver
			for field, value := range tree.Get[tree.Map](config) {
				if !rke.IsSecretField(field) {
					credential.Fields[field] = tree.Get[string](value)
				}
			}
		}
	}
	return credential
}

// writeCredential returns the credential as stored. /v3 merges a PUT, and has
// no guard against a concurrent one.
func (c *Client) writeCredential(ctx context.Context, before, desired rancherapi.CloudCredential) (rancherapi.CloudCredential, error) {
	method, path := http.MethodPost, credentialsPath
	var live, stored tree.Map
	if desired.ID != "" {
		method, path = http.MethodPut, credentialPath(desired.ID)
		if err := c.get(ctx, path, &live); isNotFound(err) || err == nil && !reflect.DeepEqual(credentialFrom(live), before) {
			return desired, outdated(path)
		} else if err != nil {
			return desired, err
		}
	}
	fields, annotations := with(desired.Fields, desired.Secrets), with(tree.Get[tree.Map](live, "annotations"), nil)
	if desired.Digest != "" {
		delete(fields, "kubeconfigContent") // Rancher refuses one that it already holds
	}
	if len(desired.Secrets) > 0 {
		annotations[digestAnnotation] = rke.Digest(c.base.Host+"/"+desired.ID, desired.Name, desired.Secrets)
	}
	if len(desired.Undelivered) > 0 {
		annotations[restartingAnnotation] = restarting{Clusters: desired.Undelivered}.annotation()
	}
	body := tree.Map{"type": "cloudCredential", "name": desired.Name, "annotations": annotations,
		desired.Driver + credentialSuffix: tree.From(fields)}
	if desired.Description != before.Description {
		body["description"] = desired.Description
	}
	if err := c.do(ctx, method, path, body, &stored, slices.Collect(maps.Values(desired.Secrets))...); err != nil {
		return desired, err
	}
	return credentialFrom(stored), nil
}

// yieldPolls is how long another apply gets to withdraw its credential.
const yieldPolls = 5

// keepOne settles a race to create a credential, whose name Rancher does not keep unique.
// Whoever sees a namesake withdraws its own and plans again, since the other may have
// looked earlier and gone on. If both see both, the one with the first ID outwaits the other.
func (c *Client) keepOne(ctx context.Context, object string, own rancherapi.CloudCredential) error {
	var rivals []string
	polls := 0
	err := c.poll(ctx, waiting, object, func(ctx context.Context) ([]string, error) {
		all, err := c.credentials(ctx)
		if err != nil {
			return nil, err
		}
		rivals = nil
		for _, other := range all {
			if other.Name == own.Name && other.Driver == own.Driver && other.ID != own.ID {
				rivals = append(rivals, other.ID)
			}
		}
		if polls++; len(rivals) == 0 || slices.Min(rivals) < own.ID || polls > yieldPolls {
			return nil, nil
		}
		return []string{"another apply to withdraw the credential that it made at the same time"}, nil
	})
	if err != nil || len(rivals) == 0 {
		return err
	}
	if err := c.DeleteCredential(ctx, own.ID); err != nil {
		return fmt.Errorf("another apply made %s at the same time, as %s, and %s could not be withdrawn; delete one of them in Rancher: %w",
			object, strings.Join(rivals, ", "), own.ID, err)
	}
	return errReplan
}

// DeleteCredential deletes a cloud credential by its ID. One that a visible
// cluster uses is refused, which Rancher itself does not check for etcd's S3, nor
// for pools before 2.14. One that is already gone is no error for an administrator;
// a standard user gets 403, as for somebody else's.
func (c *Client) DeleteCredential(ctx context.Context, id string) error {
	if !isCredentialID(id) {
		return input.Errorf("%q is not the ID of a credential, which is like cattle-global-data:cc-g9xrz", id)
	}
	all, err := visible[struct {
		Metadata metav1.ObjectMeta `json:"metadata"`
		Spec     json.RawMessage   `json:"spec"`
	}](ctx, c, clusters, "", nil)
	if err != nil {
		return err
	}
	for _, cluster := range all {
		// The text also shows references in fields that are newer than our types.
		if strings.Contains(string(cluster.Spec), strconv.Quote(id)) {
			return fmt.Errorf("%s still uses %s", daytwo.ObjectName(clusters.kind, cluster.Metadata.Namespace, cluster.Metadata.Name), id)
		}
	}
	if err := c.do(ctx, http.MethodDelete, credentialPath(id), nil, nil); !isNotFound(err) {
		return err
	}
	return nil
}
