package tree

import (
	"encoding/base64"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"k8s.io/utils/lru"
)

// Hidden stands in for a secret.
const Hidden = "(hidden)"

var (
	secretKey = regexp.MustCompile(`(?i)passw|passphrase|rootpass|secret|token|credential|kubeconfig|` +
		`(api|private|license|encryption|account)[-_]?key|key(contents?|json)$|^sshkey$|\.key$|auth(orization)?$|(^|[-_.])(pass|pwd)$|` +
		`encodedjson|stackscriptdata|^cloud-provider-config$|/applied$|/last-applied`)
	// Keys such as tlsSecretName only say where a secret is. "[...]" is a list item.
	pointerKey = regexp.MustCompile(`(?i)(name|namespace|id|ref|path|group)$|^httpTokens$|^\[`)
	secretLine = regexp.MustCompile(`(?i)(passw|secret|token|api_?key|access_?key)\w*["']?\s*[:=]|://[^/\s@]+@|PRIVATE KEY|` +
		`authorization["']?\s*[:=]`)
	secretText = regexp.MustCompile(`(?i)passw|secret|token|api_?key|key-data`)
	flagPrefix = regexp.MustCompile(`^[\w.-]+=\b`)
	// These hold names and schemas, under keys that look like those of secrets.
	neverSecret = []string{"machineSelectorFiles", "dynamicSchemaSpec", "ownerReferences", "caBundle"}
)

// IsSecretKey reports whether a field of this name usually holds a secret.
func IsSecretKey(key string) bool {
	if secret, known := judgedKeys.Get(key); known {
		return secret.(bool)
	}
	secret := secretKey.MatchString(key) && !pointerKey.MatchString(key)
	judgedKeys.Add(key, secret)
	return secret
}

// judgedKeys saves much of the work of planning: the same few keys come in every object.
var judgedKeys = lru.New(4096)

// Mask returns a copy in which [Hidden] replaces whatever looks like a secret,
// by its key or by its text.
func Mask(m Map) Map { return mask(m, false).(Map) }

func mask(node any, secret bool) any {
	switch value := node.(type) {
	case Map:
		masked := make(Map, len(value))
		for key, child := range value {
			masked[key] = child
			if key == "value" && IsSecretKey(Get[string](value, "name")) { // an environment variable
				masked[key] = mask(child, true)
			} else if !slices.Contains(neverSecret, key) {
				masked[key] = mask(child, IsSecretKey(key) || secret && !pointerKey.MatchString(key))
			}
		}
		return masked
	case []any:
		masked := make([]any, len(value))
		for i, item := range value {
			masked[i] = mask(item, secret)
		}
		return masked
	case string:
		switch {
		case value == "" || strings.HasPrefix(value, "secret://"):
		case secret || strings.Contains(value, "\n") && secretText.MatchString(value) || encodesSecret(value):
			return Hidden
		case secretLine.MatchString(value):
			return flagPrefix.FindString(value) + Hidden
		}
	case int64, float64:
		if secret {
			return Hidden
		}
	}
	return node
}

// encodesSecret looks into base64, in which charts take keys and drivers take cloud-init.
func encodesSecret(text string) bool {
	decoded, err := base64.StdEncoding.DecodeString(text)
	return err == nil && mask(string(decoded), false) != string(decoded)
}

// Secrets returns the texts that [Mask] hides.
func Secrets(m Map) []string { return secrets(m, Mask(m)) }

func secrets(node, masked any) []string {
	if text, isText := node.(string); isText && text != masked {
		return []string{text}
	}
	var found []string
	maskedChildren := children(masked)
	for key, child := range children(node) {
		found = append(found, secrets(child, maskedChildren[key])...)
	}
	return found
}

// Unmask returns declared with live's values in place of [Hidden]
// ones, and whether live had them all.
func Unmask(declared, live Map) (Map, bool) {
	if !hides(declared) {
		return declared, true
	}
	result := unmask(declared, live, Mask(live)).(Map)
	return result, !hides(result)
}

func unmask(declared, live, masked any) any {
	if !hides(declared) {
		return declared
	}
	if reflect.DeepEqual(declared, masked) {
		return live
	}
	switch value := declared.(type) {
	case Map:
		result := Map{}
		for key, child := range value {
			result[key] = unmask(child, Get[any](live, key), Get[any](masked, key))
		}
		return result
	case []any:
		result, unused := slices.Clone(value), slices.Clone(Get[[]any](masked))
		for i, item := range value {
			if j := counterpart(unused, value, i); j >= 0 && unused[j] != nil && hides(item) {
				result[i], unused[j] = unmask(item, live.([]any)[j], unused[j]), nil
			}
		}
		return result
	}
	return declared
}

func hides(node any) bool {
	for _, child := range children(node) {
		if hides(child) {
			return true
		}
	}
	return strings.HasSuffix(Get[string](node), Hidden)
}
