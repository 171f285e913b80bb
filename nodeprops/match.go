package nodeprops

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/input"
)

// machineIndex holds the Machines of one cluster.
type machineIndex struct {
	cluster      string
	all          []*Machine
	byProviderID map[string][]*Machine // in lower case, to find IDs that differ only in that
	byNodeName   map[string]*Machine
	nodesWithID  map[string]int
	controlPlane bool // whether Cluster API manages the control plane
}

func indexMachines(nodes []*corev1.Node, machines []Machine, cluster string) (machineIndex, error) {
	if namespace, name, _ := strings.Cut(cluster, "/"); cluster != "" && (namespace == "" || name == "") {
		return machineIndex{}, input.Errorf("cluster %q: write NAMESPACE/NAME", cluster)
	}
	all, err := sortedBy(machines, "Machine", (*Machine).id)
	if err == nil && cluster == "" && len(all) > 0 {
		cluster, err = findCluster(nodes, all)
	}
	if err != nil {
		return machineIndex{}, err
	}
	index := machineIndex{
		cluster: cluster, all: slices.DeleteFunc(all, func(m *Machine) bool { return m.cluster() != cluster }),
		byProviderID: map[string][]*Machine{}, byNodeName: map[string]*Machine{}, nodesWithID: map[string]int{},
	}
	for _, m := range index.all {
		if id := strings.ToLower(m.ProviderID); id != "" {
			index.byProviderID[id] = append(index.byProviderID[id], m)
		}
		// A Machine that is going away gives way to one that reuses its Node's name.
		if other := index.byNodeName[m.NodeName]; other == nil || other.Deleting {
			index.byNodeName[m.NodeName] = m
		}
		index.controlPlane = index.controlPlane || m.controlPlane()
	}
	for _, node := range nodes {
		index.nodesWithID[node.Spec.ProviderID]++
	}
	return index, nil
}

func annotatedCluster(node *corev1.Node) string {
	return node.Annotations[capiPrefix+"cluster-namespace"] + "/" + node.Annotations[capiPrefix+"cluster-name"]
}

// findCluster finds the cluster that the Nodes belong to. Provider IDs such as
// rke2://node1 recur across clusters, so Cluster API's annotations come first.
func findCluster(nodes []*corev1.Node, machines []*Machine) (string, error) {
	ids, annotated := sets.New[string](), sets.New[string]()
	for _, node := range nodes {
		ids.Insert(strings.ToLower(node.Spec.ProviderID))
		annotated.Insert(annotatedCluster(node))
	}
	byID, byAnnotation := sets.New[string](), sets.New[string]()
	for _, m := range machines {
		if m.ProviderID != "" && ids.Has(strings.ToLower(m.ProviderID)) {
			byID.Insert(m.cluster())
		}
		if annotated.Has(m.cluster()) {
			byAnnotation.Insert(m.cluster())
		}
	}
	found := byID
	if both := byID.Intersection(byAnnotation); both.Len() > 0 {
		found = both
	} else if byID.Len() == 0 {
		found = byAnnotation
	}
	if found.Len() > 1 {
		return "", input.Errorf("the Nodes match Machines of %s; name their Cluster with --cluster NAMESPACE/NAME",
			strings.Join(slices.Sorted(maps.Keys(found)), " and of "))
	}
	cluster, _ := found.PopAny()
	return cluster, nil
}

// findMachine matches as Cluster API has since v1.3: by the whole provider ID,
// letter case included. Until a Node has its ID, the Machine that names the Node
// is used, but only to say what role to expect.
func (n *nodePlanner) findMachine() {
	id, named := n.node.Spec.ProviderID, n.machines.byNodeName[n.node.Name]
	if id == "" {
		n.machine = named
		return
	}
	near := n.machines.byProviderID[strings.ToLower(id)]
	exact := slices.DeleteFunc(slices.Clone(near), func(m *Machine) bool { return m.ProviderID != id })
	switch {
	case len(exact) == 1 && n.machines.nodesWithID[id] == 1 && exact[0].NodeName != "" && exact[0].NodeName != n.node.Name:
		// A kubelet chooses its provider ID, and must not get what is meant for another Machine.
		n.warn(CodeProviderIDMismatch,
			fmt.Sprintf("The Node has the spec.providerID of %s, but that Machine's status.nodeRef names the Node %s. So this Node is treated as having no Machine.", exact[0].object(), exact[0].NodeName),
			"If the host was renamed, replace the Machine: its nodeRef never changes. If not, find out why the kubelet reports that ID.")
	case len(exact) == 1 && n.machines.nodesWithID[id] == 1:
		n.machine, n.matched = exact[0], exact[0]
	case len(exact) > 0:
		n.warn(CodeDuplicateProviderID,
			fmt.Sprintf("The provider ID %s should belong to one Node and one Machine, but the count is %d and %d. "+
				"Only a Machine whose status.nodeRef names this Node is taken for its own.", id, n.machines.nodesWithID[id], len(exact)),
			"Delete the Node or Machine that is out of date. Deleting a Machine also destroys its instance.\n"+
				"List the Nodes' IDs: kubectl get nodes -o custom-columns=NAME:.metadata.name,ID:.spec.providerID")
		if slices.Contains(exact, named) {
			n.machine, n.matched = named, named
		}
	case len(near) > 0:
		n.mismatch(near[0], "in letter case only")
	case named != nil && !named.Deleting:
		n.mismatch(named, "although the Machine's status.nodeRef names this Node")
	}
}

func (n *nodePlanner) mismatch(m *Machine, how string) {
	n.report(daytwo.Warning, CodeProviderIDMismatch, n.object,
		fmt.Sprintf("The Node's spec.providerID, %s, differs from that of %s, %s, %s. Cluster API needs an exact match, so this Node is treated as having no Machine.",
			n.node.Spec.ProviderID, m.object(), m.ProviderID, how),
		"If they are the same machine, make the kubelet or cloud controller manager report the Machine's ID. "+
			"A Node's ID cannot be edited, so the Node must then be deleted and register again.")
}
