package rancherclient

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/internal/codec"
	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
)

const replacingAnnotation = "daytwo.io/replacing"

// replacing goes into the write that replaces machines. Until Rancher begins, nothing
// else tells a later wait that the running machines are the old ones.
type replacing struct {
	// Generation is the object's after that write. Any later change outdates the record.
	Generation int64    `json:"generation"`
	Machines   []string `json:"machines,omitempty"`
	// Unlisted says that the Machines could not be read.
	Unlisted bool `json:"unlisted,omitempty"`
	// Was sums up the values from which the machines were made, without any secret.
	Was string `json:"was"`
	// outdated holds the Machines of a record that a later change may have taken back.
	outdated []string
}

// replacingOf returns the zero value unless the object has a record.
func replacingOf(meta metav1.ObjectMeta) replacing {
	r, _ := codec.Decode[replacing](meta.Annotations[replacingAnnotation])
	if r.Generation != meta.Generation {
		return replacing{outdated: r.Machines}
	}
	return r
}

// noteReplacing adds the record to the metadata of after, if its write replaces machines.
func (a *applier) noteReplacing(target rancherapi.Target, meta *metav1.ObjectMeta, before, after any) {
	unlisted := a.live.Machines == nil && slices.ContainsFunc(a.fresh.Changes, func(c rancherapi.Change) bool {
		return c.Object == target.Object && c.Impact == rancherapi.ReplacesMachines
	})
	if len(target.Replaces) == 0 && !unlisted {
		return
	}
	record := replacing{Generation: meta.Generation + 1, Machines: target.Replaces, Unlisted: unlisted, Was: summed(before)}
	// Going back to the values of machines that are still there spares them.
	if last := replacingOf(*meta); last.Was == summed(after) && last.Was != record.Was {
		record.Machines = slices.DeleteFunc(slices.Clone(record.Machines), func(m string) bool { return slices.Contains(last.Machines, m) })
	}
	meta.Annotations = with(meta.Annotations, map[string]string{replacingAnnotation: codec.Encode(record)})
}

func summed(object any) string {
	values := planned(tree.From(object))
	delete(values, "metadata")
	data, _ := json.Marshal(secret.Tree(values)) // it came from JSON
	return fmt.Sprintf("%.8x", sha256.Sum256(data))
}

// replacements adds up the records on a cluster and on its machine configs.
func (c *Client) replacements(ctx context.Context, cluster rancherapi.Cluster) (*replacing, error) {
	all := replacingOf(cluster.ObjectMeta)
	for _, config := range configsOf(cluster) {
		// Rancher reports a missing config itself, and a user who may not read one has not changed it.
		if err := optional(c.get(ctx, machineConfigs(config.Kind).path(keyOf(config.ObjectMeta)), &config)); err != nil {
			return nil, err
		}
		all.add(config)
	}
	return &all, nil
}

func (r *replacing) add(config rancherapi.MachineConfig) {
	record := replacingOf(config.ObjectMeta)
	r.Machines, r.Unlisted = append(r.Machines, record.Machines...), r.Unlisted || record.Unlisted
	r.outdated = append(r.outdated, record.outdated...)
}

// inDoubt reports whether running Machines may yet be replaced. Rancher's own write to a
// cluster, such as that of a new pool's schema, outdates a record too.
func (r replacing) inDoubt(machines []rancherapi.Machine) bool {
	return r.Unlisted || slices.ContainsFunc(machines, func(m rancherapi.Machine) bool {
		return slices.Contains(r.outdated, m.Namespace+"/"+m.Name)
	})
}
