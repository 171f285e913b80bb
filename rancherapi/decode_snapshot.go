package rancherapi

import (
	"encoding/json"
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

const dumpCommand = "kubectl get clusters.provisioning.cattle.io,machines.cluster.x-k8s.io -n fleet-default -o yaml"

// DecodeSnapshot reads Clusters and, optionally, their machine configs and
// Machines and the objects that they name, from kubectl or saved from Rancher's /v1. A file may also hold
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
	return s.withObjects(objects)
}

var (
	capiMachine  = schema.GroupKind{Group: "cluster.x-k8s.io", Kind: "Machine"}
	templateKind = schema.GroupKind{Group: credentialKind.Group, Kind: kindTemplate}
)

func (s *Snapshot) namedLists() map[schema.GroupKind]*[]NamedObject {
	return map[schema.GroupKind]*[]NamedObject{{Kind: kindSecret}: &s.Secrets, {Kind: kindConfigMap}: &s.ConfigMaps, templateKind: &s.PodSecurityTemplates}
}

// NewSnapshot is [DecodeSnapshot] for objects in hand: single or listed, typed or unstructured.
// A kind counts as read once there is an object or a list of it, even an empty one. The
// snapshot shares nothing with them, and keeps none of a Secret's data.
func NewSnapshot(objects ...runtime.Object) (Snapshot, error) {
	given, listed, err := input.InHand(objects...)
	if err != nil {
		return Snapshot{}, err
	}
	all := make([]input.Object, len(given))
	for i, g := range given {
		all[i] = input.Object{APIVersion: g.Kind.WithVersion("v1").GroupVersion().String(), Kind: g.Kind.Kind}
		if meta, ok := g.Object.(metav1.Object); ok {
			all[i].Namespace, all[i].Name = meta.GetNamespace(), meta.GetName()
		}
		all[i].Place = daytwo.ObjectName(all[i].Kind, all[i].Namespace, all[i].Name)
		if all[i].JSON, err = json.Marshal(g.Object); err != nil {
			return Snapshot{}, input.Errorf("%s: %w", all[i].Place, err)
		}
	}
	s, err := Snapshot{FromFiles: true}.withObjects(all)
	if listed[clusterKind] && s.Clusters == nil {
		s.Clusters = []Cluster{}
	}
	if listed[capiMachine] && s.Machines == nil {
		s.Machines = []Machine{}
	}
	for kind, list := range s.namedLists() {
		if listed[kind] && *list == nil {
			*list = []NamedObject{}
		}
	}
	return s, err
}

func (s Snapshot) withObjects(objects []input.Object) (_ Snapshot, err error) {
	if s.Clusters, err = input.DecodeAll[Cluster](objects, clusterKind); err != nil {
		return Snapshot{}, err
	}
	if s.Machines, err = input.DecodeAll[Machine](objects, capiMachine); err != nil {
		return Snapshot{}, err
	}
	for kind, list := range s.namedLists() {
		for _, object := range objects {
			if !object.Is(kind) {
				continue
			}
			named, err := decodeNamed(object)
			if err != nil {
				return Snapshot{}, err
			}
			named.Kind = kind.Kind
			*list = append(*list, named)
		}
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
