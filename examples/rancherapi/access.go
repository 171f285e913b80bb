package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/finding"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
)

// access is a secret that the user asked for. As text it stands alone, ready for a pipe.
type access struct {
	daytwo.Plan
	Command    string `json:"command,omitempty"`
	Kubeconfig string `json:"kubeconfig,omitempty"`
	ID         string `json:"id,omitempty"`
	Unscoped   bool   `json:"unscoped,omitempty"`
}

func (a access) String() string { return cmp.Or(a.Command, a.Kubeconfig, "Revoked "+a.ID+".") }

var effects = map[string]corev1.TaintEffect{
	"noschedule": corev1.TaintEffectNoSchedule, "prefernoschedule": corev1.TaintEffectPreferNoSchedule,
	"noexecute": corev1.TaintEffectNoExecute,
}

func addNodeCommand(app *cli.App) {
	var (
		target         *target
		node           rancherapi.NodeOptions
		labels, taints []string
	)
	cmd := command(app, "node-command", "Print the command that joins a node to a custom cluster", func(ctx context.Context) error {
		node.Labels = map[string]string{}
		for _, label := range labels {
			key, value, _ := strings.Cut(label, "=")
			node.Labels[key] = value
		}
		for _, taint := range taints {
			pair, effect, _ := strings.Cut(taint, ":")
			key, value, _ := strings.Cut(pair, "=")
			node.Taints = append(node.Taints, corev1.Taint{Key: key, Value: value,
				Effect: cmp.Or(effects[strings.ToLower(effect)], corev1.TaintEffect(effect))})
		}
		if err := node.Validate(); err != nil {
			return fmt.Errorf("%w; see 'rancherapi node-command --help'", err)
		}
		client, key, err := target.connect()
		if err != nil {
			return err
		}
		registration, err := client.Registration(ctx, key)
		if err != nil {
			return err
		}
		line, err := registration.Command(node)
		if err != nil {
			return err
		}
		return app.Print(access{Plan: finding.Plan(nil, nil, nil), Command: line})
	})
	cmd.Example = `  rancherapi node-command --cluster edge --etcd --controlplane
  rancherapi node-command --cluster edge --worker --label tier=gpu --taint gpu=true:NoSchedule`
	target = targetFlags(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&node.Etcd, "etcd", false, "give the node the etcd role")
	flags.BoolVar(&node.ControlPlane, "controlplane", false, "give the node the control-plane role")
	flags.BoolVar(&node.Worker, "worker", false, "give the node the worker role")
	flags.BoolVar(&node.Windows, "windows", false, "print PowerShell for a Windows worker")
	flags.BoolVar(&node.Insecure, "insecure-download", false,
		"let the node fetch the installer without verifying Rancher's certificate")
	flags.StringVar(&node.Name, "node-name", "", "the node's name")
	flags.StringVar(&node.Address, "address", "", "the node's public address")
	flags.StringVar(&node.InternalAddress, "internal-address", "", "the node's private address")
	flags.StringArrayVar(&labels, "label", nil, "a node label, `KEY=VALUE` (repeatable)")
	flags.StringArrayVar(&taints, "taint", nil, "a taint, `KEY[=VALUE]:EFFECT` (repeatable)")
}

func addKubeconfig(app *cli.App) {
	var (
		target  *target
		options rancherclient.KubeconfigOptions
		revoke  string
	)
	cmd := command(app, "kubeconfig", "Make a kubeconfig with a token of its own, or revoke one", func(ctx context.Context) error {
		if revoke != "" {
			client, err := target.client()
			if err != nil {
				return err
			}
			if err := client.RevokeKubeconfig(ctx, revoke); err != nil {
				return err
			}
			return app.Print(access{Plan: finding.Plan(nil, nil, nil), ID: revoke})
		}
		client, key, err := target.connect()
		if err != nil {
			return err
		}
		kubeconfig, err := client.Kubeconfig(ctx, key, options)
		if errors.Is(err, rancherclient.ErrNotAvailable) && !options.Wait {
			return fmt.Errorf("%w\nregister its nodes, or add --wait", err)
		} else if err != nil {
			return err
		}
		if kubeconfig.Unscoped {
			fmt.Fprintln(os.Stderr, "The token in this kubeconfig has all your rights in Rancher, on every cluster, so do not hand it on. "+
				"Rancher scopes a token only for a cluster with localClusterAuthEndpoint.enabled.")
		}
		if kubeconfig.TTL > 0 {
			fmt.Fprintf(os.Stderr, "The token expires in %s.\n", kubeconfig.TTL)
		} else if kubeconfig.ID != "" {
			fmt.Fprintln(os.Stderr, "The token lasts as long as this Rancher's default says, which may be for ever.")
		}
		if kubeconfig.ID != "" {
			cli.Notef("To revoke it: rancherapi kubeconfig --revoke %s", kubeconfig.ID)
		}
		return app.Print(access{Plan: finding.Plan(nil, nil, nil), Kubeconfig: string(kubeconfig.Data), ID: kubeconfig.ID,
			Unscoped: kubeconfig.Unscoped})
	})
	cmd.Example = "  (umask 077; rancherapi kubeconfig --cluster shop --ttl 8h > shop.kubeconfig)"
	target = targetFlags(cmd)
	cmd.Flags().DurationVar(&options.TTL, "ttl", 0, "how long the token lasts; needs Rancher 2.12 (default: the server's)")
	cmd.Flags().BoolVar(&options.Wait, "wait", false, "wait until the cluster answers")
	cmd.Flags().StringVar(&revoke, "revoke", "", "revoke the kubeconfig with this `ID` instead")
	cmd.MarkFlagsMutuallyExclusive("revoke", "ttl")
}
