package rancherapi

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/daytwo/daytwo/internal/terminal"
)

func (r *report) checkOperation(s Snapshot, c Cluster, o OperationOptions) {
	object := c.object()
	if c.DeletionTimestamp != nil {
		r.block(CodeDeleting, object, "The cluster is being deleted, so Rancher will not carry the operation out.", "Check the name in --cluster.")
	}
	if !c.Status.Ready {
		r.warn(CodeNeverReady, object, "The cluster was never ready, so the request may wait until it is.",
			"Register its nodes first.")
	} else {
		r.checkRunning(s, c)
	}
	if o.Action == ActionRotateCertificates || o.Action == ActionRotateEncryptionKeys {
		r.cover(checkedServer, s.RancherVersion != "", s.Unread.RancherVersion, "the version is not known")
		if s.before("2.6.4") {
			r.block(CodeOperationUnsupported, object, "Rancher rotates certificates and keys only from 2.6.4.", "Upgrade Rancher.")
		} else if s.Unread.RancherVersion != "" {
			r.blind(object, checkedServer, s.Unread.RancherVersion)
		}
	}
	switch o.Action {
	case ActionRestore:
		r.risk(CodeRestoresEtcd, object, "The restore stops Kubernetes on every node, and the cluster loses every change since "+o.Snapshot+".",
			"If the cluster still runs, take a snapshot first: rancherapi snapshot --cluster "+terminal.Command(c.Key().String())+" --id ANY-UNUSED-NAME --apply --wait")
		r.checkSnapshot(s, c, o)
	case ActionRotateEncryptionKeys:
		if on := texts(c.rke().MachineGlobalConfig["secrets-encryption"]); c.distribution() == "k3s" && !slices.Contains(on, "true") {
			r.risk(CodeOperationUnsupported, object,
				"K3s encrypts Secrets only with secrets-encryption, which machineGlobalConfig does not set.",
				"Set secrets-encryption: true in machineGlobalConfig first, unless the nodes get it from a file.")
		}
		releases := s.releases(c)
		r.cover(checkedRelease, len(releases) > 0, s.Unread.Releases, supplyReleases(c))
		if s.Unread.Releases != "" {
			r.blind(object, checkedRelease, s.Unread.Releases)
		} else if len(releases) > 0 && releases[0].Version == c.Spec.KubernetesVersion &&
			releases[0].FeatureVersions["encryption-key-rotation"] == "" {
			r.block(CodeOperationUnsupported, object, releases[0].Version+" cannot rotate its encryption keys.", "Upgrade the cluster's kubernetesVersion first.")
		}
	}
}

// checkRunning goes by the cluster's conditions for a user who may not read the
// control plane. Only an operation that was requested can be running.
func (r *report) checkRunning(s Snapshot, c Cluster) {
	plane, requested := s.controlPlane(c), false
	for action := range operationSteps {
		requested = requested || c.rke().generation(action) > 0
		if plane.Name != "" && plane.Operations[action].Finished < c.rke().generation(action) {
			r.risk(CodeOperationRunning, c.object(), fmt.Sprintf("An earlier %s has not finished, and this operation would overlap with it.", action),
				"Wait until Rancher shows the cluster as Active, and run this again.")
		}
	}
	known, why := plane.Name != "" || !requested, s.Unread.ControlPlanes
	r.cover(checkedRunning, known, why, "the RKEControlPlane was not read")
	switch updated := c.Status.Conditions.Get("Updated"); {
	case known:
	case why != "" && (!s.Restricted || updated.Status != "True"):
		r.blind(c.object(), checkedRunning, why)
	case updated.Status != "True":
		r.warn(CodeInputUnknown, c.object(), "Rancher is updating the cluster, and may be running another snapshot, restore or rotation: "+updated.Message+".",
			"Look at the cluster's provisioning log in Rancher's UI first.")
	}
}

func (s Snapshot) etcdSnapshot(c Cluster, name string) (EtcdSnapshot, bool) {
	return find(s.EtcdSnapshots, func(e EtcdSnapshot) bool { return e.Namespace == c.Namespace && e.Name == name })
}

func (r *report) checkSnapshot(s Snapshot, c Cluster, o OperationOptions) {
	name := o.Snapshot
	var usable []string
	for _, e := range s.EtcdSnapshots {
		if e.Namespace == c.Namespace && e.Cluster == c.Name && e.Usable {
			usable = append(usable, e.Name)
		}
	}
	slices.Sort(usable)
	fix := "Choose one of: " + strings.Join(usable, ", ") + "."
	if len(usable) == 0 {
		fix = "Rancher lists no usable snapshot of this cluster."
	}
	snapshot, listed := s.etcdSnapshot(c, name)
	why := cmp.Or(s.Unread.EtcdSnapshots, "no list of ETCDSnapshots was given")
	r.cover(checkedSnapshot, s.EtcdSnapshots != nil, why)
	switch {
	case s.EtcdSnapshots == nil:
		r.risk(CodeSnapshotUnusable, c.object(), "The snapshots could not be read, so it is not known whether "+name+" exists: "+why+".",
			"Check the name on the cluster's Snapshots tab in Rancher's UI.")
	case !listed && o.RestoreConfig != "none":
		r.block(CodeSnapshotUnusable, c.object(), "Rancher does not list "+name+", so it has no settings to restore with it.", fix)
	case !listed:
		r.risk(CodeSnapshotUnusable, c.object(),
			"Rancher does not list "+name+". It would stop the cluster and only then look for a file of that name on the init node, the etcd node that the others join.", fix)
	case snapshot.Cluster != c.Name:
		r.block(CodeSnapshotUnusable, c.object(), name+" is a snapshot of the cluster "+snapshot.Cluster+".", fix)
	case !snapshot.Usable:
		r.risk(CodeSnapshotUnusable, c.object(), "The snapshot "+name+" failed or its file is gone, so the restore would fail.", fix)
	}
}
