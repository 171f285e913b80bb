package catalog

import "regexp"

// Registry is a cloud's image registry, and the program that logs in to it once
// the kubelet no longer does.
type Registry struct {
	Name, Binary, Project string
	// LoginRemoved is the first minor whose kubelet cannot log in by itself.
	LoginRemoved int
	Image        *regexp.Regexp
	Hosts, Args  []string
}

// Registries is by cloud.
var Registries = map[string]Registry{
	aws: {
		"ECR", "ecr-credential-provider", "kubernetes/cloud-provider-aws", 27,
		regexp.MustCompile(`^\d+\.dkr\.ecr[^/]*/`),
		[]string{"*.dkr.ecr.*.amazonaws.com", "*.dkr.ecr.*.amazonaws.com.cn", "*.dkr.ecr-fips.*.amazonaws.com"}, nil,
	},
	azure: {
		"ACR", "acr-credential-provider", "kubernetes-sigs/cloud-provider-azure", 30,
		regexp.MustCompile(`^[^/]+\.azurecr\.\w+/`),
		[]string{"*.azurecr.io", "*.azurecr.cn", "*.azurecr.us"}, []string{"/etc/kubernetes/azure.json"},
	},
	gce: {
		"Google's registries", "auth-provider-gcp", "kubernetes/cloud-provider-gcp", 31,
		regexp.MustCompile(`^((us\.|eu\.|asia\.)?gcr\.io|[^/]+\.pkg\.dev)/`),
		[]string{"gcr.io", "*.gcr.io", "*.pkg.dev"}, []string{"get-credentials"},
	},
}

// CredentialAPI is the newest version of the kubelet's plugin API.
var CredentialAPI = ByMinor{20: "v1alpha1", 24: "v1beta1", 26: "v1"}
