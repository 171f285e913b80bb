package cloudprovider

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
)

// judgeSettings finds settings that RKE2 refuses, or that do not do what they seem to.
func (h *host) judgeSettings() []daytwo.Finding {
	var findings []daytwo.Finding
	add := func(code daytwo.Code, severity daytwo.Severity, key, message, fix string) {
		findings = append(findings, finding.New(severity, code, object("Setting", key), message, fix))
	}
	for _, key := range slices.Sorted(maps.Keys(h.settings)) {
		if !isJudgedKey(key) {
			add(CodeUnknownSetting, daytwo.Blocker, key, "RKE2 and K3s have no such setting, and skip it or refuse to start.",
				fmt.Sprintf("Correct it or remove it. The nearest is %s.", intendedKey(key)))
		} else if reason := h.ignores(key); reason != "" {
			add(CodeSettingIgnored, daytwo.Warning, key, reason, "Remove it.")
		} else if h.notBoolean(key) {
			add(CodeSettingRefused, daytwo.Blocker, key,
				"RKE2 and K3s do not start with a value that is not a boolean, such as yes in quotes.", "Write true or false.")
		}
	}
	name, path := h.providerName(), h.settings.text(keyProviderConfig)
	if h.release.distro == rke2 && path != "" && name == "" {
		add(CodeSettingRefused, daytwo.Blocker, keyProviderConfig,
			"RKE2 does not start: --cloud-provider-config requires --cloud-provider-name to be provided",
			"Set cloud-provider-name, or remove this.")
	}
	if h.release.distro == rke2 && name+path != "" && len(h.settings[keyExternalIP]) > 0 {
		add(CodeSettingRefused, daytwo.Blocker, keyExternalIP,
			"RKE2 does not start: can't set node-external-ip while using cloud provider",
			"Remove it. The cloud provider reports the address.")
	}
	if h.namedByMetadata() && h.settings.text(keyNodeName) != "" {
		add(CodeNodeRenamed, daytwo.Warning, keyNodeName,
			"RKE2 overwrites node-name with the host name in the cloud's metadata. If they differ, the node registers as a new one.",
			fmt.Sprintf("To keep the name, set %s to external and leave %s out.", keyProviderName, keyMetadataName))
	}
	for _, r := range h.replaced {
		add(CodeSettingReplaced, daytwo.Warning, r.key,
			fmt.Sprintf("%s replaces the whole list of %s, which loses %s.", r.by, prose(sorted(r.from)), prose(r.lost)),
			fmt.Sprintf("Repeat those entries in %s.\nOr, in a file, write %s+ to append.", r.by, r.key))
	}
	return findings
}

// notBoolean reports whether the flag that the key becomes would refuse its value.
func (h *host) notBoolean(key string) bool {
	read := h.role == Server || key == keyMetadataName // an agent skips the others
	_, err := strconv.ParseBool(cmp.Or(h.settings.text(key), "false"))
	return isBooleanKey(key) && read && err != nil
}

func (h *host) namedByMetadata() bool {
	return h.release.distro == rke2 && h.release.has(awsOnlyNamesNode) &&
		(h.providerName() == string(AWS) || h.settings.on(keyMetadataName))
}

// ignores says why a key has no effect on the host, if it has none.
func (h *host) ignores(key string) string {
	rke2Only := key == keyProviderName || key == keyProviderConfig || key == keyMetadataName
	switch {
	case rke2Only && h.release.distro == k3s:
		return "K3s does not have this setting."
	case key == keyOldManagerArg && h.release.distro == rke2:
		return "RKE2 knows it only as " + controllerManager.key() + "."
	case key == keyMetadataName && !h.release.has(awsOnlyNamesNode):
		return "RKE2 has this setting only from 1.29.11, 1.30.7 and 1.31.3."
	case key == keyEtcdArg && slices.ContainsFunc(entryNames(h.settings[key]), isJudgedGate):
		return "etcd has none of Kubernetes' feature gates."
	}
	return ""
}

// judgeEntries finds gates that are written down and never reach the process.
func (h *host) judgeEntries(p process) []daytwo.Finding {
	var findings []daytwo.Finding
	var written []string
	for _, entry := range h.entries(p.component) {
		if a := parseArg(entry); a.name == flagGates && a.join == "" {
			written = append(written, entry)
		}
	}
	for _, name := range entryNames(written) {
		if !hasGate(p.gates(), name) {
			findings = append(findings, finding.Warning(CodeGateLost, p.component.object("FeatureGate", name),
				"Before 1.23.6 only the last feature-gates entry is passed on, so this gate is lost.",
				fmt.Sprintf("Combine the entries of %s into one, with commas.", p.component.key())))
		}
	}
	if own := ownGate(p.component, h.release, h.embedded); own != "" && !h.opaque && !hasGate(p.gates(), own) {
		findings = append(findings, finding.New(daytwo.Info, CodeGateLost, p.component.object("FeatureGate", own),
			"A feature-gates entry replaces the distribution's own, which turns this gate on.",
			fmt.Sprintf("To keep it, add %s=true to the entry.", own)))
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
				add(CodeSettingIgnored, key, "drop-ins are read only from 1.21.", "Move it to config.yaml.")
			case d.Rancher && key != plain:
				add(CodeSettingIgnored, key, "Rancher drops keys that end in +.", fmt.Sprintf("Write the whole list as %s.", plain))
			case d.Rancher && !slices.ContainsFunc(d.machines(), layer.selects):
				add(CodeInputUnknown, key, "no declared machine has the selector's labels, so this was not judged.",
					"Give the labels to a machine pool, or diagnose the running cluster.")
			case !d.Rancher && d.Role == Agent && serverOnly(plain):
				add(CodeSettingIgnored, key, "an agent skips this setting, and an old one refuses it.", "Move it to the servers.")
			}
		}
	}
	return findings
}

func serverOnly(key string) bool {
	return slices.Contains([]string{
		apiServer.key(), controllerManager.key(), scheduler.key(), keyOldManagerArg, keyEtcdArg, keyNoEmbedded, keyDisable,
	}, key)
}

// otherNames lists the gates and flags that are not about the cloud.
func (c *cluster) otherNames() []string {
	return slices.DeleteFunc(c.writtenNames(), func(name string) bool {
		return isJudgedGate(name) || intendedGate(name) != "" || intendedFlag(name) != ""
	})
}

// notJudged names the gates and flags that pass through untouched.
func (c *cluster) notJudged() []daytwo.Finding {
	names := c.otherNames()
	if len(names) == 0 {
		return nil
	}
	const most = 30
	return []daytwo.Finding{note(CodeNotJudged, object("Input", "arguments"),
		fmt.Sprintf("These gates and flags are not about the cloud, and were not judged: %s.", atMost(most, names)))}
}
