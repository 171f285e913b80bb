package cloudprovider

import (
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/source"
)

// Operation says what a [Change] does.
type Operation string

// The operations.
const (
	AddEntry     Operation = "add"     // append New to the list
	ReplaceEntry Operation = "replace" // put New in the place of the list's Old
	RemoveEntry  Operation = "remove"  // take Old out of the list
	SetKey       Operation = "set"     // give the key the one value New
	UnsetKey     Operation = "unset"   // delete the key
)

// Change is one edit of one layer. It leaves every other entry as it is. A secret
// in Old is hidden.
type Change struct {
	// Layer is the [Layer]'s name.
	Layer     string    `json:"layer"`
	Key       string    `json:"key"`
	Operation Operation `json:"operation"`
	Old       string    `json:"old,omitempty"`
	New       string    `json:"new,omitempty"`
	// At is the entry's index in its list when the change is made. The edit goes by the
	// entry's text; a resumed apply needs the order that the list had.
	At int `json:"at,omitempty"`
	// OldDigest is set if Old is hidden. It tells whether that value has changed.
	OldDigest string `json:"oldDigest,omitempty"`
}

// ApplyTo makes the change in the layer's values, such as Rancher's
// machineGlobalConfig, which must not be nil. Lists stay lists and booleans
// booleans. For a file, use [EditFile].
func (c Change) ApplyTo(values map[string]any) {
	settings := SettingsOf(map[string]any{c.Key: values[c.Key]})
	c.edit(settings)
	switch {
	case c.Operation == UnsetKey:
		delete(values, c.Key)
	case c.Operation == SetKey && source.IsBooleanKey(c.Key):
		values[c.Key] = source.Settings(settings).On(c.Key)
	case c.Operation == SetKey:
		values[c.Key] = c.New
	default:
		list := []any{}
		for _, entry := range settings[c.Key] {
			list = append(list, entry)
		}
		values[c.Key] = list
	}
}

func (c Change) edit(s Settings) {
	entries := append([]string{}, s[c.Key]...)
	switch at := c.indexIn(entries); {
	case c.Operation == UnsetKey:
		delete(s, c.Key)
	case c.Operation == SetKey:
		s[c.Key] = []string{c.New}
	case c.Operation == AddEntry:
		s[c.Key] = append(entries, c.New)
	case at >= 0 && c.Operation == ReplaceEntry:
		s[c.Key] = slices.Replace(entries, at, at+1, c.New)
	case at >= 0 && c.Operation == RemoveEntry:
		s[c.Key] = slices.Delete(entries, at, at+1)
	}
}

// indexIn finds the entry that Old stands for.
func (c Change) indexIn(entries []string) int {
	if at := slices.Index(entries, c.Old); at >= 0 {
		return at
	}
	return slices.IndexFunc(entries, func(entry string) bool { return source.ShownItem(c.Key, entry) == c.Old })
}

// shown returns the changes as they may leave the library.
func shown(changes []Change) []Change {
	return each(changes, func(c Change) Change { c.Old = source.ShownItem(c.Key, c.Old); return c })
}

// Diff lays changes out for people. It shows entries and not the lines around
// them, where a token may stand.
func Diff(changes []Change) string {
	var out strings.Builder
	layer := ""
	for _, c := range changes {
		if c.Layer != layer {
			layer = c.Layer
			fmt.Fprintf(&out, "--- %s\n", layer)
		}
		if c.Old != "" {
			fmt.Fprintf(&out, "- %s: %s\n", c.Key, c.Old)
		}
		if c.New != "" {
			fmt.Fprintf(&out, "+ %s: %s\n", c.Key, c.New)
		}
	}
	return out.String()
}
