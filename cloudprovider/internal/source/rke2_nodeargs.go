package source

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// environmentKeys maps the variables that stand in for a setting.
var environmentKeys = map[string]string{
	"RKE2_CLOUD_PROVIDER_NAME":                    KeyProviderName,
	"RKE2_CLOUD_PROVIDER_CONFIG":                  KeyProviderConfig,
	"RKE2_NODE_NAME_FROM_CLOUD_PROVIDER_METADATA": KeyMetadataName,
	"RKE2_NODE_NAME":                              KeyNodeName,
}

// Startup is what a node was last started with, as pkg/nodeconfig of K3s
// records it in the node-args and node-env annotations.
type Startup struct {
	Distro   release.Distribution
	Server   bool
	Settings Settings
}

func annotation(d release.Distribution, name string) string { return string(d) + ".io/" + name }

// ReadStartup returns false if the annotations are missing or unreadable.
func ReadStartup(annotations map[string]string) (Startup, bool) {
	for _, distro := range []release.Distribution{release.RKE2, release.K3s} {
		var words []string
		if json.Unmarshal([]byte(annotations[annotation(distro, "node-args")]), &words) != nil {
			continue
		}
		// Global flags, such as --debug, come before the subcommand.
		at := slices.IndexFunc(words, func(word string) bool { return word == "server" || word == "agent" })
		if at < 0 {
			continue
		}
		s := Startup{Distro: distro, Server: words[at] == "server", Settings: parseNodeArgs(words[at+1:])}
		var environment map[string]string
		_ = json.Unmarshal([]byte(annotations[annotation(distro, "node-env")]), &environment) // it is optional
		for variable, value := range environment {
			if key := environmentKeys[variable]; key != "" && s.Settings[key] == nil {
				s.Settings[key] = []string{value}
			}
		}
		s.Settings = s.Settings.Redacted()
		return s, true
	}
	return Startup{}, false
}

// parseNodeArgs undoes the split of every "--key=value" into two words.
func parseNodeArgs(words []string) Settings {
	settings := Settings{}
	isValue := func(i int) bool { return i < len(words) && !strings.HasPrefix(words[i], "-") }
	for i := 0; i < len(words); i++ {
		if isValue(i) {
			continue
		}
		key, value, joined := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		switch {
		case joined:
		case isValue(i+1) || IsArgKey(key) && i+1 < len(words):
			i++
			// A typed "--kubelet-arg --max-pods=50" was split once more.
			if value = words[i]; strings.HasPrefix(value, "--") && !strings.Contains(value, "=") && isValue(i+1) {
				i++
				value += "=" + words[i]
			}
		default:
			value = "true"
		}
		settings[key] = append(settings[key], value)
	}
	return settings
}

// Annotations writes the startup back as arguments alone, now without secrets.
func (s Startup) Annotations() map[string]string {
	words := []string{"agent"}
	if s.Server {
		words[0] = "server"
	}
	for _, key := range slices.Sorted(maps.Keys(s.Settings)) {
		for _, value := range s.Settings[key] {
			if strings.HasPrefix(value, "-") {
				words = append(words, "--"+key+"="+value)
			} else {
				words = append(words, "--"+key, value)
			}
		}
	}
	args, _ := json.Marshal(words) // strings always encode
	return map[string]string{annotation(s.Distro, "node-args"): string(args)}
}
