package checkup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcore "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/cloudprovider/inspector"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/reach"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

// Live checks a cluster and, if it manages others, those too. It only reads.
func Live(ctx context.Context, config *rest.Config, o Options) (Report, error) {
	if o.Concurrency < 1 || o.ClusterTimeout <= 0 {
		return Report{}, input.Errorf("--concurrency and --cluster-timeout must be more than 0")
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	own := &Cluster{Name: cmp.Or(o.Context, "this cluster"), Kind: "workload"}
	f := fleet{config: config, Options: o}
	if err := f.open(ctx); err != nil {
		own.Kind = "unknown"
		own.fail("everything", err)
		return newReport([]*Cluster{own}), nil
	}
	whole := o.Only.Namespace == ""
	if f.lists[rancherKind].err == nil && len(f.lists[rancherKind].items) > 0 {
		own.Kind = "Rancher management"
	} else if len(f.members) > 0 {
		own.Kind = "Cluster API management"
	}
	if f.clustersErr != nil {
		own.fail("its workload clusters", f.clustersErr)
	} else if !whole && len(f.members) == 0 {
		return Report{}, noneSelected(o)
	}

	var group errgroup.Group
	group.SetLimit(o.Concurrency)
	start := func(check func(context.Context)) {
		group.Go(func() error {
			ctx, cancel := f.deadline(ctx)
			defer cancel()
			check(ctx)
			return nil
		})
	}
	var self string // the Cluster API Cluster of the management cluster, if it manages itself
	if whole {
		start(func(ctx context.Context) {
			if c, err := connect(ctx, config); err != nil {
				own.fail(running, err)
			} else {
				self = own.checkRunning(ctx, patcher.Patcher{Client: c}, "", o, o.source(), nil)
			}
		})
	}
	clusters := make([]*Cluster, len(f.members))
	for i, m := range f.members {
		start(func(ctx context.Context) { clusters[i] = f.check(ctx, m) })
	}
	_ = group.Wait() // failures are in the report
	twice := slices.ContainsFunc(clusters, func(c *Cluster) bool { return c.Name == self && !c.failed() })
	if whole && !twice || own.failed() {
		clusters = append(clusters, own)
	}
	return newReport(clusters), nil
}

type fleet struct {
	Options
	*management
	config  *rest.Config
	secrets typedcore.SecretsGetter
}

func (f *fleet) deadline(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeoutCause(ctx, f.ClusterTimeout, fmt.Errorf("no answer within %s (--cluster-timeout): %w", f.ClusterTimeout, context.DeadlineExceeded))
}

func (f *fleet) open(ctx context.Context) error {
	httpClient, err := reach.HTTPClient(ctx, f.config)
	if err == nil {
		f.secrets, err = typedcore.NewForConfigAndClient(f.config, httpClient)
	}
	if err != nil {
		return err
	}
	ctx, cancel := f.deadline(ctx)
	defer cancel()
	c, err := reach.Reader(ctx, f.config)
	if err == nil {
		f.management, err = readManagement(ctx, c, f.Options)
	}
	return err
}

func (f *fleet) check(ctx context.Context, m *member) *Cluster {
	c := m.newCluster()
	if workload, hide, err := f.enter(ctx, m); err != nil {
		c.fail(running, err)
	} else {
		p, cluster, management := patcher.Patcher{Client: workload}, "", words{}
		if m.clusterAPI {
			p.Management, cluster = f.management, m.String()
			management = words{"--cluster", cluster}.flag("--management-kubeconfig", f.Kubeconfig).flag("--management-context", f.Context)
		}
		c.Kubeconfig = m.saveKubeconfig(f.Options)
		c.checkRunning(ctx, p, cluster, f.Options, words{"--kubeconfig", m.kubeconfigFile()}, management)
		c.hide(hide)
	}
	switch c.checkRancher(m, f.Options); {
	case m.initNode != nil:
		c.checkInitNode(*m.initNode, f.Options)
		c.failReads(checkInitNode, slices.DeleteFunc([]string{m.initNode.PauseError}, func(cause string) bool { return cause == "" }))
	case m.provisioned():
		c.fail(checkInitNode, cmp.Or(f.initNodeErr, errors.New("the Cluster was deleted while it was read")))
	case m.clusterAPI && f.templatesErr != nil:
		c.fail(checkSettings, f.templatesErr)
	case m.hasTemplates():
		c.checkTemplates(m, f.Options)
	}
	return c
}

// enter tries the caller's own way through Rancher, and then the cluster's Secret. It also
// returns the credentials from that Secret, which a server's errors may quote.
func (f *fleet) enter(ctx context.Context, m *member) (_ client.Client, credentials []string, failed error) {
	var advice string
	if m.rancher != nil {
		advice = "\nThat kubeconfig normally works only from inside Rancher's own cluster. Elsewhere, give doctor a kubeconfig " +
			"that Rancher made for the cluster local, with a token that is not limited to one cluster"
		if config := reach.ThroughRancher(f.config, m.rancher.Status.ClusterName); config != nil {
			c, err := connect(ctx, config)
			if err == nil {
				return c, nil, nil
			}
			if failed = fmt.Errorf("through Rancher: %w", err); ctx.Err() != nil {
				return nil, nil, failed
			}
		}
	}
	var config *rest.Config
	var c client.Client
	stored, err := f.secrets.Secrets(m.Namespace).Get(ctx, m.secretName(), metav1.GetOptions{})
	if err == nil {
		config, err = reach.FromKubeconfig(stored.Data[reach.SecretKey])
	}
	if err == nil {
		credentials = slices.DeleteFunc([]string{config.BearerToken, config.Password}, func(text string) bool { return text == "" })
		if c, err = connect(ctx, config); err == nil {
			return c, credentials, nil
		}
	}
	return nil, nil, errors.Join(failed,
		fmt.Errorf("with the kubeconfig in the Secret %s/%s: %s%s", m.Namespace, m.secretName(), secret.Without(err.Error(), credentials...), advice))
}

// hide takes credentials out of the texts that can quote a server's error.
func (c *Cluster) hide(credentials []string) {
	for i, g := range c.gaps {
		c.gaps[i].Why = secret.Without(g.Why, credentials...)
	}
	for i, f := range c.findings {
		c.findings[i].Message = secret.Without(f.Message, credentials...)
	}
}

// connect returns a client that has seen a Node. Without any, every check would pass.
func connect(ctx context.Context, config *rest.Config) (client.Client, error) {
	c, err := reach.Reader(ctx, config)
	if err != nil {
		return nil, err
	}
	var nodes corev1.NodeList
	if err := c.List(ctx, &nodes, client.Limit(1)); err != nil {
		return nil, err
	} else if len(nodes.Items) == 0 {
		return nil, errors.New("the cluster answers, but has no Node to check")
	}
	return c, nil
}

// checkRunning returns the Cluster API Cluster of the Nodes. The flags are for the commands to type.
func (c *Cluster) checkRunning(ctx context.Context, p patcher.Patcher, cluster string, o Options, flags, management words) string {
	if snapshot, err := (inspector.Inspector{Client: p.Client}).Observe(ctx); err != nil {
		c.fail(checkCloud, err)
	} else {
		c.Version = "" // what runs counts, not what is asked for
		c.checkCloud(checkCloud, o, cloudCommand(o, flags), func(options cloudprovider.CheckOptions) (cloudprovider.Diagnosis, error) {
			return cloudprovider.Diagnose(snapshot, options)
		})
		c.failReads(checkCloud, slices.Sorted(maps.Values(snapshot.Unread)))
	}
	options := nodeprops.SyncOptions{Cluster: cluster, Allow: o.Allow, Now: o.Now}
	snapshot, err := p.Observe(ctx, options)
	if err != nil {
		c.fail(checkNodes, err)
		return ""
	}
	return c.checkNodes(snapshot, options, flags.with(management...))
}
