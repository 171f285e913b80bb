package cloudprovider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider/internal/model"
	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/cloudprovider/internal/source"
	"github.com/daytwo/daytwo/internal/finding"
)

// judgeSettings finds settings that RKE2 refuses, or that do not do what they seem to.
func judgeSettings(h *source.Host) []daytwo.Finding {
	var findings []daytwo.Finding
	add := func(code daytwo.Code, severity daytwo.Severity, key, message, fix string) {
		findings = append(findings, finding.New(severity, code, object("Setting", key), message, fix))
	}
	for _, key := range slices.Sorted(maps.Keys(h.Settings)) {
		if !source.IsJudgedKey(key) {
			add(CodeUnknownSetting, daytwo.Blocker, key, "RKE2 and K3s have no setting "+key+". They will ignore it, or refuse to start.",
				fmt.Sprintf("Correct it or remove it. The nearest is %s.", source.IntendedKey(key)))
		} else if reason := ignores(h, key); reason != "" {
			add(CodeSettingIgnored, daytwo.Warning, key, reason+" It has no effect.", "Remove it.")
		} else if notBoolean(h, key) {
			add(CodeSettingRefused, daytwo.Blocker, key,
				"The value of "+key+" is not a boolean, so RKE2 and K3s do not start. A yes in quotes does not count.", "Write true or false.")
		}
	}
	name, path := h.ProviderName(), h.Settings.Text(source.KeyProviderConfig)
	if h.Release.Distro == release.RKE2 && path != "" && name == "" {
		add(CodeSettingRefused, daytwo.Blocker, source.KeyProviderConfig,
			"RKE2 does not start: --cloud-provider-config requires --cloud-provider-name to be provided",
			"Set cloud-provider-name, or remove cloud-provider-config.")
	}
	if h.Release.Distro == release.RKE2 && name+path != "" && len(h.Settings[source.KeyExternalIP]) > 0 {
		add(CodeSettingRefused, daytwo.Blocker, source.KeyExternalIP,
			"RKE2 does not start: can't set node-external-ip while using cloud provider",
			"Remove node-external-ip. The cloud provider reports the address.")
	}
	if namedByMetadata(h) && h.Settings.Text(source.KeyNodeName) != "" {
		add(CodeNodeRenamed, daytwo.Warning, source.KeyNodeName,
			"RKE2 overwrites node-name with the host name in the cloud's metadata. If they differ, the node registers as a new one.",
			fmt.Sprintf("To keep the name, set %s to external and leave %s out.", source.KeyProviderName, source.KeyMetadataName))
	}
	for _, r := range h.Replaced {
		add(CodeSettingReplaced, daytwo.Warning, r.Key,
			fmt.Sprintf("%s replaces the whole list of %s, which loses %s.", r.By, prose(sorted(r.From)), prose(r.Lost)),
			fmt.Sprintf("Repeat those entries in %s.\nOr, in a file, write %s+ to append.", r.By, r.Key))
	}
	return findings
}

// notBoolean reports whether the flag that the key becomes would refuse its value.
func notBoolean(h *source.Host, key string) bool {
	read := h.Server || key == source.KeyMetadataName // an agent skips the others
	_, err := strconv.ParseBool(cmp.Or(h.Settings.Text(key), "false"))
	return source.IsBooleanKey(key) && read && err != nil
}

func namedByMetadata(h *source.Host) bool {
	return h.Release.Distro == release.RKE2 && h.Release.Has(source.AWSOnlyNamesNode) &&
		(h.ProviderName() == string(AWS) || h.Settings.On(source.KeyMetadataName))
}

// ignores says why a key has no effect on the host, if it has none.
func ignores(h *source.Host, key string) string {
	rke2Only := key == source.KeyProviderName || key == source.KeyProviderConfig || key == source.KeyMetadataName
	switch {
	case rke2Only && h.Release.Distro == release.K3s:
		return "K3s does not have this setting."
	case key == source.KeyOldManagerArg && h.Release.Distro == release.RKE2:
		return "RKE2 knows it only as " + source.ArgKey(release.ControllerManager) + "."
	case key == source.KeyMetadataName && !h.Release.Has(source.AWSOnlyNamesNode):
		return "RKE2 has this setting only from 1.29.11, 1.30.7 and 1.31.3."
	case key == source.KeyEtcdArg && slices.ContainsFunc(source.EntryNames(h.Settings[key]), isGate):
		return "etcd has none of Kubernetes' feature gates."
	}
	return ""
}

// judgeEntries finds gates that are written down and never reach the process.
func judgeEntries(h *source.Host, p model.Process) []daytwo.Finding {
	var findings []daytwo.Finding
	var written []string
	for _, entry := range h.Entries(p.Component) {
		if entry.Name == release.FlagGates && entry.Join == "" {
			written = append(written, entry.Name+"="+entry.Value)
		}
	}
	for _, name := range source.EntryNames(written) {
		if !model.HasGate(p.Gates(), name) {
			findings = append(findings, finding.Warning(CodeGateLost, componentObject(p.Component, "FeatureGate", name),
				fmt.Sprintf("Before 1.23.6, RKE2 and K3s pass on only the last feature-gates entry, so %s never gets %s.", p.Component, name),
				fmt.Sprintf("Combine the entries of %s into one, with commas.", p.Home)))
		}
	}
	if own := source.OwnGate(p.Component, h.Release, h.Embedded); own != "" && p.Unread == "" && !model.HasGate(p.Gates(), own) {
		findings = append(findings, finding.New(daytwo.Info, CodeGateLost, componentObject(p.Component, "FeatureGate", own),
			fmt.Sprintf("The distribution normally turns %s on in %s. Your feature-gates entry replaces that setting.", own, p.Component),
			fmt.Sprintf("To keep it, add %s=true to the feature-gates entry of %s.", own, p.Home)))
	}
	return findings
}

// judgeLayers finds layers and keys that never reach a node.
func (d declared) judgeLayers() []daytwo.Finding {
	var findings []daytwo.Finding
	for i, layer := range d.Layers {
		add := func(code daytwo.Code, key, message, fix string) {
			findings = append(findings, finding.Warning(code, object("Setting", key), layer.Name+": "+message, fix))
		}
		for key := range layer.Settings {
			plain := strings.TrimSuffix(key, "+")
			switch {
			case !d.reads(i):
				add(CodeSettingIgnored, key, "files in config.yaml.d are read only from 1.21, so this setting has no effect.", "Move it to config.yaml.")
			case d.Rancher && key != plain:
				add(CodeSettingIgnored, key, "Rancher drops keys that end in +, so this setting never reaches a node.", fmt.Sprintf("Write the whole list as %s.", plain))
			case d.Rancher && !slices.ContainsFunc(d.machines(), layer.selects):
				add(CodeInputUnknown, key, "its machineLabelSelector matches no declared machine, so this setting was not checked.",
					"Give the labels to a machine pool, or check the running cluster: cloudprovider check")
			case !d.Rancher && d.Role == Agent && serverOnly(plain):
				add(CodeSettingIgnored, key, "this setting is for servers. An agent ignores it, and an old agent refuses to start.", "Move it to the servers.")
			}
		}
	}
	return findings
}

func serverOnly(key string) bool {
	return slices.Contains([]string{
		source.ArgKey(release.APIServer), source.ArgKey(release.ControllerManager), source.ArgKey(release.Scheduler), source.KeyOldManagerArg, source.KeyEtcdArg, source.KeyNoEmbedded, source.KeyDisable,
	}, key)
}

func isGate(name string) bool { return release.Gate(name).Added() > 0 }
