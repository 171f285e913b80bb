// Command controller is an operator that embeds the Node keeper and the init
// node guard. kustomization.yaml deploys it.
package main

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"time"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode/guard"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/cli/kubeflags"
	"github.com/daytwo/daytwo/nodeprops/keeper"
)

type operator struct {
	cluster *kubeflags.Cluster
	manager ctrl.Options
	keeper  keeper.Reconciler
	guard   guard.Reconciler

	ownNodes, workloadNodes, initNodes bool
	rules, allow                       []string
	files                              *rulesFiles
}

func main() {
	o := &operator{manager: ctrl.Options{
		LeaderElectionID: "daytwo-controller", LeaderElectionReleaseOnCancel: true,
		// A replica fills its caches before it leads. If it cannot, it stays up and is not ready.
		Controller: config.Controller{EnableWarmup: new(true), CacheSyncTimeout: 24 * time.Hour},
	}}
	o.keeper.ReadyCheck, o.guard.ReadyCheck = true, true
	cmd := cli.Program("controller", "Run as an operator that keeps Node labels and taints, and watches Rancher's init nodes. It makes changes without asking.")
	cmd.Example = `  controller --own-nodes --rules rules.yaml
  controller --workload-nodes --remediate
  controller --init-nodes --move-init-nodes --to-kind Amazonec2Machine`
	cmd.Args, cmd.RunE = cli.NoArgs, func(cmd *cobra.Command, _ []string) error { return o.run(cmd.Context()) }
	o.addFlags(cmd)
	cmd.PreRunE = func(*cobra.Command, []string) error {
		// --owner "$UNSET" would take over the rules that have no owner, and remove what they set.
		if cmd.Flags().Changed("owner") && o.keeper.Options.Owner == "" {
			return errors.New("--owner is empty: give a name, or leave the flag out")
		}
		return nil
	}
	if err := cmd.ExecuteContext(ctrl.SetupSignalHandler()); err != nil {
		cli.Notef("controller: %v", err)
		os.Exit(1)
	}
}

func (o *operator) addFlags(cmd *cobra.Command) {
	o.cluster = kubeflags.Add(cmd)
	flags := cmd.Flags()
	flags.BoolVar(&o.ownNodes, "own-nodes", false, "restore control-plane roles and apply the rules on this cluster's Nodes")
	flags.BoolVar(&o.workloadNodes, "workload-nodes", false, "do the same in every workload cluster of this Cluster API management cluster")
	flags.StringArrayVar(&o.rules, "rules", nil, "NodeRules `FILE` (repeatable); edits apply without a restart, and after an invalid edit the last good rules stay in force")
	flags.StringVar(&o.keeper.Options.Owner, "owner", "", "`NAME` of this set of rules; what earlier rules set under the same name is removed, and nothing else")
	flags.BoolVar(&o.keeper.Options.Remediate, "remediate", false, "have Cluster API delete and replace control-plane Machines whose kubeadm join never finished")
	flags.IntVar(&o.keeper.Options.MaxNodes, "max-nodes", 0, "if more Nodes of a cluster than this would change, only restore control-plane Nodes; 0 means no limit")
	flags.BoolVar(&o.initNodes, "init-nodes", false, "report on the init nodes of Rancher clusters labelled "+guard.OptInLabel+"=true")
	flags.BoolVar(&o.guard.Act, "move-init-nodes", false, "also move and repair those init nodes")
	flags.StringVar(&o.guard.Prefer.Kind, "to-kind", "", "infrastructure `KIND` of the Machines where init nodes belong")
	flags.StringVar(&o.guard.RancherVersion, "rancher-version", "", "Rancher's `VERSION`, which decides whether a restart drains the Node")
	flags.StringArrayVar(&o.allow, "allow", nil, "accept the risk `CODE[=OBJECT]`, whenever it comes up (repeatable)")
	cli.Choices(cmd, "allow", cli.Codes()...)
	flags.BoolVar(&o.manager.LeaderElection, "leader-elect", true, "use leader election, so that only one replica makes changes")
	flags.StringVar(&o.manager.LeaderElectionNamespace, "leader-election-namespace", "daytwo-system", "`NAMESPACE` of the leader election Lease")
	flags.StringVar(&o.manager.HealthProbeBindAddress, "health-probe-bind-address", ":8081", "`ADDRESS` for /healthz and /readyz; 0 turns them off")
	flags.StringVar(&o.manager.Metrics.BindAddress, "metrics-bind-address", ":8080", "`ADDRESS` for /metrics; 0 turns it off")
}

func (o *operator) run(ctx context.Context) error {
	if o.initNodes = o.initNodes || o.guard.Act; !o.ownNodes && !o.workloadNodes && !o.initNodes {
		return errors.New("choose at least one of --own-nodes, --workload-nodes and --init-nodes")
	}
	if err := o.readOptions(); err != nil {
		return err
	}
	ctrl.SetLogger(logr.FromSlogHandler(slog.NewTextHandler(cli.Log{}, nil)))
	cluster, err := o.cluster.Config()
	if err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(cluster, o.manager)
	if err != nil {
		return err
	}
	err = errors.Join(o.addReconcilers(ctx, mgr), o.addProbes(mgr))
	if err == nil && o.files != nil && !slices.Contains(o.rules, "-") {
		err = mgr.Add(periodic{time.Second, o.files.follow})
	}
	if err != nil {
		return err
	}
	return mgr.Start(ctx)
}

func (o *operator) addProbes(mgr ctrl.Manager) error {
	r := &rights{client: mgr.GetClient()}
	var errs []error
	if o.manager.LeaderElection {
		errs = append(errs, r.need("base", o.manager.LeaderElectionNamespace))
	}
	for _, mode := range []struct {
		name string
		on   bool
	}{{"own-nodes", o.ownNodes}, {"workload-nodes", o.workloadNodes}, {"init-nodes", o.initNodes}, {"move-init-nodes", o.guard.Act}} {
		if mode.on {
			errs = append(errs, r.need(mode.name, ""))
		}
	}
	synced := func(probe *http.Request) error {
		ctx, cancel := context.WithTimeout(probe.Context(), 200*time.Millisecond)
		defer cancel()
		if !mgr.GetCache().WaitForCacheSync(ctx) {
			return errors.New("the caches have not synced")
		}
		return nil
	}
	return errors.Join(append(errs, mgr.Add(periodic{10 * time.Second, r.review}), mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("rights", r.ready), mgr.AddReadyzCheck("caches", synced))...)
}

func (o *operator) addReconcilers(ctx context.Context, mgr ctrl.Manager) error {
	if o.ownNodes {
		if err := o.files.feed(o.keeper).SetupWithManager(mgr); err != nil {
			return err
		}
	}
	if o.workloadNodes {
		clusters, err := keeper.NewClusterCache(ctx, mgr)
		if err != nil {
			return err
		}
		workloads := o.files.feed(o.keeper)
		workloads.ClusterCache = clusters
		if err := workloads.SetupWithManager(mgr); err != nil {
			return err
		}
	}
	if o.initNodes {
		return o.guard.SetupWithManager(mgr)
	}
	return nil
}

func (o *operator) readOptions() error {
	for _, text := range o.allow {
		allowance, err := daytwo.ParseAllowance(text)
		if err != nil {
			return err
		}
		o.guard.Allow = append(o.guard.Allow, allowance)
	}
	o.keeper.Options.Allow = o.guard.Allow
	var err error
	if len(o.rules) > 0 {
		o.files, err = readRules(o.rules)
	}
	return err
}
