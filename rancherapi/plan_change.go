package rancherapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/tree"
)

// Impact says what a change does to a running cluster.
type Impact string

// The impacts.
const (
	NoImpact          Impact = "none"
	AddsMachines      Impact = "adds-machines"
	RewritesManifests Impact = "rewrites-manifests"
	RedeploysAgents   Impact = "redeploys-agents"
	RestartsNodes     Impact = "restarts-nodes"
	// NewNodesOnly does not reach existing nodes.
	NewNodesOnly     Impact = "new-nodes-only"
	ReplacesMachines Impact = "replaces-machines"
	DeletesMachines  Impact = "deletes-machines"
)

// Change is one field that differs.
type Change struct {
	Object string `json:"object"`
	// Path is like spec.rkeConfig.machinePools[workers].quantity.
	Path string `json:"path"`
	// From and To are JSON, or "" where the field is absent. Secrets are [Hidden],
	// and text of several lines is only counted.
	From   string `json:"from"`
	To     string `json:"to"`
	Impact Impact `json:"impact"`
	// Machines is how many are added, replaced or deleted.
	Machines int `json:"machines,omitempty"`
}

// String returns the change as one line, without its object.
func (c Change) String() string {
	line := fmt.Sprintf("~ %s: %s -> %s", c.Path, c.From, c.To)
	if c.From == "" {
		line = fmt.Sprintf("+ %s: %s", c.Path, c.To)
	} else if c.To == "" {
		line = fmt.Sprintf("- %s: %s", c.Path, c.From)
	}
	switch {
	case c.Machines > 0:
		return fmt.Sprintf("%s  [%s: %d]", line, c.Impact, c.Machines)
	case c.Impact != NoImpact:
		return fmt.Sprintf("%s  [%s]", line, c.Impact)
	}
	return line
}

// change is a [Change] with the path that its Path prints.
type change struct {
	Change
	path tree.Path
}

// topField names the field that a step's description gives.
func (c change) topField() string {
	for _, section := range []tree.Path{inRKE(), {"spec"}, {"metadata"}} {
		if c.path.Under(section) && len(c.path) > len(section) {
			return c.path[len(section)]
		}
	}
	return c.path[0]
}

// changes compares two trees, and asks judge for the impact at each path.
func changes(object string, before, after tree.Map, judge func(tree.Path) (Impact, int)) []change {
	paths := tree.Diff(before, after)
	if len(paths) == 0 {
		return nil
	}
	before, after = secret.Tree(before), secret.Tree(after)
	found := make([]change, len(paths))
	for i, path := range paths {
		found[i] = change{Change{Object: object, Path: path.String(), From: show(before, path), To: show(after, path)}, path}
		found[i].Impact, found[i].Machines = judge(path)
	}
	return found
}

func noImpact(tree.Path) (Impact, int) { return NoImpact, 0 }

var jsonString = regexp.MustCompile(`"([^"\\]|\\.)*"`)

func show(masked tree.Map, path tree.Path) string {
	value, found := tree.Lookup(masked, path...)
	if !found {
		return ""
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value) // it came from JSON
	// Scripts, manifests and encoded files can hold secrets that nothing gives away.
	return jsonString.ReplaceAllStringFunc(strings.TrimSpace(out.String()), func(text string) string {
		if strings.Contains(text, `\n`) || len(text) > 200 || fileField.MatchString(path[len(path)-1]) && text != `""` {
			return fmt.Sprintf(`"(%s)"`, count(strings.Count(strings.TrimSuffix(text, `\n"`), `\n`)+1, "line"))
		}
		return text
	})
}

var fileField = regexp.MustCompile(`(?i)userdata|customData|cloudConfig|additionalManifest`)

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}
