package main

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/conformance/binaries"
)

// measure asks a version's binaries. Its source supplies what they do not list: the names
// of stable and deprecated gates to try, their defaults, and the gates that each gate needs.
func measure(ctx context.Context, v version, src source) (snapshot, error) {
	set, err := binaries.Install(ctx, v.String())
	if err != nil {
		return nil, err
	}
	names, locks := snapshot{}, map[string]bool{}
	for _, component := range binaries.Components {
		help, err := set.Help(ctx, component)
		if err != nil {
			return nil, err
		}
		for name, on := range help.Plugins {
			names[key{kindPlugin, name, component}] = state{on: on}
		}
		gates := src.gates()
		for name, listed := range help.Gates {
			gates[name] = state{stage: listed.Stage, on: listed.Default, needs: gates[name].needs}
		}
		if err := tryGates(ctx, set, component, gates, locks); err != nil {
			return nil, err
		}
		for name, gate := range gates {
			value, locked := locks[name]
			if gate.locked = locked; locked {
				gate.on = value
			}
			names[key{kindGate, name, component}] = gate
		}
		if err := measureFlags(ctx, set, component, help, names); err != nil {
			return nil, err
		}
	}
	return names, nil
}

var (
	unknownGate = regexp.MustCompile(`unrecognized feature gate: (\w+)`)
	lockedGate  = regexp.MustCompile(`cannot set feature gate (\w+) to \w+, feature is locked to (true|false)`)
)

// tryGates passes all gates as true, then as false. It deletes each that the component does
// not know, and notes each lock. The components share their locks, which saves most runs.
func tryGates(ctx context.Context, set binaries.Set, component string, gates map[string]state, locks map[string]bool) error {
	for _, value := range []bool{true, false} {
		for progress := true; progress; {
			values := map[string]bool{}
			for name := range gates {
				values[name] = value
				if lock, locked := locks[name]; locked {
					values[name] = lock
				}
			}
			output, accepted, err := set.Parses(ctx, component, binaries.GatesFlag(values))
			if err != nil {
				return err
			}
			before := len(locks) - len(gates)
			for _, m := range unknownGate.FindAllStringSubmatch(output, -1) {
				delete(gates, m[1])
			}
			for _, m := range lockedGate.FindAllStringSubmatch(output, -1) {
				locks[m[1]] = m[2] == "true"
			}
			progress = len(locks)-len(gates) > before
			// Needs are checked last, so every name and lock has passed by then.
			if !progress && !accepted && !strings.Contains(output, "depends on features that are disabled") {
				return fmt.Errorf("%s/%s refuses its gates for another reason:\n%s", set, component, output[max(0, len(output)-1000):])
			}
		}
	}
	return nil
}

func measureFlags(ctx context.Context, set binaries.Set, component string, help binaries.Help, names snapshot) error {
	flags, err := set.Flags(ctx, component)
	if err != nil {
		return err
	}
	advice, err := set.PassFlags(ctx, component, flags)
	if err != nil {
		return err
	}
	for name := range flags {
		text, deprecated := advice[name]
		if !deprecated {
			text, deprecated = help.Deprecations[name]
		}
		names[key{kindFlag, name, component}] = state{}
		if deprecated {
			names[key{kindFlag, name, component}] = deprecatedFlag(name, text)
		}
	}
	return nil
}

var replacement = regexp.MustCompile(`(?i)(?:use|see|kubelet's) (?:the )?['"]?--([a-z-]+)`)

// deprecatedFlag takes the flag to use instead from upstream's advice.
func deprecatedFlag(name, advice string) state {
	flag := state{stage: "deprecated"}
	if m := replacement.FindStringSubmatch(advice); m != nil && m[1] != name {
		flag.instead = m[1]
	}
	return flag
}
