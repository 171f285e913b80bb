package rancherapi

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/tree"
)

// variable matches what a shell or envsubst would fill in. Within other text it takes only
// capitals, since nginx and containerd have ${names} of their own.
var variable = regexp.MustCompile(`^\$\{([A-Za-z_]\w*)\}$|\$\{[A-Z][A-Z0-9_]*(:?-[^}]*)?\}|^\$[A-Z][A-Z0-9_]+$`)

// checkVariables leaves scripts, manifests and files alone: their variables are their own.
func (f *findings) checkVariables(object string, fields tree.Map) {
	for path, text := range tree.Texts(fields) {
		if !strings.Contains(text, "$") || strings.Contains(text, "\n") || slices.ContainsFunc(path, fileField.MatchString) ||
			slices.Contains(path, "rewrite") {
			continue
		}
		if match := variable.FindStringSubmatch(text); match != nil {
			what := "a variable" // the rest of the text may be a secret
			if match[1] != "" {
				what = "the variable " + match[1]
			}
			f.warn(CodeVariableNotExpanded, object, fmt.Sprintf("%s holds %s, which nothing fills in: it would be stored and used as text.", path, what),
				"Write the value, or run the file through envsubst. Only a whole value of a cloud credential is read from the environment.")
		}
	}
}

// checkHost finds a URL where only a host and a port may stand. It does not repeat the value, which may hold a password.
func (f *findings) checkHost(object, field, value, effect string) {
	if strings.Contains(strings.TrimSuffix(value, "/"), "/") {
		f.warn(CodeInvalidValue, object, field+" is written as a URL. "+effect, "Write only the host and the port, without https:// or a path.")
	}
}

func (v *validator) checkHosts() {
	c := v.cluster
	// pkg/kubeconfig of Rancher puts https:// before it.
	if ace := c.Spec.LocalClusterAuthEndpoint; ace.Enabled && strings.Contains(ace.FQDN, "://") {
		v.checkHost(c.object(), "localClusterAuthEndpoint.fqdn", ace.FQDN, "Kubeconfigs would get an address that does not work.")
	}
	// configForHost and getHostConfigs, in pkg/agent/containerd/config.go of k3s-io/k3s, take the keys for hosts.
	registries := c.rke().Registries
	for _, host := range slices.AppendSeq(slices.Collect(maps.Keys(registries.Mirrors)), maps.Keys(registries.Configs)) {
		if strings.Contains(host, "://") {
			v.checkHost(c.object(), "A registry's name in registries", host, "No image or endpoint matches it, so its entry is never used.")
		}
	}
	// NewClient, in pkg/common/vclib/connection.go of kubernetes/cloud-provider-vsphere, joins it with the port.
	if host := tree.Get[string](tree.Map(c.rke().ChartValues), "rancher-vsphere-cpi", "vCenter", "host"); strings.Contains(host, "://") {
		v.warn(CodeInvalidValue, c.object(), "chartValues.rancher-vsphere-cpi.vCenter.host is written as a URL."+uninitialized,
			"Write only the host. A port goes in vCenter.port.")
	}
	for _, kind := range c.kinds {
		// Rancher puts it before the name of the installer's image: pkg/provisioningv2/image.
		if registry := kind.text("system-default-registry"); strings.Contains(registry, "://") {
			v.checkHost(c.object(), "system-default-registry", registry, "No image name can begin with that, so nodes cannot install.")
		}
	}
}

// GetClient in pkg/etcd/s3/s3.go of k3s-io/k3s hands the endpoint to minio as it is, and needs a bucket.
const noUpload = "No etcd snapshot will reach the bucket, and only the log of RKE2 or K3s on the etcd nodes says so."

// checkS3 takes what the cluster leaves out from its credential, as Rancher's pkg/capr/planner/s3args.go does.
// The cluster still names a declared credential by its name.
func (p *planner) checkS3(c Cluster) {
	s3 := c.rke().Etcd.S3
	if s3.Bucket+s3.Endpoint+s3.Folder+s3.Region+s3.CloudCredentialName == "" {
		return
	}
	declared, isDeclared := p.credentials[s3.CloudCredentialName]
	stored, isStored := find(p.live.Credentials, func(c CloudCredential) bool { return c.ID == cmp.Or(declared.ID, s3.CloudCredentialName) })
	defaults := with(stored.Fields, with(declared.Fields, declared.Secrets))
	if s3.Endpoint != "" {
		p.checkHost(c.object(), "etcd.s3.endpoint", s3.Endpoint, noUpload)
	} else if declared.Fields["defaultEndpoint"] == "" { // else the credential has the finding
		p.checkHost(c.object(), "The defaultEndpoint of etcd's S3 credential", defaults["defaultEndpoint"], noUpload)
	}
	known := s3.CloudCredentialName == "" || isStored || isDeclared && !p.live.FromFiles
	if bucket := cmp.Or(s3.Bucket, defaults["defaultBucket"], declared.Env["defaultBucket"]); strings.Contains(bucket, "/") {
		p.warn(CodeInvalidValue, c.object(), "The S3 bucket is written as a URL or a path. "+noUpload, "Write only the bucket's name, and put the rest in etcd.s3.folder.")
	} else if bucket == "" && known {
		p.warn(CodeInvalidValue, c.object(), "Neither etcd.s3 nor its credential names a bucket. "+noUpload, "Set etcd.s3.bucket.")
	}
}

func (f *findings) checkCredentialText(c CloudCredential) {
	f.checkHost(c.object(), "defaultEndpoint", c.Fields["defaultEndpoint"], noUpload)
	for field, value := range c.Fields {
		f.checkVariables(c.object(), tree.Map{field: value})
	}
}
