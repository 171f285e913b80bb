package source

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/release"
	"github.com/daytwo/daytwo/internal/secret"
)

var (
	// furtherArgs matches what follows the first of several arguments that were written as one
	// entry: after a space, a line end or a comma. No gate has a dash in its name.
	furtherArgs = regexp.MustCompile(`(?s)(,?\s+--?[a-z]|\s*\n\s*[a-z-]+=|,\s*[a-z0-9]*-[a-z0-9-]+=).*`)
	// lowerCasePair is a further argument too, unless its value makes it a mistyped gate.
	lowerCasePair = regexp.MustCompile(`,\s*[a-z0-9_.]+=([^,]*)`)
)

// withoutFurtherArgs cuts off what an entry holds beside a judged flag. It would be quoted as a bad gate or provider.
func withoutFurtherArgs(entry string) string {
	if !release.ReadsValue(ParseEntry(entry).Name) {
		return entry
	}
	for _, at := range lowerCasePair.FindAllStringSubmatchIndex(entry, -1) {
		if _, err := strconv.ParseBool(strings.TrimSpace(entry[at[2]:at[3]])); err != nil {
			entry = entry[:at[0]] + " " + secret.Hidden
			break
		}
	}
	return furtherArgs.ReplaceAllLiteralString(entry, " "+secret.Hidden)
}

// CrowdedKey returns a key of [Settings.Judged] in which a judged flag shares its entry
// with further arguments. No edit of that entry could keep them.
func (s Settings) CrowdedKey() string {
	for _, key := range slices.Sorted(maps.Keys(s)) {
		for _, entry := range s[key] {
			if a := ParseEntry(entry); IsArgKey(key) && release.ReadsValue(a.Name) && strings.HasSuffix(a.Value, " "+secret.Hidden) {
				return key
			}
		}
	}
	return ""
}

// Judged returns a copy with the keys that are read, and the names of their misspellings.
func (s Settings) Judged() Settings {
	kept := Settings{}
	for key, values := range s {
		if IsJudgedKey(key) {
			kept[key] = append([]string{}, values...)
		} else if IntendedKey(key) != "" {
			kept[key] = []string{secret.Hidden}
		}
		for i := 0; IsArgKey(key) && i < len(kept[key]); i++ {
			kept[key][i] = withoutFurtherArgs(kept[key][i])
		}
	}
	return kept
}

// Shown is [Settings.Judged] as it may leave the library.
func (s Settings) Shown() Settings {
	kept := s.Judged()
	for key, values := range kept {
		for i, value := range values {
			values[i] = ShownItem(key, value)
		}
	}
	return kept
}

// ShownItem returns what may be shown of one item of a key.
func ShownItem(key, item string) string {
	switch {
	case IsArgKey(key):
		return Shown(item)
	case strings.TrimSuffix(key, "+") == KeyProviderConfig && !PathOrReference.MatchString(item):
		return secret.Value(key, item)
	}
	return item
}

// Shown returns what may be shown of an argument. Names of gates and plugins are no
// secrets, although some end in Token or Secret.
func Shown(entry string) string {
	if entry = withoutFurtherArgs(entry); release.ListsNames(ParseEntry(entry).Name) {
		return entry
	}
	return secret.Flag(entry)
}
