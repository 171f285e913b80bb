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
	cmd := app.Command("gates", "List the cloud gates and flags that a version recognises", func(context.Context) error {
		list, err := cloudprovider.Gates(version, cloudprovider.Cloud(cloud))
		if err != nil {
			return err
		}
		return app.Print(gateTables{list})
	})
	cmd.Example = "  cloudprovider gates --version v1.24.17+rke2r1 --cloud aws"
	cmd.Flags().StringVar(&version, "version", "", versionUsage)
	cmd.Flags().StringVar(&cloud, "cloud", "", cloudUsage+"; all by default")
	_ = cmd.MarkFlagRequired("version") // fails only for an unknown flag
}

type gateTables struct{ cloudprovider.GateList }

func (t gateTables) String() string {
	gates := [][]string{{"GATE", "DEFAULT", "LOCKED", "FATAL FROM", "SET ON"}}
	for _, g := range t.Gates {
		gates = append(gates, []string{
			g.Name, strconv.FormatBool(g.Default), strconv.FormatBool(g.Locked), g.RemovedIn, strings.Join(g.Components, ", "),
		})
	}
	flags := [][]string{{"FLAG", "COMPONENT", "FATAL FROM", "VALUES"}}
	for _, f := range t.Flags {
		flags = append(flags, []string{f.Name, f.Component, cmp.Or(f.RemovedIn, "-"), cmp.Or(strings.Join(f.Values, ", "), "-")})
	}
	text := cli.Table(gates)
	if len(t.Gates) == 0 {
		text = "This version recognises no cloud gate.\n"
	}
	text += "\n" + cli.Table(flags) + "\nAgents run only the kubelet. Servers run all four components.\n"
	if len(t.Findings) > 0 {
		return text + "\n" + t.Plan.String()
	}
	return text + "\n" + cli.Checks(t.Plan)
}
