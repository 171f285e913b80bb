package main

import (
	"context"

	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/nodeprops"
)

func addPolicy(app *cli.App) {
	var options nodeprops.PolicyOptions
	var taints []string
	cmd := app.Command("policy", "Print an admission policy that taints Nodes as they register", func(context.Context) error {
		for _, text := range taints {
			taint, err := nodeprops.ParseTaint(text)
			if err != nil {
				return err
			}
			options.Taints = append(options.Taints, taint)
		}
		plan, err := nodeprops.PlanPolicy(options)
		if err != nil {
			return err
		}
		return app.Print(plan)
	})
	cmd.Example = `  nodeprops policy --version 1.36 --node 'prod-control-plane-*' | kubectl apply -f -`
	cmd.Flags().StringVar(&options.Version, "version", "", "Kubernetes `VERSION` of the API server")
	cmd.Flags().StringSliceVar(&options.NodeNames, "node", nil, "`NAME` or glob of the Nodes to taint (repeatable)")
	cmd.Flags().StringSliceVar(&taints, "taint", nil, "`KEY[=VALUE]:EFFECT` instead of kubeadm's taint (repeatable)")
	_ = cmd.MarkFlagRequired("version") // fails only for a flag that is not defined
	_ = cmd.MarkFlagRequired("node")
}
