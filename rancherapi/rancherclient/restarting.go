package rancherclient

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo/internal/codec"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

const restartingAnnotation = "daytwo.io/restarting"

// restarting goes into a write that restarts nodes although no applied spec will show
// it. Until Rancher's planner meets the change the cluster looks settled, so a wait, also
// in a later run, needs to know which Updated is the one from before.
type restarting struct {
	// Updated is the time of that condition, on a cluster.
	Updated string `json:"updated,omitempty"`
	// Generation is the cluster's after the write, if a restart is certain to follow.
	Generation int64 `json:"generation,omitempty"`
	// Clusters holds that time for each cluster whose etcd uses a credential.
	Clusters map[string]string `json:"clusters,omitempty"`
}

// restartingOf returns the zero value unless the annotation is a record.
func restartingOf(annotation string) restarting {
	r, _ := codec.Decode[restarting](annotation)
	return r
}

func (r restarting) annotation() string { return codec.Encode(r) }

// updated returns the condition that follows Rancher's planner. Rancher 2.6.3 has no Updated.
func updated(c rancherapi.Cluster) rancherapi.Condition {
	return cmp.Or(c.Status.Conditions.Get("Updated"), c.Status.Conditions.Get("Provisioned"))
}

// awaits reports whether the planner has done nothing to the cluster since the write.
func (r restarting) awaits(c rancherapi.Cluster) bool {
	return r.Updated != "" && r.Updated == updated(c).LastUpdateTime
}

// noteRestarting adds the record to after, if its write needs one.
func noteRestarting(before rancherapi.Cluster, after *rancherapi.Cluster) {
	const pin, prime = "rke.cattle.io/init-node-machine-id", "provisioning.cattle.io/rke2-prime-enabled"
	certain, possible := false, before.Labels[pin] != after.Labels[pin] || before.Annotations[prime] != after.Annotations[prime]
	for _, old := range before.Pools() {
		for _, now := range after.Pools() {
			if now.Name != old.Name || min(old.Size(), now.Size()) == 0 {
				continue
			}
			relabelled := !gives(now, old.Labels, old.Taints)
			certain = certain || relabelled && !now.Paused
			possible = possible || relabelled || old.Paused && !now.Paused || cmp.Or(old.MachineOS, "linux") != cmp.Or(now.MachineOS, "linux") ||
				old.EtcdRole != now.EtcdRole || old.ControlPlaneRole != now.ControlPlaneRole || old.WorkerRole != now.WorkerRole
		}
	}
	record := restarting{Updated: updated(before).LastUpdateTime}
	if !possible || record.Updated == "" {
		return
	}
	// An edit can take back one that Rancher has not begun.
	if certain && !restartingOf(before.Annotations[restartingAnnotation]).awaits(before) {
		record.Generation = before.Generation + 1
	}
	after.Annotations = with(after.Annotations, map[string]string{restartingAnnotation: record.annotation()})
}

// gives reports whether these are the labels and taints that a pool gives its nodes.
func gives(pool rancherapi.MachinePool, labels map[string]string, taints []corev1.Taint) bool {
	return maps.Equal(pool.Labels, labels) && slices.Equal(rke.Taints(pool.Taints), rke.Taints(taints))
}

func carries(m rancherapi.Machine, pool rancherapi.MachinePool) bool {
	var labels map[string]string
	var taints []corev1.Taint
	_ = json.Unmarshal([]byte(m.Annotations[rke.LabelsAnnotation]), &labels) // absent if there are none
	_ = json.Unmarshal([]byte(m.Annotations[rke.TaintsAnnotation]), &taints)
	return gives(pool, labels, taints)
}

// pendingRestarts follows an edit to a pool's Machines, and from them to the planner.
// Where a restart may never come it lists nothing, and is not certain.
func (s standing) pendingRestarts() (pending []string, certain bool) {
	for _, pool := range s.cluster.Pools() {
		if !pool.Paused && slices.ContainsFunc(s.machines, func(m rancherapi.Machine) bool {
			return rke.Pool(m.Labels) == pool.Name && !carries(m, pool)
		}) {
			pending = append(pending, "the labels and taints of pool "+pool.Name+" to reach its Machines")
		}
	}
	record := restartingOf(s.cluster.Annotations[restartingAnnotation])
	if record.awaits(s.cluster) {
		pending = append(pending, "Rancher to begin restarting the nodes, which takes seconds")
	}
	if record.Generation == 0 || record.Generation != s.cluster.Generation {
		return nil, len(pending) == 0
	}
	return pending, true
}

// pendingCredential lists an S3 credential that has changed since the planner last worked on the cluster.
func (c *Client) pendingCredential(ctx context.Context, s standing) ([]string, error) {
	id := cmp.Or(s.cluster.Spec.RKEConfig, &rancherapi.RKEConfig{}).Etcd.S3.CloudCredentialName
	if !isCredentialID(id) {
		return nil, nil
	}
	var credential tree.Map
	// A user who may not read it has not changed it.
	err := optional(c.get(ctx, credentialPath(id), &credential))
	since := credentialFrom(credential).Undelivered[s.cluster.Key().String()]
	if !(restarting{Updated: since}).awaits(s.cluster) {
		return nil, err
	}
	return []string{fmt.Sprintf("Rancher to reconcile the cluster, which gives its etcd servers the changed S3 credential %s "+
		"and can be hours away; taking an etcd snapshot starts it now", id)}, nil
}
