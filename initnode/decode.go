package initnode

import (
	"path"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/input"
)

const (
	saveCommand = "initnode status --save FILE"
	// The pipe keeps the plan secrets' tokens off the disk.
	dumpCommand = saveCommand + "\nrun that against Rancher's management cluster (local); or, with that cluster's kubeconfig: " +
		"kubectl get -n fleet-default -o yaml clusters.provisioning.cattle.io,clusters.cluster.x-k8s.io," +
		"rkecontrolplanes.rke.cattle.io,machines.cluster.x-k8s.io,secrets | initnode status -f - --save FILE"
)

// DecodeSnapshots reads every Rancher-provisioned cluster in files that [EncodeSnapshots]
// wrote, and in dumps of the management cluster. In a dump, provisioning Clusters,
// RKEControlPlanes, Machines and plan secrets are required. Cluster API Clusters and the
// secrets' data are optional.
func DecodeSnapshots(files ...daytwo.File) ([]Snapshot, error) {
	objects, err := input.Dump(files, dumpCommand)
	if err != nil {
		return nil, err
	}
	all, err := decodeSaved(objects)
	if err != nil || len(all) > 0 && !holds(objects, rke.Cluster) {
		return all, err
	}
	dumped, err := decodeDump(files, objects)
	if err != nil {
		return nil, err
	}
	all = slices.SortedFunc(slices.Values(append(all, dumped...)), byName)
	for i := range all[1:] {
		if byName(all[i], all[i+1]) == 0 {
			return nil, input.Errorf("%s is both in a saved file and in a dump; give one of them", all[i].object())
		}
	}
	return all, nil
}

func holds(objects []input.Object, kind schema.GroupKind) bool {
	return slices.ContainsFunc(objects, func(o input.Object) bool { return o.Is(kind) })
}

func decodeDump(files []daytwo.File, objects []input.Object) ([]Snapshot, error) {
	if !holds(objects, rke.Cluster) && holds(objects, schema.GroupKind{Kind: "Node"}) {
		return nil, input.Errorf("Nodes do not show the init node, and there is no %s in %s. The init node is a label on a "+
			"plan secret in Rancher's management cluster\nmake the dump with: %s", rke.Cluster, input.Names(files), dumpCommand)
	}
	if slices.ContainsFunc(requiredKinds, func(kind schema.GroupKind) bool { return !holds(objects, kind) }) ||
		slices.ContainsFunc(objects, func(o input.Object) bool { return o.Name == "" }) {
		if _, err := input.Dump(files, dumpCommand, requiredKinds...); err != nil { // it words what is missing
			return nil, err
		}
	}
	var collector Collector
	for _, kind := range append(slices.Clip(requiredKinds), rke.CAPICluster) {
		for _, object := range objects {
			if !object.Is(kind) {
				continue
			}
			if err := collector.add(kind, path.Base(object.APIVersion), object.Decode); err != nil {
				return nil, err
			}
		}
	}
	snapshots, hasPlanSecret := collector.Snapshots(), false
	for _, s := range snapshots {
		hasPlanSecret = hasPlanSecret || s.any(func(m Machine) bool { return m.Secret.Found })
	}
	switch {
	case len(snapshots) == 0:
		return nil, input.Errorf("no Cluster in %s has a spec.rkeConfig, so none has an init node", input.Names(files))
	case !hasPlanSecret:
		return nil, input.Errorf("no Machine in %s comes with its Secret of type %s\nmake the dump with: %s",
			input.Names(files), rke.PlanSecretType, dumpCommand)
	}
	return snapshots, nil
}

// DecodeSnapshot reads one cluster, like [DecodeSnapshots].
func DecodeSnapshot(cluster types.NamespacedName, files ...daytwo.File) (Snapshot, error) {
	snapshots, err := DecodeSnapshots(files...)
	if err != nil {
		return Snapshot{}, err
	}
	var others []string
	for _, s := range snapshots {
		if s.Namespace == cluster.Namespace && s.Name == cluster.Name {
			return s, nil
		}
		others = append(others, s.Namespace+"/"+s.Name)
	}
	return Snapshot{}, input.Errorf("no Rancher-provisioned cluster %s in %s, only %s", cluster, input.Names(files), listNames(others))
}
