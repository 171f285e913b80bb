package secret

import (
	"regexp"
	"slices"
	"strings"
)

// shape is a secret that shows within a text. Its pattern's last matching group is hidden.
type shape struct {
	// needs holds lower-case texts of which the pattern needs one: looking for those is far quicker.
	needs   []string
	pattern *regexp.Regexp
	// unless matches what the pattern has matched by mistake.
	unless *regexp.Regexp
}

const (
	scheme      = `[a-zA-Z][\w+.-]*://`
	quotedValue = `\\"(.*?)\\"|"((?:[^"\\]|\\.)*)"|'([^']*)'`
	bareValue   = `((?:(?:bearer|basic|token) +)?[^\s"'\\]\S*?)[",;.]*(?:\s|$)`
	secretName  = `(?:` + secretNoun + `|(?:\b|_)(?:pass|pwd|psk|sig))`
)

var (
	named = []string{"pass", "secret", "token", "credential", "kubeconfig", "key", "authorization", "string", "sig", "cookie", "pwd", "psk"}

	shapes = []shape{
		{needs: []string{"private key"}, pattern: regexp.MustCompile(`(?s)(-----BEGIN [A-Z ]*PRIVATE KEY.*?(?:-----END [A-Z ]*-----|$))`)},
		// A URL's user. A password may hold a slash, but a port is no password.
		{needs: []string{"@"}, pattern: regexp.MustCompile(scheme + `(?:([^\s/:@"\[]*:\d*[^\s\d/"][^\s"]*)|([^\s/"]+))@`),
			unless: regexp.MustCompile(`://[^@]*,[^@]*://`)},
		{needs: []string{"@"}, pattern: regexp.MustCompile(scheme + `([^\s/",]+)@`)},
		{needs: []string{"?"}, pattern: regexp.MustCompile(scheme + `[^\s"?]*\?([^\s"]*[^\s"'.,;:\\])`)},
		{needs: []string{"#"}, pattern: regexp.MustCompile(scheme + `[^\s"#]*#([^\s"=]*=[^\s"]*)`)},
		{needs: []string{"hook"}, pattern: regexp.MustCompile(
			`(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|webhook\.office\.com/webhookb2)/([\w/@-]+)`)},
		// user:password@host, with no scheme. Images with a digest and ARNs look the same.
		{needs: []string{"@"}, pattern: regexp.MustCompile(`(?:^|[\s"'=,(\[])([\w.%\\-]+:[^\s"/][^\s"]*)@[\w\[][\w.-]*:?`),
			unless: regexp.MustCompile(`@sha\d+:$|^\W?(arn|mailto):`)},
		{needs: []string{"curl "}, pattern: regexp.MustCompile(`\bcurl\b[^|;&\n]*? (?:-[a-zA-Z]*[uU] ?|--(?:proxy-)?user[ =])\\?["']?[^\s:"']+:([^\s"'\\]+)`)},
		{needs: []string{"bearer ", "basic "}, pattern: regexp.MustCompile(`\b(?:[Bb]earer|BEARER|Basic) +([\w.~+/:=-]*[\w~+/=-])`),
			unless: regexp.MustCompile(`(?i) (tokens?|auth\w*|realm.*|sku|load|tier|is|and|or)$`)},
		{needs: schemeNeeds, pattern: regexp.MustCompile(`\b(?:` + authSchemes + `|` + wordSchemes + `) +` + generated), unless: namesAToken},
		{needs: []string{"digest ", "hawk "}, pattern: regexp.MustCompile(`\b(?:Digest|Hawk) +((?:username|id)=.*)`)},
		// Tokens that their makers have made recognisable: JWT, Rancher, RKE2 and K3s, GitHub, GitLab, Slack, Vault, Google, AWS.
		{needs: []string{"eyj", "token-", "kubeconfig-", "k10", "_", "glpat-", "xox", "hvs.", "aiza", "akia", "asia"}, pattern: regexp.MustCompile(
			`\b(?:(eyJ[\w-]{8,}\.[\w-]{4,}\.[\w-]*)|(?:token|kubeconfig)-[\w-]+:([a-z0-9]{20,})|(K10[0-9a-f]{16,}::[^\s"']+)|` +
				`((?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|hvs\.|AIza|[sr]k_live_)[\w-]{16,})|(A[KS]IA[A-Z0-9]{16})\b)`)},
		// A name and its value. Sentences are full of "Secret x: cause", so after a colon the name or the value must be quoted.
		{needs: named, pattern: regexp.MustCompile(`(?i)(?:--allow [a-z]*)?` + secretName + `(?:=(?:` + quotedValue + `|` + bareValue + `)|` +
			`\\?["']: ?(?:` + quotedValue + `))`), unless: regexp.MustCompile(`^--allow |(?i)^\w+=(/[\w.-]+/|(true|false)\b)`)},
		{needs: named, pattern: regexp.MustCompile(`(?i)(?:passw(?:or)?d|authorization|api[-_]?key|x-[\w-]+-token): *(?:` +
			quotedValue + `|` + bareValue + `)`)},
	}
)

// Text hides the secrets that a message may quote, and leaves its sentences readable.
func Text(text string) string {
	lower := strings.ToLower(text)
	for _, s := range shapes {
		if containsAny(lower, s.needs...) {
			text = s.hide(text)
		}
	}
	return text
}

func (s shape) hide(text string) string {
	for _, at := range slices.Backward(s.pattern.FindAllStringSubmatchIndex(text, -1)) {
		match := text[at[0]:at[1]]
		for len(at) > 2 && at[len(at)-1] < 0 {
			at = at[:len(at)-2]
		}
		from, to := at[len(at)-2], at[len(at)-1]
		if !isReference(text[from:to]) && (s.unless == nil || !s.unless.MatchString(match)) {
			text = text[:from] + Hidden + text[to:]
		}
	}
	return text
}

var reference = regexp.MustCompile(`^(|(?i:true|false|null)|\*+|\(hidden\)\W*|secret://\S*|\$\{[\w:.]+\}|\$\([\w.]+\)|\$[A-Z_]+|<[\w -]+>|\{\{.*\}\})$`)

// isReference reports whether a value is no secret, whatever it is called: it is empty or
// a switch, or stands for a secret that is kept elsewhere.
func isReference(value string) bool { return reference.MatchString(value) }

// Error returns an error with the same causes, and a message that has passed [Text].
func Error(err error) error {
	if err == nil {
		return nil
	}
	if shown := Text(err.Error()); shown != err.Error() {
		return &hiddenError{shown, func() error { return err }}
	}
	return err
}

type hiddenError struct {
	message string
	cause   func() error // which %#v cannot look into
}

func (e *hiddenError) Error() string { return e.message }
func (e *hiddenError) Unwrap() error { return e.cause() }

// Without hides known secrets, which a server may repeat in its reply, as well as
// those that [Text] finds.
func Without(text string, secrets ...string) string {
	const shortest = 4 // anything shorter would be found everywhere
	for _, secret := range slices.SortedFunc(slices.Values(secrets), func(a, b string) int { return len(b) - len(a) }) {
		if len(secret) >= shortest {
			text = strings.ReplaceAll(text, secret, Hidden)
		}
	}
	return Text(text)
}
