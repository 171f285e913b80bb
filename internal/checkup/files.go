package checkup

import (
	"cmp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime/schema"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/nodeprops"
)

const (
	dumpCommand = "kubectl get nodes,pv,pvc,storageclasses,csinodes,daemonsets,deployments -A -o yaml"
	saveCommand = "initnode status --save FILE"
)

var (
	nodeKind = schema.GroupKind{Kind: "Node"}
	// These two show that the files are meant for initnode.
	rkeControlPlaneKind = schema.GroupKind{Group: "rke.cattle.io", Kind: "RKEControlPlane"}
	savedKind           = schema.GroupKind{Group: "daytwo", Kind: "InitNodeSnapshot"}
	dumpedKinds         = []schema.GroupKind{nodeKind, rkeControlPlaneKind, savedKind, rancherKind, machineKind}
	// manifestGroups are those of the manifests that cloudprovider reads, besides static pods.
	manifestGroups = []string{"kubeadm.k8s.io", "kubelet.config.k8s.io", "kubeproxy.config.k8s.io", controlPlaneGroup, bootstrapGroup}
)

// Files checks dumps and manifests. They may hold a management cluster, and the Nodes of one cluster.
func Files(files []daytwo.File, o Options) (Report, error) {
	clusters, err := clustersIn(files, o)
	if err != nil {
		return Report{}, err
	}
	return newReport(clusters), nil
}

// withTemplates checks files of which some are no valid YAML, as a template's variables
// can make them. Only cloudprovider reads those, so they are judged apart from any dump.
func withTemplates(files []daytwo.File, invalid error, o Options) ([]*Cluster, error) {
	var valid, templates []daytwo.File
	dumped := false
	for _, file := range files {
		if objects, err := input.Dump([]daytwo.File{file}, dumpCommand); err != nil {
			templates = append(templates, file)
		} else {
			valid, dumped = append(valid, file), dumped || slices.ContainsFunc(dumpedKinds, func(kind schema.GroupKind) bool { return holds(objects, kind) })
		}
	}
	if len(templates) == 0 { // the files contradict each other
		return nil, invalid
	}
	own := &Cluster{Name: input.Names(templates), Kind: "manifests"}
	if !dumped {
		own.Name, templates = "the files", files
	}
	if own.checkFiles(onFiles(templates), false, o); own.failed() {
		return nil, invalid
	} else if !dumped {
		return []*Cluster{own}, nil
	}
	o.Paths = slices.DeleteFunc(slices.Clone(o.Paths), func(path string) bool { // the other programs would refuse them
		return slices.ContainsFunc(templates, func(f daytwo.File) bool { return f.Name == path })
	})
	clusters, err := clustersIn(valid, o)
	return append(clusters, own), err
}

