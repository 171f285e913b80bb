package release

import "strings"

// Nearest returns the closest name within limit edits, ignoring letter case.
func Nearest(text string, names []string, limit int) (best string) {
	text = strings.ToLower(strings.ReplaceAll(text, "_", "-"))
	for _, name := range names {
		if len(text) > len(name)+limit || len(name) > len(text)+limit {
			continue
		}
		if d := editsBetween(text, strings.ToLower(name)); d <= limit {
			best, limit = name, d-1
		}
	}
	return best
}
