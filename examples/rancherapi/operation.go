package main

import (
	"cmp"
	"context"
	"errors"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/apply"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/rancherapi"
)

func addOperations(app *cli.App) {
	addOperation(app, rancherapi.ActionSnapshot, "Take an etcd snapshot")
	addOperation(app, rancherapi.ActionRestore, "Restore an etcd snapshot")
	addOperation(app, rancherapi.ActionRotateCertificates, "Rotate the cluster's certificates")
	addOperation(app, rancherapi.ActionRotateEncryptionKeys, "Rotate the key that encrypts Secrets")
}

func addOperation(app *cli.App, action daytwo.Action, short string) {
	var (
		target  *target
		options = rancherapi.OperationOptions{Action: action}
		wait    bool
	)
	cmd := command(app, string(action), short+", once for each --id", func(ctx context.Context) error {
		if wait && !app.Apply {
			return errors.New("--wait goes with --apply")
		}
		client, key, err := target.connect()
		if err != nil {
			return err
		}
		snapshot, err := client.ObserveCluster(ctx, key)
		if err != nil {
			return err
		}
		options.Allow = app.Allow
		plan, err := rancherapi.PlanOperation(snapshot, key, options)
		if err != nil {
			return err
		}
		return cli.Finish(app, plan, func(approved rancherapi.OperationPlan) error {
			asked := plan.Options
			asked.Allow = approved.Options.Allow
			if err := cmp.Or(apply.Same("the cluster", approved.Namespace+"/"+approved.Name, key.String()),
				apply.Same("the request", approved.Options, asked)); err != nil {
				return err
			}
			if err := client.ApplyOperation(ctx, approved); err != nil || !wait {
				return err
			}
			return client.WaitOperation(ctx, approved)
		})
	})
	cmd.Example = "  rancherapi " + string(action) + " --cluster shop --id change-1234 --apply --wait"
	app.ApplyFlags(cmd)
	target = targetFlags(cmd)
	flags := cmd.Flags()
	flags.StringVar(&options.ID, "id", "", "a name of your choice for this request; running it again with the same name does not repeat it")
	flags.BoolVar(&wait, "wait", false, "also wait until the operation has finished")
	_ = cmd.MarkFlagRequired("id") // it was just defined
	switch action {
	case rancherapi.ActionRestore:
		cmd.Example += " --snapshot shop-on-demand-1 --allow RestoresEtcd"
		flags.StringVar(&options.Snapshot, "snapshot", "", "the name of the ETCDSnapshot")
		flags.StringVar(&options.RestoreConfig, "restore-config", "",
			"what else to restore: none, kubernetesVersion or all (default none)")
	case rancherapi.ActionRotateCertificates:
		flags.StringSliceVar(&options.Services, "service", nil, "rotate only the certificates of this service, such as kubelet (repeatable)")
	}
}
