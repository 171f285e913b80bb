package capa

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/secret"
)

// withheld and a digest stand for a configuration that was not saved.
const withheld = "daytwo/v1/withheld/"

// holdsSecret judges an addon's configuration, which is YAML or JSON.
func holdsSecret(configuration string) bool {
	var values map[string]any
	if yaml.Unmarshal([]byte(configuration), &values) != nil {
		return secret.Value("", configuration) != configuration
	}
	return len(secret.Within(values)) > 0 || secret.Text(configuration) != configuration // a comment can hold one too
}

// standIn is what a saved snapshot has in place of a configuration.
func (a Addon) standIn(configuration string) string {
	return withheld + secret.Digest(a.ARN+"/"+a.Name, configuration)
}

// hasConfiguration also knows a withheld one, by its digest or by the first release's.
func (a Addon) hasConfiguration(text string) bool {
	return a.Configuration == text || strings.HasPrefix(a.Configuration, withheld) &&
		(a.Configuration == withheld+digest([]byte(text)) || a.Configuration == a.standIn(text))
}

// Format hides a configuration that seems to hold a credential from package fmt.
func (a Addon) Format(out fmt.State, _ rune) { secret.Format(out, a) }

// MarshalJSON writes a digest in place of a configuration that seems to hold a
// credential. That is enough for [Predict], but not for manifests.
func (a Addon) MarshalJSON() ([]byte, error) {
	type plain Addon
	if holdsSecret(a.Configuration) {
		a.Configuration = a.standIn(a.Configuration)
	}
	return json.Marshal(plain(a))
}

// saved returns what a saved snapshot has for a variable's quick digest.
func (n AWSNode) saved(name, quick string) string {
	if secret.IsDigest(quick) {
		return quick
	}
	return secret.Digest(n.UID+"/"+name, quick)
}

// has also knows a variable of a saved snapshot.
func (n AWSNode) has(variable corev1.EnvVar) bool {
	live, quick := n.Env[variable.Name], digest([]byte(variable.String()))
	return live == quick || secret.IsDigest(live) && live == n.saved(variable.Name, quick)
}

// MarshalJSON writes digests that are too slow to guess a value from.
func (n AWSNode) MarshalJSON() ([]byte, error) {
	type plain AWSNode
	n.Env = maps.Clone(n.Env)
	for name, quick := range n.Env {
		n.Env[name] = n.saved(name, quick)
	}
	return json.Marshal(plain(n))
}

// redacted returns the manifests with a digest in place of each configuration that seems
// to hold a credential, or nothing if none does.
func (im importer) redacted(m manifests) (string, error) {
	found := false
	m.spec.Addons = edited(m.spec.Addons, func(a *addonSpec) {
		if holdsSecret(a.Configuration) {
			a.Configuration, found = withheld+secret.Digest(im.Cluster.ARN+"/"+im.Cluster.uid()+"/"+a.Name, a.Configuration), true
		}
	})
	if !found {
		return "", nil
	}
	stage, err := im.stage(m)
	return stage.Manifests, err
}

// checkSecrets keeps a credential out of the plan until that is accepted. The
// manifests cannot do without it: CAPA would reset the configuration.
func (s Snapshot) checkSecrets() []daytwo.Finding {
	var findings []daytwo.Finding
	for _, addon := range s.Addons {
		switch object := addon.resource().object; {
		case strings.HasPrefix(addon.Configuration, withheld):
			findings = append(findings, finding.Blocker(CodeInputUnknown, object,
				"The addon's configuration seems to hold a credential, so the snapshot was saved without it. The manifests must repeat it, or CAPA would reset it.",
				"Plan from the live cluster, with --name."))
		case holdsSecret(addon.Configuration):
			findings = append(findings, finding.Risk(CodeSecretInConfiguration, object,
				"The addon's configuration seems to hold a credential, which the manifests must repeat in plain text.",
				"Move the credential to a Secret.\nOr accept the risk, and keep the manifests out of Git and logs."))
		}
	}
	return findings
}
