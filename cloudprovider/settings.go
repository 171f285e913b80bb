package cloudprovider

import (
	"fmt"
	"slices"

	"github.com/daytwo/daytwo/cloudprovider/internal/source"
)

// Settings holds keys of an RKE2 or K3s configuration. A list is its items. A
// string or a boolean is one item, such as "true".
type Settings map[string][]string

// SettingsOf converts Rancher's machineGlobalConfig, or the config of a
// machineSelectorConfig. A value that Rancher drops, such as null, has no items.
func SettingsOf(values map[string]any) Settings {
	settings := Settings{}
	for key, value := range values {
		settings[key] = []string{}
		switch value := value.(type) {
		case string, bool:
			settings[key] = append(settings[key], fmt.Sprint(value))
		case []string:
			settings[key] = append(settings[key], value...)
		case []any:
			for _, item := range value {
				settings[key] = append(settings[key], fmt.Sprint(item))
			}
		}
		settings[key] = slices.DeleteFunc(settings[key], func(item string) bool { return item == "" })
	}
	return settings
}

// Role is what a node is started as. Letter case is ignored.
type Role string

// The roles. Every node runs a kubelet; only servers run the control plane.
const (
	Server Role = "server"
	Agent  Role = "agent"
)

func roleOf(h *source.Host) Role {
	if h.Server {
		return Server
	}
	return Agent
}
