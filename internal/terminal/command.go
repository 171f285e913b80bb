package terminal

import (
	"regexp"
	"slices"
	"strings"
)

var plainWord = regexp.MustCompile(`^[\w@%+:,./-][\w@%+:,./=-]*$`)

// Command joins words into a line for a POSIX shell, in which each stays one word and only text.
func Command(words ...string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(word, "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
