package rancherapi

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/rancherapi/internal/tree"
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

// changes compares two trees, and asks judge for the impact at each path.
func changes(object string, before, after tree.Map, judge func(tree.Path) (Impact, int)) []Change {
	paths := tree.Diff(before, after)
	if len(paths) == 0 {
		return nil
	}
	before, after = secret.Tree(before), secret.Tree(after)
	found := make([]Change, len(paths))
	for i, path := range paths {
		found[i] = Change{Object: object, Path: path.String(), From: show(before, path), To: show(after, path)}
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

// impacts holds the first rule that matches a cluster's field outside its pools.
// Sources: restartStamp in pkg/capr/planner/config.go, and rkeControlPlane in
// pkg/controllers/provisioningv2/provisioningcluster/template.go, of Rancher 2.15.
var impacts = []struct {
	path   *regexp.Regexp
	impact Impact
}{
	{regexp.MustCompile(`^metadata\.labels\.rke\.cattle\.io/init-node-machine-id$`), RestartsNodes},
	{regexp.MustCompile(`^metadata\.annotations\.provisioning\.cattle\.io/rke2-prime-enabled$`), RestartsNodes},
	{regexp.MustCompile(`^metadata\.|^spec\.localClusterAuthEndpoint\.(fqdn|caCerts)`), NoImpact},
	{regexp.MustCompile(`^spec\.(cloudCredential|enableNetworkPolicy|defaultClusterRole|defaultPodSecurityPolicy|clusterAPI)`), NoImpact},
	{regexp.MustCompile(`^spec\.(\w+DeploymentCustomization|redeploySystemAgent)`), RedeploysAgents},
	{regexp.MustCompile(`^spec\.rkeConfig\.(chartValues|additionalManifest)`), RewritesManifests},
	{regexp.MustCompile(`^spec\.rkeConfig\.upgradeStrategy`), NoImpact},
	{regexp.MustCompile(`^spec\.rkeConfig\.machinePoolDefaults`), NewNodesOnly},
}

// clusterImpact takes a field without a rule to reach config.yaml.
func clusterImpact(path tree.Path) Impact {
	for _, rule := range impacts {
		if rule.path.MatchString(path.String()) {
			return rule.impact
		}
	}
	return RestartsNodes
}

var nodeMark = regexp.MustCompile(`\]\.(labels|taints)`)

func disruption(of []Change) daytwo.Disruption {
	worst := daytwo.NoDisruption
	for _, c := range of {
		switch c.Impact {
		case ReplacesMachines, DeletesMachines:
			return daytwo.Replacement
		case RestartsNodes, RedeploysAgents:
			worst = daytwo.Restart
		case NewNodesOnly:
			if nodeMark.MatchString(c.Path) { // config.yaml changes all the same
				worst = daytwo.Restart
			}
		}
	}
	return worst
}
