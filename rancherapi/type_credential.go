package rancherapi

import (
	"maps"
	"reflect"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

// CloudCredential is what a node driver, or etcd's S3 client, logs in with. For
// a driver without a type in this package, fill in the fields yourself.
type CloudCredential struct {
	// Name is what clusters in the same declaration call it. Rancher does not keep
	// names unique.
	Name string `json:"name"`
	// Driver is a node driver, such as amazonec2, or s3.
	Driver      string `json:"driver"`
	Description string `json:"description,omitempty"`
	// Fields are the values that Rancher shows again. Those left out are kept.
	Fields map[string]string `json:"fields,omitempty"`
	// Secrets are the values that are never shown.
	Secrets Secrets `json:"-"`
	// Env names, by field, the variable from which [Declaration.WithEnv] takes a secret.
	Env map[string]string `json:"env,omitempty"`

	// ID, such as cattle-global-data:cc-g9xrz, is given by Rancher.
	ID string `json:"id,omitempty"`
	// Digest is stored beside the secrets, to tell later whether they changed. A plan empties it if they have.
	Digest string `json:"-"`
	// Undelivered is stored beside them too. For each cluster whose etcd used the credential
	// when it changed, it holds the time of the condition Updated. While that stays, the
	// servers have the old values.
	Undelivered map[string]string `json:"undelivered,omitempty"`
}

// Secrets are values by field. They do not show when printed.
type Secrets map[string]string

// Amazonec2Credential logs in to AWS.
type Amazonec2Credential struct {
	AccessKey     string `json:"accessKey,omitempty"`
	SecretKey     string `json:"secretKey,omitempty"`
	DefaultRegion string `json:"defaultRegion,omitempty"`
}

// AzureCredential is a service principal.
type AzureCredential struct {
	ClientID       string `json:"clientId,omitempty"`
	ClientSecret   string `json:"clientSecret,omitempty"`
	SubscriptionID string `json:"subscriptionId,omitempty"`
	TenantID       string `json:"tenantId,omitempty"`
	Environment    string `json:"environment,omitempty"`
}

// DigitaloceanCredential logs in to DigitalOcean.
type DigitaloceanCredential struct {
	AccessToken string `json:"accessToken,omitempty"`
}

// HarvesterCredential logs in to a Harvester cluster.
type HarvesterCredential struct {
	ClusterType       string `json:"clusterType,omitempty"`
	ClusterID         string `json:"clusterId,omitempty"`
	KubeconfigContent string `json:"kubeconfigContent,omitempty"`
}

// LinodeCredential logs in to Linode.
type LinodeCredential struct {
	Token string `json:"token,omitempty"`
}

// OpenstackCredential is the password of the user that the machine config names.
type OpenstackCredential struct {
	Password string `json:"password,omitempty"`
}

// VmwarevsphereCredential logs in to a vCenter.
type VmwarevsphereCredential struct {
	Username    string `json:"username,omitempty"`
	Password    string `json:"password,omitempty"`
	VCenter     string `json:"vcenter,omitempty"`
	VCenterPort string `json:"vcenterPort,omitempty"`
}

// S3Credential logs in to the store of etcd snapshots.
type S3Credential struct {
	AccessKey            string `json:"accessKey,omitempty"`
	SecretKey            string `json:"secretKey,omitempty"`
	DefaultRegion        string `json:"defaultRegion,omitempty"`
	DefaultEndpoint      string `json:"defaultEndpoint,omitempty"`
	DefaultEndpointCA    string `json:"defaultEndpointCA,omitempty"`
	DefaultSkipSSLVerify string `json:"defaultSkipSSLVerify,omitempty"`
	DefaultBucket        string `json:"defaultBucket,omitempty"`
	DefaultFolder        string `json:"defaultFolder,omitempty"`
}

// DriverCredential is the set of credentials that have a type.
type DriverCredential interface {
	Amazonec2Credential | AzureCredential | DigitaloceanCredential | HarvesterCredential |
		LinodeCredential | OpenstackCredential | VmwarevsphereCredential | S3Credential
}

var driverCredentials = []reflect.Type{
	reflect.TypeFor[Amazonec2Credential](), reflect.TypeFor[AzureCredential](),
	reflect.TypeFor[DigitaloceanCredential](), reflect.TypeFor[HarvesterCredential](),
	reflect.TypeFor[LinodeCredential](), reflect.TypeFor[OpenstackCredential](),
	reflect.TypeFor[VmwarevsphereCredential](), reflect.TypeFor[S3Credential](),
}

// NewCloudCredential returns a credential with the fields that are set.
func NewCloudCredential[T DriverCredential](name string, fields T) CloudCredential {
	c := CloudCredential{Name: name, Driver: driverOf(reflect.TypeFor[T]()), Fields: map[string]string{}, Secrets: Secrets{}}
	for field, value := range tree.Fields(fields) {
		if rke.IsSecretField(field) {
			c.Secrets[field] = value.(string)
		} else {
			c.Fields[field] = value.(string)
		}
	}
	return c
}

func driverOf(credential reflect.Type) string {
	return strings.ToLower(strings.TrimSuffix(credential.Name(), "Credential"))
}

// credentialFields returns the fields of a driver, or nil if it has no type here.
func credentialFields(driver string) []string {
	if t, ok := find(driverCredentials, func(t reflect.Type) bool { return driverOf(t) == driver }); ok {
		return slices.Sorted(maps.Keys(tree.Defaults(t)))
	}
	return nil
}

func (c CloudCredential) object() string { return daytwo.ObjectName("CloudCredential", "", c.Name) }
