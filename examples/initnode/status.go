package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/internal/terminal"
)

func addStatus(app *cli.App) {
	var from source
	var options initnode.DiagnoseOptions
	var save string
	cmd := app.Command("status", "Show each cluster's init node, which machines could take over, and what is wrong",
		func(ctx context.Context) error {
			fleet, err := from.many(ctx)
			if err != nil {
				return err
			}
			options.Now = time.Now()
			if save != "" { // before the findings set the exit status: a stalled cluster is the one to save
				data, err := initnode.EncodeSnapshots(options.Now, fleet...)
				if err == nil {
					err = app.WriteFile(save, data)
				}
				if err != nil {
					return err
				}
			}
			diagnosis, err := initnode.DiagnoseFleet(fleet, options)
			if err != nil {
				return err
			}
			return app.Print(status{diagnosis})
		})
	cmd.Example = "  initnode status\n  initnode status --cluster fleet-default/prod --save prod.json\n  initnode status -f prod.json"
	cli.OutputFlag(cmd, &save, "save", "save the clusters, without any secret, in `FILE`, which -f reads")
	from.addFlags(app, cmd)
	from.addFleetFlags(cmd)
	addPreferenceFlags(cmd, &options.Prefer)
}

type status struct{ initnode.FleetDiagnosis }

func (s status) String() string {
	rows := [][]string{{"CLUSTER", "INIT NODE", "KIND", "PINNED", "BEST SUCCESSOR", "PROBLEMS"}}
	for _, c := range s.Clusters {
		best := append(c.Successors, "-")[0]
		problems := strings.Trim(fmt.Sprint(c.Problems), "[]")
		rows = append(rows, []string{
			c.Namespace + "/" + c.Name, cmp.Or(c.InitNode, "-"), cmp.Or(c.Kind, "-"), strconv.FormatBool(c.Pinned),
			best, cmp.Or(problems, "-"),
		})
	}
	text := terminal.Table(rows)
	if len(s.Clusters) == 1 && len(s.Clusters[0].Candidates) > 0 {
		text += "\n" + ranking(s.Clusters[0])
	}
	if len(s.Findings) > 0 {
		return text + "\n" + s.Plan.String()
	}
	return text + "\n" + finding.Checks(s.Plan)
}

func ranking(cluster initnode.Status) string {
	rows := [][]string{{"SUCCESSOR", "KIND", "WHY"}}
	for _, c := range cluster.Candidates {
		rows = append(rows, []string{c.Machine, c.Kind, c.Reason})
	}
	if cluster.Heir == "" {
		return terminal.Table(rows)
	}
	return terminal.Table(rows) + "\nIf the init node were deleted and no machine were pinned, Rancher would elect " + cluster.Heir + ".\n"
}

func addPredict(app *cli.App) {
	var from source
	var options initnode.PredictOptions
	cmd := app.Command("predict", "Show which init node Rancher will elect by itself, and which machines will restart",
		func(ctx context.Context) error {
			cluster, err := from.one(ctx)
			if err != nil {
				return err
			}
			options.RancherVersion = from.rancherVersion
			result, err := initnode.Predict(cluster, options)
			if err != nil {
				return err
			}
			return app.Print(result)
		})
	cmd.Example = "  initnode predict --cluster fleet-default/prod --if-deleted custom-1"
	from.addFlags(app, cmd)
	cmd.Flags().StringArrayVar(&options.Delete, "if-deleted", nil, "assume that this `MACHINE` is deleted (repeatable)")
}
