package awscloud

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	asgtypes "github.com/aws/aws-sdk-go-v2/service/autoscaling/types"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/live"
)

// Observe reads the EKS cluster of that name and what surrounds it. Only the
// cluster itself must be readable: any other part that fails is left unknown,
// with the reason in the snapshot's Errors.
func (c Cloud) Observe(ctx context.Context, name string) (capa.Snapshot, error) {
	o, err := c.observe(ctx, name)
	if err != nil {
		return capa.Snapshot{}, err
	}
	if !o.Cluster.Connector {
		o.note(capa.PartScaling, o.readScaling(ctx))
		o.Known = sorted(o.Known)
	}
	if err := ctx.Err(); err != nil {
		return capa.Snapshot{}, fmt.Errorf("reading the EKS cluster %s: %w", name, err)
	}
	return o.Snapshot, nil
}

// observe leaves out the part that takes three calls a group, and that an adoption does not need.
func (c Cloud) observe(ctx context.Context, name string) (*observer, error) {
	if name == "" || c.Config.Region == "" {
		return nil, input.Errorf("both the name of the EKS cluster and the AWS region are needed")
	}
	o := &observer{services: c.services(), failures: map[capa.Part]error{}}
	out, err := o.eks.DescribeCluster(ctx, &eks.DescribeClusterInput{Name: &name})
	if hasCode(err, "ResourceNotFoundException") {
		return nil, input.Errorf("this account has no EKS cluster %q in %s: %w", name, c.Config.Region, err)
	} else if err != nil {
		return nil, fmt.Errorf("reading the EKS cluster %s: %w", name, err)
	} else if out.Cluster == nil {
		return nil, fmt.Errorf("reading the EKS cluster %s: the reply holds no cluster", name)
	}
	var vpcID string
	if o.Cluster, vpcID = toCluster(out.Cluster); o.Cluster.Connector {
		return o, nil
	}
	var parts sync.WaitGroup
	for part, read := range map[capa.Part]func(context.Context) error{
		capa.PartNetwork:           func(ctx context.Context) error { return o.readNetwork(ctx, vpcID) },
		capa.PartWorkload:          func(ctx context.Context) error { return o.readWorkload(ctx, c) },
		capa.PartAddons:            o.readAddons,
		capa.PartInstances:         o.readInstances,
		capa.PartAccessEntries:     o.readAccessEntries,
		capa.PartIdentityProviders: o.readIdentityProviders,
		capa.PartOIDCProvider:      o.readOIDCProvider,
		capa.PartFargateProfiles:   o.readFargateProfiles,
		capa.PartPodIdentities:     o.readPodIdentities,
	} {
		parts.Go(func() { o.note(part, read(ctx)) })
	}
	tagged := sync.OnceValues(func() ([]asgtypes.AutoScalingGroup, error) { return o.taggedGroups(ctx) })
	parts.Go(func() { _, _ = tagged() }) // early, since the launch templates wait for it
	// The node groups name their roles and Auto Scaling groups.
	o.note(capa.PartNodeGroups, o.readNodeGroups(ctx))
	parts.Go(func() { o.note(capa.PartRoles, o.readRoles(ctx)) })
	o.note(capa.PartAutoScalingGroups, o.completeGroups(ctx, tagged, nil))
	o.note(capa.PartLaunchTemplates, o.readLaunchTemplates(ctx))
	parts.Wait()
	if err := ctx.Err(); err != nil {
		return nil, fmt.Errorf("reading the EKS cluster %s: %w", name, err)
	}
	o.Known = sorted(o.Known)
	return o, nil
}

// observer fills a snapshot. Each of its readers writes only its own part.
type observer struct {
	services
	capa.Snapshot
	mu sync.Mutex
	// failures holds the errors that the snapshot has as text.
	failures map[capa.Part]error
}

func (o *observer) note(part capa.Part, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if err == nil {
		o.Known = append(o.Known, part)
		return
	}
	if o.Errors == nil {
		o.Errors = map[capa.Part]string{}
	}
	o.Errors[part], o.failures[part] = brief(err), err
}

func (o *observer) readWorkload(ctx context.Context, c Cloud) error {
	if c.Client == nil {
		if o.Workload = c.Workload; o.Workload == nil {
			return errors.New("no Kubernetes access was given")
		}
		return nil
	}
	// A private endpoint often does not answer at all.
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	reader, err := live.Reader("Cloud", c.Client)
	if err != nil {
		return err
	}
	// An object that is not found stays empty, which says so to NewWorkload.
	objects := []runtime.Object{&appsv1.DaemonSet{}, &appsv1.DaemonSet{}, &corev1.ConfigMap{}, &corev1.ConfigMap{}}
	for i, name := range []string{"aws-node", "kube-proxy", "aws-auth", "kube-root-ca.crt"} {
		err := reader.Get(ctx, client.ObjectKey{Namespace: metav1.NamespaceSystem, Name: name}, objects[i].(client.Object))
		if client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	workload, err := capa.NewWorkload(objects...)
	if err == nil {
		o.Workload = &workload
	}
	return err
}
