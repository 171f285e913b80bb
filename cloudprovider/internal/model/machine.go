// Package model holds machines, their components, and the flags and gates that each
// component ends up with. It knows no distribution.
package model

import (
	"slices"

	"github.com/daytwo/daytwo/cloudprovider/internal/release"
)

// Machine stands for nodes whose components start alike.
type Machine struct {
	Names   []string
	Release release.Version
	// Server is set for a node of the control plane.
	Server    bool
	Processes []Process
}

// Process returns a component, if the machine runs it.
func (m *Machine) Process(c release.Component) (Process, bool) {
	i := slices.IndexFunc(m.Processes, func(p Process) bool { return p.Component == c })
	if i < 0 {
		return Process{}, false
	}
	return m.Processes[i], true
}

// Runs reports whether the machine runs a component.
func (m *Machine) Runs(c release.Component) bool {
	_, runs := m.Process(c)
	return runs
}
