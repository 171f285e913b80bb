package main

import (
	"cmp"
	"context"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/cli"
)

const (
	versionUsage = "version, such as 1.30, v1.23.4+rke2r1 or v1.28.11+k3s2"
	cloudUsage   = "aws, azure, gce, openstack or vsphere"
)

func addGates(app *cli.App) {
	var version, cloud string
	var all bool
	cmd := app.Command("gates", "List the cloud gates and flags that a version recognises, or all", func(context.Context) error {
		list, err := cloudprovider.Gates(version, cloudprovider.Cloud(cloud))
		if all {
			list, err = cloudprovider.AllGates(version)
		}
		if err != nil {
			return err
		}
		return app.Print(gateTables{list})
	})
	cmd.Example = "  cloudprovider gates --version v1.24.17+rke2r1 --cloud aws\n  cloudprovider gates --version 1.33 --all"
	cmd.Flags().StringVar(&version, "version", "", versionUsage)
	cmd.Flags().StringVar(&cloud, "cloud", "", cloudUsage+"; all by default")
	cmd.Flags().BoolVar(&all, "all", false, "list every gate, flag and admission plugin")
	cmd.MarkFlagsMutuallyExclusive("all", "cloud")
	_ = cmd.MarkFlagRequired("version") // fails only for an unknown flag
}

type gateTables struct{ cloudprovider.GateList }

func (t gateTables) String() string {
	gates := [][]string{{"GATE", "DEFAULT", "LOCKED", "FATAL FROM", "SET ON"}}
	all := len(t.AdmissionPlugins) > 0
	if all {
		gates[0] = append(gates[0], "STAGE", "NEEDS")
	}
	for _, g := range t.Gates {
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
	flags := [][]string{{"FLAG", "COMPONENT", "FATAL FROM", "VALUES"}}
	for _, f := range t.Flags {
		if f.Deprecated {
			f.Name += " (deprecated)"
		}
		flags = append(flags, []string{f.Name, f.Component, cmp.Or(f.RemovedIn, "-"), cmp.Or(strings.Join(f.Values, ", "), "-")})
	}
	text := cli.Table(gates)
	if len(t.Gates) == 0 {
		text = "This version recognises no cloud gate.\n"
	}
	if all {
		plugins := [][]string{{"ADMISSION PLUGIN", "DEFAULT", "FATAL FROM"}}
		for _, p := range t.AdmissionPlugins {
			plugins = append(plugins, []string{p.Name, strconv.FormatBool(p.Default), cmp.Or(p.RemovedIn, "-")})
		}
		text += "\n" + cli.Table(plugins)
	}
	text += "\n" + cli.Table(flags) + "\nAgents run only the kubelet. Servers run all four components.\n"
	if len(t.Findings) > 0 {
		return text + "\n" + t.Plan.String()
	}
	return text + "\n" + cli.Checks(t.Plan)
}
