package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/cli/kubeflags"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

type syncCommand struct {
	app                 *cli.App
	cluster, management *kubeflags.Cluster
	options             nodeprops.SyncOptions
	rules               []string
	// leftOut holds a finding for each object that the apply has skipped.
	leftOut []daytwo.Finding
}

func addSync(app *cli.App) {
	c := &syncCommand{app: app}
	cmd := app.Command("sync", "Restore re-created control-plane Nodes, apply NodeRules, and report leftover taints", c.run)
	cmd.Example = `  nodeprops sync --rules rules.yaml --apply
  nodeprops sync --management-kubeconfig management.yaml --confirm cp-2
  kubectl get nodes,pods -A -o yaml | nodeprops sync -f - --rules rules.yaml`
	app.FileFlag(cmd, "plan from a dump of the Nodes, and optionally of Pods, Machines, KubeadmConfigs, Clusters and the ConfigMap daytwo-node-records")
	app.ApplyFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		// --owner "$UNSET" would take over the rules that have no owner, and remove what they set.
		if cmd.Flags().Changed("owner") && c.options.Owner == "" {
			return errors.New("--owner is empty: give a name, or leave the flag out")
		}
		return nil
	}
	c.cluster, c.management = kubeflags.Add(cmd), kubeflags.AddManagement(cmd)
	flags, o := cmd.Flags(), &c.options
	flags.StringArrayVar(&c.rules, "rules", nil, "NodeRules `FILE` (repeatable); without it, what earlier rules have set stays as it is")
	flags.StringSliceVar(&o.Confirm, "confirm", nil, "restore this control-plane `NODE`, after you have checked on its host that kubeadm finished (repeatable)")
	flags.StringVar(&o.Cluster, "cluster", "", "the Cluster API Cluster, as `NAMESPACE/NAME`; by default found by provider ID")
	flags.StringVar(&o.Owner, "owner", "", "`NAME` of this set of rules; a run removes what earlier rules set under the same name, and nothing else")
	flags.BoolVar(&o.Remediate, "remediate", false, "have Cluster API delete and replace control-plane Machines whose kubeadm join never finished")
	flags.IntVar(&o.MaxNodes, "max-nodes", 0, "refuse to change more Nodes than this; 0 means no limit")
	flags.DurationVar(&o.JoinTimeout, "join-timeout", 15*time.Minute, "how long kubeadm join may take, and how long a start-up taint may stay, before it is reported")
}

func (c *syncCommand) run(ctx context.Context) (err error) {
	c.options.Allow, c.options.Now = c.app.Allow, time.Now()
	for i, name := range c.options.Confirm {
		c.options.Confirm[i] = strings.TrimPrefix(strings.ToLower(strings.TrimSpace(name)), "node/")
	}
	if c.options.Cluster != "" {
		if _, err := cli.ClusterName(c.options.Cluster); err != nil {
			return err
		}
	}
	if c.options.Rules, err = readRules(c.rules); err != nil {
		return err
	}
	if len(c.app.Paths) > 0 {
		return c.fromFiles()
	}
	p := patcher.Patcher{Progress: c.progress}
	if p.Client, err = c.cluster.Client(); err != nil {
		return err
	}
	if c.management.Given() {
		if p.Management, err = c.management.Client(); err != nil {
			return err
		}
	}
	snapshot, err := p.Observe(ctx, c.options)
	if err != nil {
		return err
	}
	plan, err := nodeprops.PlanSync(snapshot, c.options)
	if err != nil {
		return err
	}
	return cli.Finish(c.app, plan, func(approved nodeprops.SyncPlan) error {
		if err := approved.MadeWith(c.options); err != nil {
			return err
		}
		approved.Options.Rules = c.options.Rules // a saved plan holds none of their secrets
		if err := p.Apply(ctx, approved); err != nil || len(c.leftOut) == 0 {
			return err
		}
		approved.Findings = append(c.leftOut, approved.Findings...)
		return c.app.Print(partial{approved, c.leftOut})
	})
}

// partial is an applied plan that has left objects for the next. Its JSON replaces that of
// the fresh plan, which has steps for them.
type partial struct {
	nodeprops.SyncPlan
	leftOut []daytwo.Finding
}

func (p partial) String() string {
	return "\nThe approved plan is done, but the cluster needs more:\n\n" + daytwo.Plan{Findings: p.leftOut}.String()
}

func (c *syncCommand) fromFiles() error {
	if c.cluster.Given() || c.management.Given() {
		return errors.New("-f plans from files alone: leave out the kubeconfig and context flags, or -f")
	}
	files, err := c.app.Files()
	if err != nil {
		return err
	}
	snapshot, err := nodeprops.DecodeSnapshot(files...)
	if err != nil {
		return err
	}
	plan, err := nodeprops.PlanSync(snapshot, c.options)
	if err != nil {
		return err
	}
	return cli.Finish(c.app, plan, nil)
}

func readRules(paths []string) (*nodeprops.Rules, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	files, err := cli.ReadFiles(paths)
	if err != nil {
		return nil, err
	}
	return nodeprops.DecodeRules(files...)
}

// progress prints one line for each write. The plan has already said what it is.
func (c *syncCommand) progress(e daytwo.Event) {
	if e.Phase == daytwo.Skipped {
		c.leftOut = append(c.leftOut, finding.Warning(nodeprops.CodeLeftForNextPlan, e.Object,
			"This object needs changes that the approved plan does not show, so it was not changed.", "Make a new plan, review it and apply it."))
	}
	if e.Phase == daytwo.Done {
		e.Message = ""
	}
	if e.Phase != daytwo.Started {
		cli.Progress(e)
	}
}
