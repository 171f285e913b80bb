package cloudprovider

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

// String lays the list out for people, as tables.
func (l GateList) String() string {
	gates := [][]string{{"GATE", "DEFAULT", "LOCKED", "REMOVED IN", "SET ON"}}
	all := len(l.AdmissionPlugins) > 0
	if all {
		gates[0] = append(gates[0], "STAGE", "NEEDS")
	}
	for _, g := range l.Gates {
		on := strings.Join(g.Components, ", ")
		if len(g.Components) == 5 {
			on = "any"
		}
		row := []string{g.Name, strconv.FormatBool(g.Default), strconv.FormatBool(g.Locked), cmp.Or(g.RemovedIn, "-"), on}
		if all {
			row = append(row, g.Stage, cmp.Or(strings.Join(g.Needs, ", "), "-"))
		}
		gates = append(gates, row)
	}
	flags := [][]string{{"FLAG", "COMPONENT", "REMOVED IN", "VALUES"}}
	for _, f := range l.Flags {
		if f.Deprecated {
			f.Name += " (deprecated)"
		}
		flags = append(flags, []string{f.Name, f.Component, cmp.Or(f.RemovedIn, "-"), cmp.Or(strings.Join(f.Values, ", "), "-")})
	}
	text := terminal.Table(gates)
	if len(l.Gates) == 0 {
		text = "This version has no feature gate for a cloud.\n"
	}
	if all {
		plugins := [][]string{{"ADMISSION PLUGIN", "DEFAULT", "REMOVED IN"}}
		for _, p := range l.AdmissionPlugins {
			plugins = append(plugins, []string{p.Name, strconv.FormatBool(p.Default), cmp.Or(p.RemovedIn, "-")})
		}
		text += "\n" + terminal.Table(plugins)
	}
	text += "\n" + terminal.Table(flags) + "\nA component does not start with a name that was removed, or with a locked gate set against its default.\n" +
		"Agents run only the kubelet and kube-proxy. Servers run the control plane too.\n"
	if len(l.Findings) > 0 {
		return text + "\n" + l.Plan.String()
	}
	return text + "\n" + finding.Checks(l.Plan)
}
