package secret

import (
	"regexp"
	"strings"
)

var (
	punctuation = regexp.MustCompile(`\(hidden\)|[ ._,:/=@+*<>%?-]+`)
	// plainWord is a word, a number, a CamelCase name, or a short mix such as m6i, SHA256, 512Mi, 12xlarge and v1beta1.
	plainWord = regexp.MustCompile(`^([a-z]{0,20}|\d{1,12}|[a-z\d]{1,6}|[A-Z\d]{1,6}|[A-Z]{1,12}|\d+[KMGT]i?B?|\d+x?large|v\d+(alpha|beta)\d+|` +
		`([a-z]{2,12}|[A-Z]{2,5})?([A-Z][a-z]{2,14}|In|Is|If|No|On|Or|To|By|Id)+([A-Z]{2,5}([A-Z][a-z]{2,14})*)?)$`)
)

// Plain is [Tree] for a file that is to be published: it does not wait for a secret to give
// itself away. Only text that reads as words, names, addresses, versions or amounts is kept.
func Plain(object map[string]any) map[string]any {
	return place{strict: true}.hide(object).(map[string]any)
}

func onlyPlain(text string) string {
	if name, value, _ := strings.Cut(text, "="); assignment.MatchString(text) && isPlain(name) && !isPlain(value) {
		return name + "=" + Hidden
	} else if !isPlain(text) {
		return Hidden
	}
	return text
}

func isPlain(text string) bool {
	for _, word := range punctuation.Split(text, -1) {
		if !plainWord.MatchString(word) {
			return isReference(text)
		}
	}
	return true
}
