package binaries

import (
	"context"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// ListedGate is a gate that --help lists: one that is alpha or beta.
type ListedGate struct {
	Stage   string
	Default bool
}

// Help is what --help tells.
type Help struct {
	Gates map[string]ListedGate
	// Plugins tells, of each admission plugin, whether it runs unasked.
	Plugins map[string]bool
	// Deprecations holds upstream's advice on the deprecated flags that are listed.
	Deprecations map[string]string
}

var (
	gateLine        = regexp.MustCompile(`(\w+)=true\|false \((ALPHA|BETA) - default=(true|false)\)`)
	pluginsLine     = regexp.MustCompile(`in addition to default enabled ones \(([^)]*)\)\. Comma-delimited list of admission plugins: ([^.]*)\.`)
	deprecationLine = regexp.MustCompile(`(?m)^ +(?:-\w, )?--([\w-]+) .*?\bDEPRECATED: (.*)`)
)

// Help reads a component's --help.
func (s Set) Help(ctx context.Context, component string) (Help, error) {
	text, _, err := s.Run(ctx, component, "--help")
	help := Help{map[string]ListedGate{}, map[string]bool{}, map[string]string{}}
	for _, m := range gateLine.FindAllStringSubmatch(text, -1) {
		help.Gates[m[1]] = ListedGate{strings.ToLower(m[2]), m[3] == "true"}
	}
	for _, m := range deprecationLine.FindAllStringSubmatch(text, -1) {
		help.Deprecations[m[1]] = m[2]
	}
	if m := pluginsLine.FindStringSubmatch(text); m != nil {
		for name := range strings.SplitSeq(m[2], ", ") {
			help.Plugins[name] = slices.Contains(strings.Split(m[1], ", "), name)
		}
	}
	if err == nil && (len(help.Gates) == 0 || component == APIServer && len(help.Plugins) == 0) {
		err = fmt.Errorf("%s/%s --help lists no gates or no plugins:\n%s", s, component, text)
	}
	return help, err
}

// logsAndEnds holds arguments with which a component logs its flags and then gives up.
var logsAndEnds = map[string][][]string{
	APIServer:         {{"--advertise-address=127.0.0.2", "--cert-dir=."}},
	ControllerManager: {{"--secure-port=-1"}},
	Scheduler:         {{"--secure-port=-1"}},
	Proxy:             {{"--oom-score-adj=-5000"}},
	// Newer kubelets log after they have read their file, and before they set up TLS.
	Kubelet: {{"--config=/nonexistent/k.yaml"}, {"--tls-min-version=none", "--tls-cert-file=none", "--tls-private-key-file=none",
		"--root-dir=.", "--container-runtime-endpoint=unix:///nonexistent"}},
}

var flagLine = regexp.MustCompile(`\] FLAG: --([\w.-]+)="(.*)"`)

// Flags returns every flag with its value, from the list that a component logs. Unlike
// --help, that has the hidden ones.
func (s Set) Flags(ctx context.Context, component string) (map[string]string, error) {
	var text string
	for _, args := range logsAndEnds[component] {
		var err error
		if text, _, err = s.Run(ctx, component, append([]string{"--v=1"}, args...)...); err != nil {
			return nil, err
		}
		flags := map[string]string{}
		for _, m := range flagLine.FindAllStringSubmatch(text, -1) {
			flags[m[1]] = m[2]
		}
		if len(flags) > 0 {
			return flags, nil
		}
	}
	return nil, fmt.Errorf("%s/%s logs no flags:\n%s", s, component, text)
}

var (
	badValue   = regexp.MustCompile(`invalid argument ".*" for "(?:-\w, )?--([\w.-]+)" flag`)
	deprecated = regexp.MustCompile(`Flag --([\w.-]+) has been deprecated, (.*)`)
)

// PassFlags gives a component all these flags at once, and returns its advice on those that it
// calls deprecated. It prints its help and succeeds only if it knows them all.
func (s Set) PassFlags(ctx context.Context, component string, flags map[string]string) (map[string]string, error) {
	values := maps.Clone(flags)
	for name, value := range values {
		// Not every flag reads back what it prints.
		if values[name] = strings.Trim(value, "[]"); value == "<nil>" {
			values[name] = "127.0.0.1"
		}
	}
	for {
		var args []string
		for _, name := range slices.Sorted(maps.Keys(values)) {
			args = append(args, "--"+name+"="+values[name])
		}
		text, succeeded, err := s.Run(ctx, component, append(args, "--help")...)
		if err != nil {
			return nil, err
		}
		if m := badValue.FindStringSubmatch(text); m != nil && slices.Contains(args, "--"+m[1]+"="+values[m[1]]) {
			delete(values, m[1]) // to find fault with its value, the component must know it
			continue
		}
		if !succeeded {
			return nil, fmt.Errorf("%s/%s does not take its own flags:\n%.600s", s, component, text)
		}
		advice := map[string]string{}
		for _, m := range deprecated.FindAllStringSubmatch(text, -1) {
			advice[m[1]] = m[2]
		}
		return advice, nil
	}
}

// GatesFlag writes the gates as one flag.
func GatesFlag(gates map[string]bool) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(gates)) {
		pairs = append(pairs, fmt.Sprintf("%s=%t", name, gates[name]))
	}
	return "--feature-gates=" + strings.Join(pairs, ",")
}
