package capa

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/secret"
)

// withheld and a digest stand for a configuration that was not saved.
const withheld = "daytwo/v1/withheld/"

// credential matches a URL with a password, and a literal value under a name that
// ends like a credential's: as a field, a flag or an environment variable. Six
// characters or more rule out true, false and null.
var credential = regexp.MustCompile(`(?i)://[^\s/:@]+:[^\s/@$]+@|` +
	`(passw(or)?d|token|authorization|client[_-]?secret|(api|private|license|secret[_-]?access)[_-]?key)` +
	`[\\"']*([ \t]*[:=]|[\s,]+"?value"?[ \t]*:)[ \t\\"']*([|>]|(bearer |basic )?[^\s\\"'{}\[$,]{6,})`)

func masked(configuration string) string {
	if !credential.MatchString(configuration) {
		return configuration
	}
	return withheld + digest([]byte(configuration))
}

// MarshalJSON writes a digest in place of a configuration that seems to hold a
// credential. That is enough for [Predict], but not for manifests.
func (a Addon) MarshalJSON() ([]byte, error) {
	type plain Addon
	a.Configuration = masked(a.Configuration)
	return json.Marshal(plain(a))
}

// redacted returns the manifests with a digest in place of each configuration that seems
// to hold a credential, or nothing if none does.
func (im importer) redacted(m manifests) (string, error) {
	found := false
	m.spec.Addons = edited(m.spec.Addons, func(a *addonSpec) {
		if credential.MatchString(a.Configuration) {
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
		case credential.MatchString(addon.Configuration):
			findings = append(findings, finding.Risk(CodeSecretInConfiguration, object,
				"Its configuration seems to hold a credential, which the manifests must repeat in plain text.",
				"Move the credential to a Secret.\nOr accept the risk, and keep the manifests secret."))
		}
	}
	return findings
}
