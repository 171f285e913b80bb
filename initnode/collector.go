package initnode

import (
	"cmp"
	"slices"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo/initnode/internal/rke"
	"github.com/daytwo/daytwo/internal/input"
)

// Collector builds snapshots from objects in any order: provisioning and Cluster
// API Clusters, RKEControlPlanes, Machines and plan secrets. It keeps only what a
// snapshot needs. The zero value is ready.
type Collector struct {
	provisioned []key
	clusters    map[key]*Snapshot
	secrets     map[key]PlanSecret
	unreadable  map[key]bool // plan secrets with a record in an unknown format
}

type key struct{ namespace, name string }

// Add takes an object or a whole list, as [NewSnapshots] does, but asks for no kind.
// Other kinds are ignored. Add each object once.
func (c *Collector) Add(object runtime.Object) error {
	all, _, err := input.InHand(object)
	if err != nil {
		return err
	}
	return c.addGiven(all)
}

// Snapshots returns the clusters that have an rkeConfig, and so an init node,
// by namespace and name.
func (c *Collector) Snapshots() []Snapshot {
	all := make([]Snapshot, len(c.provisioned))
	for i, id := range c.provisioned {
		s := *c.clusters[id]
		s.Machines, s.UnreadableRecords = append([]Machine{}, s.Machines...), slices.Clone(s.UnreadableRecords)
		s.Orphans = slices.Sorted(slices.Values(s.Orphans))
		slices.SortFunc(s.Machines, func(a, b Machine) int { return cmp.Compare(a.Name, b.Name) })
		for j, m := range s.Machines {
			secret := key{s.Namespace, m.Secret.Name}
			if found, ok := c.secrets[secret]; ok {
				s.Machines[j].Secret = found
				s.Orphans = slices.DeleteFunc(s.Orphans, func(name string) bool { return name == found.Name })
			}
			if c.unreadable[secret] {
				s.UnreadableRecords = append(s.UnreadableRecords, rke.LabelledAnnotation+" on "+s.secretObject(m))
			}
		}
		s.Orphans = append([]string(nil), s.Orphans...) // nil if none is left, as after JSON
		all[i] = s
	}
	slices.SortFunc(all, byName)
	return all
}

func byName(a, b Snapshot) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// decoder fills a struct from one object.
type decoder func(into any) error

func (c *Collector) add(kind schema.GroupKind, version string, decode decoder) error {
	if c.clusters == nil {
		c.clusters, c.secrets, c.unreadable = map[key]*Snapshot{}, map[key]PlanSecret{}, map[key]bool{}
	}
	switch kind {
	case rke.Cluster:
		return decodeAnd(decode, c.addCluster)
	case rke.CAPICluster:
		return decodeAnd(decode, c.addCAPICluster)
	case rke.ControlPlane:
		return decodeAnd(decode, c.addControlPlane)
	case rke.Machine:
		return decodeAnd(decode, func(o machineObject) { c.addMachine(o, version) })
	case rke.Secret:
		var head struct {
			Type string `json:"type"` // absent from metadata
		}
		if err := decode(&head); err != nil || head.Type != "" && head.Type != rke.PlanSecretType {
			return err
		}
		return decodeAnd(decode, c.addSecret)
	default:
		return nil
	}
}

func decodeAnd[T any](decode decoder, add func(T)) error {
	var object T
	err := decode(&object)
	if err == nil {
		add(object)
	}
	return err
}

func (c *Collector) cluster(namespace, name string) *Snapshot {
	id := key{namespace, name}
	if c.clusters[id] == nil {
		c.clusters[id] = &Snapshot{Namespace: namespace, Name: name, PauseUnknown: true}
	}
	return c.clusters[id]
}

func (c *Collector) addCluster(o clusterObject) {
	if o.Spec.RKEConfig == nil {
		return
	}
	s := c.cluster(o.Metadata.Namespace, o.Metadata.Name)
	c.provisioned = append(c.provisioned, key{s.Namespace, s.Name})
	s.UID, s.ResourceVersion, s.Labels = o.Metadata.UID, o.Metadata.ResourceVersion, o.Metadata.Labels
	s.Deleting, s.Pin = o.Metadata.DeletionTimestamp != "", o.Metadata.Labels[rke.PinLabel]
	if text, ok := o.Metadata.Annotations[rke.MoveAnnotation]; ok {
		record, ok := rke.ReadRecord(text)
		s.Move = MoveRecord{Target: record.Target, Pin: record.Pin, Owner: record.Owner}
		if !ok || record.Target == "" {
			s.UnreadableRecords = []string{rke.MoveAnnotation}
		}
	}
}

func (c *Collector) addCAPICluster(o clusterObject) {
	s := c.cluster(o.Metadata.Namespace, o.Metadata.Name)
	s.Paused, s.PauseUnknown = s.Paused || o.Spec.Paused, false
}

func (c *Collector) addControlPlane(o controlPlaneObject) {
	s := c.cluster(o.Metadata.Namespace, o.Metadata.Name)
	_, paused := o.Metadata.Annotations["cluster.x-k8s.io/paused"]
	s.Paused, s.ControlPlane = s.Paused || paused, o.controlPlane()
}

func (c *Collector) addMachine(o machineObject, version string) {
	if o.Spec.Bootstrap.ConfigRef.Kind != "RKEBootstrap" {
		return
	}
	s := c.cluster(o.Metadata.Namespace, o.Metadata.Labels[rke.ClusterNameLabel])
	s.CAPIVersion, s.Machines = version, append(s.Machines, o.machine())
}

func (c *Collector) addSecret(o secretObject) {
	id, secret := key{o.Metadata.Namespace, o.Metadata.Name}, o.planSecret()
	c.secrets[id] = secret
	if secret.State != PlanNone { // so it is a plan secret, even if its type is not known
		s := c.cluster(id.namespace, o.Metadata.Labels["rke.cattle.io/cluster-name"])
		s.Orphans = append(s.Orphans, id.name) // until a Machine claims it
	}
	if _, recorded := o.Metadata.Annotations[rke.LabelledAnnotation]; recorded && !secret.Labelled {
		c.unreadable[id] = true
	}
}
