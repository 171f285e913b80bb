package release

import "strings"

// Nearest returns the closest name within limit edits, ignoring letter case.
func Nearest(text string, names []string, limit int) (best string) {
	text = strings.ToLower(strings.ReplaceAll(text, "_", "-"))
	for _, name := range names {
		if len(text) > len(name)+limit || len(name) > len(text)+limit {
			continue
		}
		if d := editDistance(text, strings.ToLower(name)); d <= limit {
			best, limit = name, d-1
		}
	}
	return best
}

func editDistance(a, b string) int {
	row := make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1)
		}
	}
	return row[len(b)]
}
