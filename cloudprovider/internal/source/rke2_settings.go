package source

import (
	"maps"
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

	Hidden = "********"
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
	// In Rancher, cloud-provider-config holds the file itself, passwords and all.
	PathOrReference = regexp.MustCompile(`^(/|secret://)\S*$`)
	// furtherArgs matches what follows the first of several arguments that were written as one
	// entry: after a space, a line end or a comma. No gate has a dash in its name.
	furtherArgs = regexp.MustCompile(`(?s)(,?\s+--?[a-z]|\s*\n\s*[a-z-]+=|,\s*[a-z0-9]*-[a-z0-9-]+=).*`)
	// lowerCasePair is a further argument too, unless its value makes it a mistyped gate.
	lowerCasePair = regexp.MustCompile(`,\s*[a-z0-9_.]+=([^,]*)`)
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

// Redacted drops the keys that are not judged, and hides the values of other
// flags than the cloud's, since any of them may be a secret.
func (s Settings) Redacted() Settings {
	kept := Settings{}
	for key, values := range s {
		if !IsJudgedKey(key) {
			if IntendedKey(key) != "" {
				kept[key] = []string{Hidden}
			}
			continue
		}
		kept[key] = append([]string{}, values...)
		for i, value := range values {
			if a := ParseEntry(value); IsArgKey(key) && !release.IsCloudFlag(a.Name) {
				kept[key][i] = a.withoutValue()
			} else if IsArgKey(key) {
				kept[key][i] = withoutFurtherArgs(value)
			} else if strings.HasPrefix(key, KeyProviderConfig) && !PathOrReference.MatchString(value) {
				kept[key][i] = Hidden
			}
		}
	}
	return kept
}

func withoutFurtherArgs(entry string) string {
	for _, at := range lowerCasePair.FindAllStringSubmatchIndex(entry, -1) {
		if _, err := strconv.ParseBool(strings.TrimSpace(entry[at[2]:at[3]])); err != nil {
			entry = entry[:at[0]] + " " + Hidden
			break
		}
	}
	return furtherArgs.ReplaceAllLiteralString(entry, " "+Hidden)
}

// CrowdedKey returns a key of redacted settings in which a cloud flag shares its
// entry with further arguments. No edit of that entry could keep them.
func (s Settings) CrowdedKey() string {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		for _, entry := range s[key] {
			if a := ParseEntry(entry); IsArgKey(key) && release.IsCloudFlag(a.Name) && strings.HasSuffix(a.Value, " "+Hidden) {
				return key
			}
		}
	}
	return ""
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
