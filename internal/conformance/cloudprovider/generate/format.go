package main

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/conformance/binaries"
)

const head = `# Every feature gate, flag and admission plugin of Kubernetes' five components. Do not edit:
#   go -C internal/conformance/cloudprovider run ./generate -source KUBERNETES_CLONE
#
# A "minor" row names the patch whose binaries were asked or whose source was read, and
# the newest patch that was compared with it. Every other row is one name's life: its kind,
# the name, the components, and its state from each version on. "gone" means that the name
# is refused. A star marks a step that was read from the source, and that no binary showed.
# Needs, and the stage and default of a gate that --help omits, are always the source's.
`

func format(minors []minorRows) string {
	var b strings.Builder
	b.WriteString(head)
	all := snapshot{}
	for _, m := range minors {
		how := "source"
		if m.anchor.measured {
			how = "measured"
		}
		fmt.Fprintf(&b, "minor\t%s\t%s\t%s\n", m.anchor.version, how, version{m.anchor.minor, m.newest})
		for _, p := range m.points {
			for k := range p.names {
				all[key{kind: k.kind, name: k.name}] = state{}
			}
		}
	}
	for _, k := range slices.SortedFunc(maps.Keys(all), func(a, b key) int {
		return cmp.Or(cmp.Compare(a.kind, b.kind), cmp.Compare(a.name, b.name))
	}) {
		owners := map[string][]string{}
		for _, k.component = range slices.Sorted(slices.Values(binaries.Components)) {
			if text := life(k, minors); text != "" {
				owners[text] = append(owners[text], k.component)
			}
		}
		for _, text := range slices.Sorted(maps.Keys(owners)) {
			components := strings.Join(owners[text], ",")
			if len(owners[text]) == len(binaries.Components) {
				components = "all"
			}
			fmt.Fprintf(&b, "%s\t%s\t%s\t%s\n", k.kind, k.name, components, text)
		}
	}
	return b.String()
}

func life(k key, minors []minorRows) string {
	var steps []string
	last := "gone"
	for _, m := range minors {
		for _, p := range m.points {
			now := describe(k, p.names)
			if now == last {
				continue
			}
			when := strings.TrimSuffix(p.version.String(), ".0")
			if !m.anchor.measured || p.patch > 0 || now != describe(k, m.anchor.names) {
				when += "*"
			}
			steps, last = append(steps, when+" "+now), now
		}
	}
	return strings.Join(steps, "; ")
}

func describe(k key, names snapshot) string {
	s, known := names[k]
	if !known {
		return "gone"
	}
	words := []string{s.stage}
	switch {
	case s.on:
		words = append(words, "on")
	case k.kind != kindFlag:
		words = append(words, "off")
	}
	if s.locked {
		words = append(words, "locked")
	}
	if s.needs != "" {
		words = append(words, "needs="+s.needs)
	}
	if s.instead != "" {
		words = append(words, "instead="+s.instead)
	}
	return cmp.Or(strings.TrimSpace(strings.Join(words, " ")), "known")
}
