package model

import (
	"regexp"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// Process is a component as a machine starts it.
type Process struct {
	Component release.Component
	Release   release.Version
	// Args holds the flags in the order that they are passed. The last wins.
	Args []Arg
	// Home is the place where a new flag goes.
	Home string
	// Unread is set if it may have flags that Args lacks. It says why, and how to supply them.
	Unread string
}

// Arg is one flag of a command line, without its dashes.
type Arg struct {
	Name, Value string
	// Place is where the user wrote it, such as "kubelet-arg in config.yaml". It is empty
	// for a flag that the distribution adds.
	Place string
}

var variable = regexp.MustCompile(`\$[({A-Za-z_]|\{\{`)

// HasVariable reports whether a text depends on a template's variable, and so is unknown.
func HasVariable(text string) bool {
	return strings.ContainsAny(text, "${") && variable.MatchString(text)
}

// Gates returns what the flag sets, if it is feature-gates.
func (a Arg) Gates() (gates []GateSetting) {
	if a.Name == release.FlagGates {
		gates = ParseGates(a.Value)
	}
	for i := range gates {
		gates[i].Place = a.Place
	}
	return gates
}

// Plugins returns the admission plugins that one of the process's flags lists.
func (p Process) Plugins(a Arg) []string {
	if p.Component != release.APIServer || a.Value == "" || !slices.Contains(release.PluginFlags, a.Name) {
		return nil
	}
	return strings.Split(a.Value, ",")
}

// Last returns the flag that wins, or the zero value.
func (p Process) Last(name string) Arg {
	for _, a := range slices.Backward(p.Args) {
		if a.Name == name {
			return a
		}
	}
	return Arg{}
}

// Flag returns the value that wins, or nothing.
func (p Process) Flag(name string) string { return p.Last(name).Value }

// Gates returns every gate that is set, in order.
func (p Process) Gates() (gates []GateSetting) {
	for _, a := range p.Args {
		gates = append(gates, a.Gates()...)
	}
	return gates
}

// GateValues returns the last value of each gate that has a valid one.
func (p Process) GateValues() map[string]bool {
	values := map[string]bool{}
	for _, g := range p.Gates() {
		if value, valid := g.Enabled(); valid {
			values[g.Name] = value
		}
	}
	return values
}

// Sets reports whether the flags give a gate a value.
func (p Process) Sets(name string) bool {
	_, set := p.GateValues()[name]
	return set
}

// Enabled reports whether a gate's behaviour is on, once the process runs.
func (p Process) Enabled(name string) bool { return p.Binary().GateIsOn(name, p.GateValues()) }

// Binary is the program that the process runs.
func (p Process) Binary() release.Binary {
	b := p.Component.At(p.Release)
	if text := p.Flag(release.FlagEmulatedVersion); text != "" && p.Component.Takes(release.FlagEmulatedVersion, p.Release) {
		emulated, _ := release.Parse(strings.TrimPrefix(text, "kube="), release.Plain) // any other value changes no gate
		b.Emulates = emulated.Minor
	}
	return b
}
