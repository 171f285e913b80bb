// Command doctor runs every check that applies to a cluster, and to the clusters that it manages.
// It only reads. Installed as kubectl-doctor, it is a plugin of kubectl.
package main

import (
	"context"
	"errors"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/checkup"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/cli/kubeflags"
)

type doctor struct {
	app     *cli.App
	cmd     *cobra.Command
	kube    *kubeflags.Cluster
	options checkup.Options
	cluster string
	verbose bool
}

func main() {
	d := &doctor{app: cli.New("doctor", "Check init nodes, Node roles and taints, cloud and storage, and an upgrade, on a cluster\n"+
		"and on every cluster that it manages. It only reads. If a cluster cannot be checked, the exit status is not 0.")}
	d.cmd = d.app.Command("", "", d.run)
	name := d.cmd.DisplayName()
	d.cmd.Example = "  " + name + "\n  " + name + " --upgrade-to 1.33 -o markdown\n  " + name + " --cluster fleet-default/prod\n  " + name + " -f dump.yaml"
	d.kube = kubeflags.Add(d.cmd)
	d.app.FileFlag(d.cmd, "check dumps or manifests instead of a live cluster")
	d.app.AllowFlag(d.cmd)
	flags, o := d.cmd.Flags(), &d.options
	flags.StringVar(&o.UpgradeTo, "upgrade-to", "", "also check what an upgrade to this Kubernetes `VERSION` would break, at each minor version on the way")
	flags.StringVar(&d.cluster, "cluster", "", "check only this workload cluster, as `NAMESPACE/NAME`")
	flags.StringVarP(&o.Only.Namespace, "namespace", "n", "", "check only the workload clusters of this namespace")
	flags.IntVar(&o.Concurrency, "concurrency", 16, "read this many clusters at once")
	flags.DurationVar(&o.ClusterTimeout, "cluster-timeout", time.Minute, "give up on a cluster that takes longer than this to read")
	flags.BoolVar(&d.verbose, "verbose", false, "print every finding in full, and the reason for every check that was not made")
	d.cmd.MarkFlagsMutuallyExclusive("cluster", "namespace")
	d.cmd.MarkFlagsMutuallyExclusive("filename", "kubeconfig")
	d.cmd.MarkFlagsMutuallyExclusive("filename", "context")
	// The clients' own logs would repeat the report, and quote servers unfiltered.
	log.SetLogger(logr.Discard())
	klog.SetLogger(logr.Discard())
	d.app.Main()
}

func (d *doctor) run(ctx context.Context) error {
	result, err := d.check(ctx)
	if err != nil {
		return err
	}
	err = d.app.Print(report{result, d.verbose})
	if incomplete := result.Incomplete(); incomplete != nil && !errors.Is(err, daytwo.ErrBlocked) {
		return incomplete
	}
	return err
}

func (d *doctor) check(ctx context.Context) (_ checkup.Report, err error) {
	for _, name := range []string{"upgrade-to", "cluster", "namespace"} { // as from "$UNSET"
		if flag := d.cmd.Flag(name); flag.Changed && flag.Value.String() == "" {
			return checkup.Report{}, errors.New("--" + name + " is empty")
		}
	}
	o := d.options
	o.Now, o.Allow, o.Paths = time.Now(), d.app.Allow, d.app.Paths
	if d.cluster != "" {
		if o.Only, err = cli.ClusterName(d.cluster); err != nil {
			return checkup.Report{}, err
		}
	}
	if len(o.Paths) > 0 {
		files, err := d.app.Files()
		if err != nil {
			return checkup.Report{}, err
		}
		return checkup.Files(files, o)
	}
	config, err := d.kube.Config()
	if err != nil {
		return checkup.Report{}, err
	}
	o.Kubeconfig, o.Context = d.cmd.Flag("kubeconfig").Value.String(), d.cmd.Flag("context").Value.String()
	if !d.kube.Given() { // the commands in the report must still mean this cluster after a switch of context
		if file, err := clientcmd.NewDefaultClientConfigLoadingRules().Load(); err == nil {
			o.Context = file.CurrentContext
		}
	}
	return checkup.Live(ctx, config, o)
}
