package main

import (
	"context"

	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/rancherapi"
)

func addList(app *cli.App) {
	var (
		server   *server
		selector string
	)
	cmd := command(app, "list", "Show each cluster's version, readiness and machines, and what it waits for", func(ctx context.Context) error {
		snapshot, err := observeFleet(ctx, app, server, selector)
		if err != nil {
			return err
		}
		listing, err := rancherapi.List(snapshot, selector)
		if err != nil {
			return err
		}
		return app.Print(shownListing{listing})
	})
	cmd.Example = "  rancherapi list -l env=prod --fail-on warning"
	app.FileFlag(cmd, "objects saved with kubectl get -o yaml, to list instead of Rancher's")
	server = serverFlags(cmd)
	cmd.Flags().StringVarP(&selector, "selector", "l", "", "only the clusters that match this label `SELECTOR`")
}

func observeFleet(ctx context.Context, app *cli.App, server *server, selector string) (rancherapi.Snapshot, error) {
	if len(app.Paths) > 0 {
		return readSnapshot(app.Paths)
	}
	client, err := server.client()
	if err != nil {
		return rancherapi.Snapshot{}, err
	}
	return client.ObserveFleet(ctx, selector)
}

type shownListing struct{ rancherapi.Listing }

func (l shownListing) Markdown() string {
	return cli.MarkdownTable(l.Rows()) + "\n" + cli.Fenced(l.Plan.String())
}
