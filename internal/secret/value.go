package secret

import (
	"encoding/base64"
	"encoding/json"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"
)

var (
	filePath = regexp.MustCompile(`^(/[\w.@-]+){2,}/?$|^[a-zA-Z]:\\[\w.\\ -]+$`)
	// pathKey may hold the path of a secret, or else the secret.
	pathKey = regexp.MustCompile(`(?i)(file|dir|config)\+?$`)
	// setting is a name within a value, up to where its own value begins.
	setting = regexp.MustCompile(`([\w./-]+)\\?["']?[ \t]*[=:][ \t]*|(?:^|\s)(--?[\w.-]+)[ \t]+|^[ \t]+(\w+_\w+|[A-Z]\w+)[ \t]+`)
	// closing is what follows a value in JSON, or in YAML's flow style.
	closing = regexp.MustCompile(`[,}\]].*$`)
	// variable is an environment variable in a text that holds a manifest.
	variable = regexp.MustCompile(`name\\?"?: *\\?["']?([\w.-]+)\\?["']?[\s,]+\\?"?value\\?"?: *\\?["']?([^\s"'\\]*)`)
	// secretFile matches files with a secret that no single line gives away.
	secretFile = regexp.MustCompile(`(?m)kind"?: *"?Secret"?,?\s*$|chpasswd|\blogin\b.* -p`)
	oneWord    = regexp.MustCompile(`^[\w+/=.-]{20,}$`)
	longRun    = regexp.MustCompile(`[a-zA-Z0-9+/]{20,}`)
)

// Value returns what may be shown of a user's value under a key, which may be empty.
func Value(key, value string) string {
	switch {
	case isReference(value), filePath.MatchString(value) && pathKey.MatchString(key):
		return value
	case Key(key), isRandom(value), encodesSecret(value), holdsSecret(key, value):
		return Hidden
	case strings.Contains(value, "\n"):
		return value
	}
	return line(value)
}

// Flag returns what may be shown of an argument: "name=value", with or without dashes.
func Flag(argument string) string {
	name, value, found := strings.Cut(argument, "=")
	if !found || strings.ContainsAny(name, " \t\n:/") {
		return Value("", argument)
	}
	return name + "=" + Value(strings.TrimLeft(name, "-"), value)
}

// Env returns what may be shown of an environment variable's value. Anything can be
// passed that way, so its name must be known to be harmless.
func Env(name, value string) string {
	switch {
	case isReference(value):
		return value
	case !harmlessVariable.MatchString(name) || Key(name):
		return Hidden
	case strings.HasSuffix(strings.ToLower(name), "_proxy"):
		return URL(value)
	}
	return Value(name, value)
}

var urlParts = regexp.MustCompile(`(?s)^(` + scheme + `)?(.*@)?([^?]*)(\?.+)?`)

// URL returns an address, which may lack its scheme, without its user and its query.
func URL(address string) string {
	parts := urlParts.FindStringSubmatch(address)
	shown := parts[1]
	if strings.Contains(parts[2], "?") && strings.Contains(parts[2], "=") { // the @ may belong to either
		return shown + Hidden
	} else if parts[2] != "" {
		shown += Hidden + "@"
	}
	if shown += parts[3]; parts[4] != "" {
		shown += "?" + Hidden
	}
	return Text(shown)
}

// line hides all from a secret's name on: in data, nothing says where such a value ends.
func line(text string) string {
	if text = withoutCredential(text); !mayBeKey(text) {
		return Text(text)
	}
	for _, at := range setting.FindAllStringSubmatchIndex(text, -1) {
		name, rest := text[max(at[2], at[4], at[6]):max(at[3], at[5], at[7])], text[at[1]:]
		value := strings.Trim(rest, `"', `+"\t\r\n")
		harmless := isReference(value) || isReference(closing.ReplaceAllString(value, "")) && !strings.ContainsAny(value[:1], ",}]") ||
			filePath.MatchString(value) && pathKey.MatchString(name)
		// What has a slash in it is an image, a path or a URL, which Text sees to.
		if mayBeKey(name) && judgeKey(name) && !harmless && !strings.HasPrefix(rest, "//") && (!strings.Contains(name, "/") || text[at[1]-1] != ':') {
			return Text(text[:at[1]] + Hidden)
		}
	}
	return Text(text)
}

// holdsSecret looks into JSON, a file or a manifest, of which no part is shown if it has one.
func holdsSecret(key, text string) bool {
	var decoded any
	if strings.IndexAny(text, "{[") == 0 && json.Unmarshal([]byte(text), &decoded) == nil {
		return len(Within(map[string]any{key: decoded})) > 0
	}
	if strings.Contains(text, "value") {
		for _, pair := range variable.FindAllStringSubmatch(text, -1) {
			if Env(pair[1], pair[2]) != pair[2] {
				return true
			}
		}
	}
	if !strings.Contains(text, "\n") {
		return false
	}
	for one := range strings.Lines(text) {
		if line(one) != one {
			return true
		}
	}
	return secretFile.MatchString(text)
}

// encodesSecret looks into base64, in which charts take keys and drivers take cloud-init.
func encodesSecret(text string) bool {
	decoded, readable := fromBase64(text)
	return readable && Value("", decoded) != decoded
}

func fromBase64(text string) (decoded string, readable bool) {
	data, err := base64.StdEncoding.DecodeString(text)
	return string(data), err == nil && len(data) > 0 && utf8.Valid(data)
}

// isRandom reports whether a value is one long word that keeps changing between capitals,
// small letters and digits, as generated keys do and names and hexadecimal IDs do not.
func isRandom(value string) bool {
	if _, readable := fromBase64(value); readable || !oneWord.MatchString(value) {
		return false
	}
	for _, run := range longRun.FindAllString(value, -1) {
		changes, capitals := 0, 0
		for i, r := range run[1:] {
			last := rune(run[i])
			if unicode.IsUpper(r) && unicode.IsLower(last) {
				capitals++
			}
			if unicode.IsUpper(r) != unicode.IsUpper(last) || unicode.IsDigit(r) != unicode.IsDigit(last) {
				changes++
			}
		}
		if capitals > 0 && strings.ContainsAny(run, "0123456789") && changes*5 >= len(run)*2 {
			return true
		}
	}
	return false
}
