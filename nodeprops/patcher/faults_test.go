package patcher_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/patcher"
)

func TestFaultsInProcess(t *testing.T) {
	t.Parallel()
	sweep(t, false, func(t *testing.T) (client.Client, func(faults.Wrap) client.Client) {
		c := newFake(t)
		return c, func(wrap faults.Wrap) client.Client { return through(t, served(c), wrap) }
	})
}

// sweep breaks a run that restores, confirms, records, remediates and taints.
func sweep(t *testing.T, slow bool, connect func(*testing.T) (client.Client, func(faults.Wrap) client.Client)) {
	for _, job := range []struct {
		name           string
		machines, sync bool
	}{{"ConfigMap", false, false}, {"Machines", true, false}, {"Sync", true, true}} {
		if slow && job.sync {
			continue
		}
		t.Run(job.name, func(t *testing.T) {
			faults.Sweep(t, func(t *testing.T) faults.World[[]string] {
				c, dial := connect(t)
				options := troubled(t, c, job.machines)
				return faults.World[[]string]{
					Run: func(ctx context.Context, wrap faults.Wrap) error {
						p := patcher.Patcher{Client: dial(wrap), Concurrency: 1}.Hurried()
						if job.sync {
							_, err := p.Sync(ctx, options)
							return err
						}
						return run(ctx, p, options)
					},
					State:  func() []string { return state(t, c) },
					Meddle: func(write faults.Request) func() error { return meddle(t, c, write) },
					Slow:   slow,
				}
			})
		})
	}
}

// troubled fills a cluster with a Node that came back, one to confirm and a failed join.
func troubled(t *testing.T, c client.Client, machines bool) nodeprops.SyncOptions {
	failed := nodetest.Bare("cp-3")
	failed.Annotations[nodetest.CRISocket] = "unix:///cri.sock"
	reset(t, c, nodetest.Marked("cp-1"), nodetest.Bare("cp-2"), failed)
	if resetMachines(t, c); machines {
		for _, name := range []string{"cp-1", "cp-2", "cp-3"} {
			machine := nodetest.Machine(t, "prod", name)
			delete(machine.Object, "status")
			kubetest.Create(t, c, machine)
		}
	}
	_, err := patcher.Patcher{Client: c}.Sync(t.Context(), nodeprops.SyncOptions{Now: time.Now().Add(time.Hour)})
	testkit.NoError(t, errors.Join(err, c.Delete(t.Context(), nodetest.Bare("cp-1")), c.Create(t.Context(), nodetest.Bare("cp-1"))))
	options := tainting("NoSchedule", "ours")
	options.Confirm, options.Remediate, options.Now = []string{"cp-2"}, true, time.Now().Add(time.Hour)
	return options
}

const theirs = "example.com/theirs"

// meddle annotates the object of a write and, if it is a Node, taints it.
func meddle(t *testing.T, c client.Client, write faults.Request) func() error {
	path, _, _ := strings.Cut(write.URI, "?")
	object, err := objectAt(path)
	testkit.NoError(t, err)
	patch := fmt.Appendf(nil, `{"metadata":{"annotations":{%q:"1"}}}`, theirs)
	testkit.NoError(t, c.Patch(t.Context(), object, client.RawPatch(types.MergePatchType, patch)))
	want := 1
	if object.GetKind() == "Node" {
		node := getNode(t, c, object.GetName())
		node.Spec.Taints, want = append(node.Spec.Taints, corev1.Taint{Key: theirs, Effect: "NoSchedule"}), 2
		testkit.NoError(t, c.Update(t.Context(), node))
	}
	return func() error {
		testkit.NoError(t, c.Get(t.Context(), client.ObjectKeyFromObject(object), object))
		if now := fmt.Sprint(object.GetAnnotations(), object.Object["spec"]); strings.Count(now, theirs) != want {
			return errors.New(now)
		}
		return nil
	}
}

// state sums up Nodes, Machines and records, with each Node's name for its UID.
func state(t *testing.T, c client.Client) (lines []string) {
	snapshot, err := patcher.Patcher{Client: c}.Observe(t.Context(), nodeprops.SyncOptions{})
	testkit.NoError(t, err)
	stored := fmt.Sprint(snapshot.Records.Data)
	for _, machine := range snapshot.Machines {
		delete(machine.Annotations, theirs)
		stored += fmt.Sprint(machine.Annotations)
	}
	for _, node := range snapshot.Nodes {
		delete(node.Annotations, theirs)
		if since := nodeprops.ProofLabel + ".since"; node.Labels[since] != "" {
			node.Labels[since] = "when this run's Nodes were created"
		}
		taints := strings.ReplaceAll(strings.Join(nodetest.Taints(&node), " "), theirs+":NoSchedule ", "")
		lines = append(lines, fmt.Sprint(node.Labels, node.Annotations, taints))
		stored = strings.ReplaceAll(stored, string(node.UID), node.Name)
	}
	return append(lines, stored)
}
