package capa

import (
	"encoding/json"
	"fmt"
	"strings"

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
func standIn(addon, configuration string) string {
	return withheld + secret.Digest("addon/"+addon, configuration)
}

// hasConfiguration also knows a withheld one, by its digest or by the first release's.
func (a Addon) hasConfiguration(text string) bool {
	return a.Configuration == text || strings.HasPrefix(a.Configuration, withheld) &&
		(a.Configuration == withheld+digest([]byte(text)) || a.Configuration == standIn(a.Name, text))
}

// Format hides a configuration that seems to hold a credential from package fmt.
func (a Addon) Format(out fmt.State, _ rune) { secret.Format(out, a) }

// MarshalJSON writes a digest in place of a configuration that seems to hold a
// credential. That is enough for [Predict], but not for manifests.
func (a Addon) MarshalJSON() ([]byte, error) {
	type plain Addon
	if holdsSecret(a.Configuration) {
		a.Configuration = standIn(a.Name, a.Configuration)
	}
	return json.Marshal(plain(a))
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
				"Its configuration seems to hold a credential, so the snapshot was saved without it.", "Plan from the live cluster."))
		case holdsSecret(addon.Configuration):
			findings = append(findings, finding.Risk(CodeSecretInConfiguration, object,
				"Its configuration seems to hold a credential, which the manifests must repeat in plain text.",
				"Move the credential to a Secret.\nOr accept the risk, and keep the manifests secret."))
		}
	}
	return findings
}
