package model

import (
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
}

// Arg is one flag of a command line, without its dashes.
type Arg struct {
	Name, Value string
}

// Flag returns the value that wins, or nothing.
func (p Process) Flag(name string) string {
	for _, a := range slices.Backward(p.Args) {
		if a.Name == name {
			return a.Value
		}
	}
	return ""
}

// Gates returns every gate that is set, in order.
func (p Process) Gates() []GateSetting {
	var values []string
	for _, a := range p.Args {
		if a.Name == release.FlagGates {
			values = append(values, a.Value)
		}
	}
	return ParseGates(strings.Join(values, ","))
}

// Sets returns the value that the flags give a gate, if they give one.
func (p Process) Sets(name string) (value, set bool) {
	for _, g := range slices.Backward(p.Gates()) {
		if g.Name == name {
			return g.Enabled()
		}
	}
	return false, false
}

// Enabled reports whether a gate's behaviour is on, once the process runs.
func (p Process) Enabled(name string) bool {
	life := release.LifeOf(name)
	if value, set := p.Sets(name); set && life.Accepts(p.Release, p.Component, value) {
		return value
	}
	return life.OnByDefault(p.Release)
}
