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

// startup is what a node was last started with, as pkg/nodeconfig of K3s
// records it in the node-args and node-env annotations.
type startup struct {
	server   bool
	settings Settings
}

func annotation(d release.Distribution, name string) string { return string(d) + ".io/" + name }

// readStartup returns nil if the annotations are missing or unreadable.
func readStartup(annotations map[string]string) (release.Distribution, *startup) {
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
		s := &startup{server: words[at] == "server", settings: parseNodeArgs(words[at+1:])}
		var environment map[string]string
		_ = json.Unmarshal([]byte(annotations[annotation(distro, "node-env")]), &environment) // it is optional
		for variable, value := range environment {
			if key := environmentKeys[variable]; key != "" && s.settings[key] == nil {
				s.settings[key] = []string{value}
			}
		}
		return distro, s
	}
	return release.Plain, nil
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

// annotations writes the startup back as arguments alone, now without secrets.
func (s startup) annotations(distro release.Distribution) map[string]string {
	s.settings = s.settings.Shown()
	words := []string{"agent"}
	if s.server {
		words[0] = "server"
	}
	for _, key := range slices.Sorted(maps.Keys(s.settings)) {
		for _, value := range s.settings[key] {
			if strings.HasPrefix(value, "-") {
				words = append(words, "--"+key+"="+value)
			} else {
				words = append(words, "--"+key, value)
			}
		}
	}
	args, _ := json.Marshal(words) // strings always encode
	return map[string]string{annotation(distro, "node-args"): string(args)}
}