func clustersIn(files []daytwo.File, o Options) ([]*Cluster, error) {
	own := &Cluster{Name: "the files", Kind: "manifests"}
	objects, err := input.Dump(files, dumpCommand)
	if err != nil {
		return withTemplates(files, err, o)
	}
	var initNodes []initnode.Snapshot
	var initNodeErr error
	if holds(objects, rkeControlPlaneKind) {
		initNodes, initNodeErr = initnode.DecodeSnapshots(files...)
	} else if holds(objects, savedKind) { // alone, since initnode would take Clusters beside them for an incomplete dump
		initNodes, initNodeErr = initnode.DecodeSnapshots(filesOf(objects, savedKind)...)
	}
	members, err := membersOf(objects, initNodes)
	if err != nil {
		return nil, err
	}
	if initNodeErr != nil && !slices.ContainsFunc(members, (*member).provisioned) {
		return nil, initNodeErr
	}

	// owner is the member that the Nodes, or else the manifests, belong to.
	var owner string
	hasNodes := holds(objects, nodeKind)
	if hasNodes {
		snapshot, err := nodeprops.DecodeSnapshot(files...)
		if err != nil {
			return nil, err
		}
		own.Kind = "workload"
		owner = own.checkNodes(snapshot, nodeprops.SyncOptions{Now: o.Now, Allow: o.Allow}, o.source())
		own.Name = cmp.Or(owner, own.Name)
	} else if len(members) == 1 && !members[0].provisioned() && members[0].clusterAPI {
		owner = members[0].String()
	}

	var clusters []*Cluster
	apart := map[string]bool{} // the places of the objects that are judged with another member
	for _, m := range members {
		c := m.newCluster()
		if m.String() == owner {
			own.Name, own.Kind, own.Version, c = c.Name, c.Kind, c.Version, own
		} else if m.hasTemplates() {
			c.checkTemplates(m, o)
			for _, object := range m.objects {
				apart[object.Place] = true
			}
		}
		switch c.checkRancher(m, o); {
		case m.initNode != nil:
			c.checkInitNode(*m.initNode, o)
		case m.provisioned() && initNodeErr != nil:
			c.fail(checkInitNode, initNodeErr)
		case m.provisioned():
			c.skip(checkInitNode, "the files hold no RKEControlPlane; on Rancher's management cluster, save one more file with: "+saveCommand)
		}
		if c != own && o.selects(m.NamespacedName) {
			c.skipRunning()
			clusters = append(clusters, c)
		}
	}
	rest := onFiles(files)
	if len(apart) > 0 {
		objects = slices.DeleteFunc(objects, func(o input.Object) bool { return apart[o.Place] || ownedBootstrap(o) })
		rest = onObjects(objects)
	}
	if hasNodes || slices.ContainsFunc(objects, isManifest) {
		own.checkFiles(rest, hasNodes, o)
	} else if owner != "" {
		own.skipRunning()
	}
	ownSelected := o.Only.Namespace == "" || slices.ContainsFunc(members, func(m *member) bool { return m.String() == owner && o.selects(m.NamespacedName) })
	if len(own.Checked)+len(own.gaps) > 0 && ownSelected {
		clusters = append(clusters, own)
	}
	switch {
	case len(clusters) > 0:
		return clusters, nil
	case o.Only.Namespace != "":
		return nil, noneSelected(o)
	}
	return nil, input.Errorf("the files hold no Node, no Cluster of Rancher or Cluster API, and no kubeadm configuration or static pod\n"+
		"make a dump with: %s\nor, on Rancher's management cluster: %s\n"+
		"to check the config.yaml of RKE2 or K3s, see the flag --config: cloudprovider check --help", dumpCommand, saveCommand)
}

func filesOf(objects []input.Object, kind schema.GroupKind) (files []daytwo.File) {
	for _, o := range objects {
		if o.Is(kind) {
			files = append(files, daytwo.File{Name: o.Place, Data: o.JSON})
		}
	}
	return files
}

func noneSelected(o Options) error {
	return input.Errorf("there is no Cluster of Rancher or Cluster API in %s", strings.TrimSuffix(o.Only.String(), "/"))
}

func (c *Cluster) skipRunning() {
	c.skip(running, "the files hold none of this cluster's Nodes; run doctor without -f, or add the output of: "+dumpCommand)
}

func (c *Cluster) checkFiles(judge judge, hasNodes bool, o Options) {
	check := checkCloud
	if !hasNodes {
		check = checkSettings
		c.skipRunning()
	}
	c.checkCloud(check, o, cloudCommand(o, o.source()), judge)
}

func inGroup(o input.Object, group string) bool {
	return o.Is(schema.GroupKind{Group: group, Kind: o.Kind})
}

func isManifest(o input.Object) bool {
	return o.Is(schema.GroupKind{Kind: "Pod"}) || slices.ContainsFunc(manifestGroups, func(group string) bool { return inGroup(o, group) })
}

// ownedBootstrap reports a Machine's copy of a template, or a template that its cluster no longer uses.
func ownedBootstrap(o input.Object) bool {
	var l links
	return inGroup(o, bootstrapGroup) && o.Decode(&l) == nil && len(l.Metadata.OwnerReferences) > 0
}
