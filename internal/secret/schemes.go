package secret

import (
	"regexp"
	"strings"
)

// The schemes of HTTP's Authorization header, from IANA's registry and from common services.
const (
	authSchemes = `Bearer|Token|Api-?[Kk]ey|Api-Token|PrivateToken|Negotiate|NTLM|OAuth|DPoP|HOBA|SSWS|GenieKey|SharedKey(?:Lite)?`
	// wordSchemes are everyday words too, so what follows must look generated.
	wordSchemes = `Basic|Splunk|Bot|Key`

	credentialChar = `[\w.~+/:=-]`
	// generated has a digit beside a letter or, unlike a name in CamelCase, two capitals after a small letter or padding.
	generated = `(` + credentialChar + `*(?:[a-zA-Z]\d|\d[a-zA-Z]|[a-z][A-Z]{2}|\w=)(?:` + credentialChar + `*[\w~+/=-])?)`
)

var (
	schemeNeeds = []string{"bearer ", "token ", "key ", "keylite ", "negotiate ", "ntlm ", "oauth ", "dpop ", "hoba ", "ssws ", "basic ", "splunk ", "bot "}
	// namesAToken matches the name of a token or of a Kubernetes key, and a word too short for a credential.
	namesAToken = regexp.MustCompile(` (\S*token-[\w-]*|kubeconfig-[\w-]*|[\w.-]+\.(io|com)/\S*|\S{1,5})$`)

	// wholeCredential is a value of a scheme and one word. Out of a sentence, that word need not look generated.
	wholeCredential = shape{
		pattern: regexp.MustCompile(`(?:^|["'=]|: )\s*(?:(?i:` + authSchemes + `) +(` + credentialChar + `+)|(?i:` + wordSchemes + `) +` + generated + `)["',\s]*$`),
		unless: regexp.MustCompile(` ([A-Za-z][a-z]+(ed|ing|ion|ment)|(?i:tokens?|auth|bucket|cache|proxy|refresh|review|request|service|store|file|` +
			`manager|server|provider|issuer|header|names?|id|invalid|error|mismatch|expiry|lifetime|limit|login|client|scopes?|type|only|v?\d(\.\d)?))["',\s]*$`),
	}
)

// withoutCredential hides what follows an authorization scheme in a line of data.
func withoutCredential(line string) string {
	if !strings.Contains(line, " ") || !containsAny(strings.ToLower(line), schemeNeeds...) {
		return line
	}
	return wholeCredential.hide(line)
}
