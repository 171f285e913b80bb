package initnode

import (
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/input"
)

// NewSnapshots is [DecodeSnapshots] for objects in hand: single or in lists, typed or
// unstructured. A kind that is not given is unknown, which is an error for all but Cluster
// API Clusters. To say that it was read and none was found, give the empty list, or the
// empty object that a Get leaves on NotFound. Plan secrets may be metadata only.
func NewSnapshots(objects ...runtime.Object) ([]Snapshot, error) {
	all, listed, err := input.InHand(objects...)
	if err == nil {
		err = input.Unique(all)
	}
	if err == nil {
		err = input.Require(all, listed, requiredKinds...)
	}
	if err != nil {
		return nil, err
	}
	var collector Collector
	if err := collector.addGiven(all); err != nil {
		return nil, err
	}
	snapshots := collector.Snapshots()
	for i, s := range snapshots {
		if s.PauseUnknown && listed[rke.CAPICluster] {
			snapshots[i].PauseError = rke.NoCAPICluster
		}
	}
	return snapshots, nil
}

// NewSnapshot is [NewSnapshots] for the objects of one cluster.
func NewSnapshot(objects ...runtime.Object) (Snapshot, error) {
	all, err := NewSnapshots(objects...)
	if err != nil {
		return Snapshot{}, err
	}
	if len(all) != 1 {
		return Snapshot{}, input.Errorf("found %d provisioning Clusters with a spec.rkeConfig, expected one; NewSnapshots takes any number", len(all))
	}
	return all[0], nil
}

var requiredKinds = []schema.GroupKind{rke.Cluster, rke.ControlPlane, rke.Machine, rke.Secret}

func (c *Collector) addGiven(all []input.Given) error {
	for _, given := range all {
		if given.Kind != rke.Secret && (given.Kind == rke.CAPICluster || slices.Contains(requiredKinds, given.Kind)) {
			if err := given.Whole(); err != nil {
				return err
			}
		}
		if err := c.add(given.Kind, given.Version, given.Decode); err != nil {
			return err
		}
	}
	return nil
}
