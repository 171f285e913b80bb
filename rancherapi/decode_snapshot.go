package rancherapi

import (
	"encoding/json"
	"slices"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

const dumpCommand = "kubectl get clusters.provisioning.cattle.io,machines.cluster.x-k8s.io -n fleet-default -o yaml " +
	"(add the kind of your machine configs, such as amazonec2configs)"

// DecodeSnapshot reads Clusters and, optionally, their machine configs and
// Machines, from kubectl or saved from Rancher's /v1. A file may also hold
// release metadata, saved from /v1-rke2-release/releases. With nothing
// but that, a plan validates the declaration and takes all of it to be new.
func DecodeSnapshot(files ...daytwo.File) (Snapshot, error) {
	s := Snapshot{FromFiles: true}
	var dumps []daytwo.File
	for _, file := range files {
		if dump, releases, err := unwrap(file); err != nil {
			return Snapshot{}, err
		} else if releases != nil {
			s.Releases = append(s.Releases, releases...)
		} else {
			dumps = append(dumps, dump)
		}
	}
	if len(dumps) == 0 && s.Releases != nil {
		return Snapshot{Releases: s.Releases}, nil
	}
	objects, err := input.Dump(dumps, dumpCommand, clusterKind)
	if err != nil {
		return Snapshot{}, err
	}
	if s.Clusters, err = input.DecodeAll[Cluster](objects, clusterKind); err != nil {
		return Snapshot{}, err
	}
	if s.Machines, err = input.DecodeAll[Machine](objects,
		schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Machine"}); err != nil {
		return Snapshot{}, err
	}
	for _, object := range slices.DeleteFunc(objects, func(o input.Object) bool { return !isMachineConfig(o) }) {
		var config MachineConfig
		if err := object.Decode(&config); err != nil {
			return Snapshot{}, err
		}
		config.Kind = spellKind(object.Kind)
		s.MachineConfigs = append(s.MachineConfigs, config)
	}
	return s, nil
}

// unwrap opens the JSON collections of Rancher's own APIs, and passes any other
// file through.
func unwrap(file daytwo.File) (daytwo.File, []Release, error) {
	var reply struct {
		Release
		Type, Continue string
		Pagination     struct{ Next string }
		Data           json.RawMessage
	}
	text, err := input.Text(file, daytwo.MaxFileSize)
	if err != nil || json.Unmarshal(text, &reply) != nil {
		return file, nil, nil //nolint:nilerr // reading it as a dump says what is wrong
	} else if reply.Continue+reply.Pagination.Next != "" {
		return file, nil, input.OnePage(file.Name)
	}
	releases := []Release{reply.Release}
	if reply.Type == "collection" {
		file.Data = reply.Data
		_ = json.Unmarshal(reply.Data, &releases) // what is no release is judged as a dump
	}
	if slices.ContainsFunc(releases, func(r Release) bool { return r.ServerArgs != nil }) {
		return file, releases, nil
	}
	return file, nil, nil
}
