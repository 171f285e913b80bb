package source

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// Settings holds keys of an RKE2 or K3s configuration, each with its items.
type Settings map[string][]string

// The keys that are read.
const (
	KeyProviderName   = "cloud-provider-name"
	KeyProviderConfig = "cloud-provider-config"
	KeyNoEmbedded     = "disable-cloud-controller"
	KeyMetadataName   = "node-name-from-cloud-provider-metadata"
	KeyNodeName       = "node-name"
	KeyExternalIP     = "node-external-ip"
	KeyDisable        = "disable"
	KeyEtcdArg        = "etcd-arg"
	// KeyOldManagerArg is K3s's hidden alias of kube-controller-manager-arg.
	KeyOldManagerArg = "kube-controller-arg"
)

var (
	// CloudKeys are the keys whose misspelling is caught.
	CloudKeys = []string{
		KeyProviderName, KeyProviderConfig, KeyNoEmbedded, KeyMetadataName,
		ArgKey(release.APIServer), ArgKey(release.ControllerManager), ArgKey(release.Scheduler), ArgKey(release.Kubelet), ArgKey(release.Proxy),
	}
	// judgedKeys holds every key that is read. No other's value leaves a file or a Node.
	judgedKeys = append([]string{
		KeyNodeName, KeyExternalIP, KeyDisable, KeyEtcdArg, KeyOldManagerArg, release.FlagCredentialConfig,
		DisableKeys[release.APIServer], DisableKeys[release.ControllerManager], DisableKeys[release.Scheduler], DisableKeys[release.Proxy],
	}, CloudKeys...)
	// PathOrReference matches a value that is no secret. In Rancher, cloud-provider-config
	// can also hold the file itself, passwords and all.
	PathOrReference = regexp.MustCompile(`^(/|secret://)\S*$`)
)

// DisableKeys holds the setting that keeps a server from running a component.
var DisableKeys = map[release.Component]string{
	release.APIServer: "disable-apiserver", release.ControllerManager: "disable-controller-manager",
	release.Scheduler: "disable-scheduler", release.Proxy: "disable-kube-proxy",
}

// ArgKey is the setting that holds a component's extra arguments.
func ArgKey(c release.Component) string { return string(c) + "-arg" }

// IsJudgedKey reports whether the key is one that is read.
func IsJudgedKey(key string) bool { return slices.Contains(judgedKeys, strings.TrimSuffix(key, "+")) }

// IsArgKey reports whether the key holds a list of arguments.
func IsArgKey(key string) bool { return strings.HasSuffix(strings.TrimSuffix(key, "+"), "-arg") }

// IsBooleanKey reports whether the key is a switch.
func IsBooleanKey(key string) bool {
	return strings.HasPrefix(key, "disable-") || key == KeyMetadataName
}

// Text returns a key's one value. As on a command line, the last wins.
func (s Settings) Text(key string) string {
	if len(s[key]) == 0 {
		return ""
	}
	return s[key][len(s[key])-1]
}

// On reports whether a switch is on.
func (s Settings) On(key string) bool {
	value, _ := strconv.ParseBool(s.Text(key))
	return value
}

// IntendedKey returns the setting that an unknown key is a slip for, if any.
func IntendedKey(key string) string {
	switch key = strings.TrimSuffix(key, "+"); key {
	case release.FlagProvider:
		return KeyProviderName
	case release.FlagCloudConfig:
		return KeyProviderConfig
	case release.FlagGates:
		return ArgKey(release.Kubelet)
	}
	return release.Nearest(key, CloudKeys, 2)
}
