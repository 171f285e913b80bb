package nodeprops

import (
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
)

// Input is an optional part of a [Snapshot], as a plan's Checked and Unchecked name it.
type Input string

// The optional inputs.
const (
	InputMachines       Input = "Machines"
	InputClusters       Input = "Clusters"
	InputKubeadmConfigs Input = "KubeadmConfigs"
	InputRecords        Input = "the records of control-plane Nodes"
	InputAPIServers     Input = "kube-apiserver pods"
	InputPods           Input = "pods"
)

const (
	nodeProperties = "Node labels, annotations and taints"
	dumpMachines   = "kubectl get machines.cluster.x-k8s.io,clusters.cluster.x-k8s.io,kubeadmconfigs -A -o yaml"
	dumpRecords    = "kubectl -n " + RecordNamespace + " get configmap " + RecordConfigMap + " -o yaml"
	supplyMachines = "Give --management-kubeconfig, or add the management cluster's dump: " + dumpMachines
)

// optionalInputs says what each input is needed for, and how to supply it.
var optionalInputs = map[Input]struct{ unknown, supply string }{
	InputMachines: {
		"whether a Machine is paused, never finished joining, or sets the same keys",
		"give --management-kubeconfig, or add the management cluster's dump: " + dumpMachines,
	},
	InputClusters: {
		"whether the Cluster is paused",
		"add the management cluster's dump: kubectl get clusters.cluster.x-k8s.io -A -o yaml",
	},
	InputKubeadmConfigs: {
		"which taints kubeadm was told to set",
		"add the management cluster's dump: kubectl get kubeadmconfigs -A -o yaml",
	},
	InputRecords: {
		"whether a Node without the control-plane label had it before",
		"add the dump: " + dumpRecords,
	},
	InputAPIServers: {
		"whether a host still runs the control plane",
		"add the dump: kubectl -n kube-system get pods -o yaml",
	},
	InputPods: {"which pods a NoExecute taint evicts", "add the dump: kubectl get pods -A -o yaml"},
}

// use notes that a check has wanted the input, and whether it was there.
func (p *planner) use(in Input, seen bool) {
	p.missing[in] = p.missing[in] || !seen
}

// informed reports whether a write may go into the plan. Each input that it depends on,
// and that could not be read, is a risk. Every write depends on there being no pause.
func (p *planner) informed(inputs ...Input) bool {
	if len(p.snapshot.Unread) == 0 {
		return true
	}
	if inputs = append(inputs, InputMachines); len(p.machines.all) > 0 {
		inputs = append(inputs, InputClusters)
	}
	informed := true
	for _, in := range inputs {
		if !hasKey(p.snapshot.Unread, in) {
			continue
		}
		if !hasKey(p.risked, in) {
			p.risked[in] = p.risk(CodeInputUnknown, allNodes, p.unreadMessage(in)+" Without that, the plan's changes could be wrong.",
				unreadFix+"\nTo go ahead anyway, run with: --allow "+string(CodeInputUnknown))
		}
		informed = informed && p.risked[in]
	}
	return p.goesAhead(informed)
}

// needs lists the further inputs that could stop the Node's patch.
func (n *nodePlanner) needs() (inputs []Input) {
	defaultTaint := func(c Change) bool { return c.Kind == Taint && c.Source == sourceKubeadm }
	if n.machine != nil && (n.restoring || slices.ContainsFunc(n.changes, defaultTaint)) {
		inputs = append(inputs, InputKubeadmConfigs)
	}
	if !n.memory.onMachine && n.verdict == ReRegistered && !n.confirmed {
		inputs = append(inputs, InputAPIServers)
	}
	return inputs
}

const unreadFix = "If the read was forbidden, grant the right. If the server failed, run again."

func (p *planner) unreadMessage(in Input) string {
	return "Could not read " + string(in) + ": " + p.snapshot.Unread[in] + ". So it is unknown " + optionalInputs[in].unknown + "."
}

func (p *planner) checkInputs() {
	p.checkMachines()
	if p.unrecorded > 0 {
		p.use(InputRecords, false)
		p.report(daytwo.Warning, CodeInputUnknown, allNodes,
			"Neither Machines nor the ConfigMap "+RecordNamespace+"/"+RecordConfigMap+" were read. "+
				"Without them, a control-plane Node that was re-created and lost its role label looks like a worker, and is not restored.",
			"Add the dump of the Machines, or of that ConfigMap if it exists: "+dumpRecords+"\n"+
				"If you know of such a Node, check that kube-apiserver and etcd run on its host, and run nodeprops sync with: --confirm NODE")
	}
	for in, cause := range p.snapshot.Unread {
		delete(p.missing, in)
		p.coverage.Skip(string(in), cause)
		if !hasKey(p.risked, in) {
			p.report(daytwo.Warning, CodeInputUnknown, allNodes, p.unreadMessage(in), unreadFix)
		}
	}
	for in, missing := range p.missing {
		if about := optionalInputs[in]; missing {
			p.coverage.Skip(string(in), "to know "+about.unknown+", "+about.supply)
		} else {
			p.coverage.Check(string(in))
		}
	}
}

// checkMachines reports Machines that are missing, or are not those of the Nodes.
func (p *planner) checkMachines() {
	var managed, member, identified, matched bool
	for _, node := range p.nodes {
		managed = managed || hasKey(node.Annotations, capiPrefix+"machine")
		member = member || annotatedCluster(node) == p.options.Cluster // the Nodes of a MachinePool need have no Machine
		identified = identified || node.Spec.ProviderID != ""
		matched = matched || hasKey(p.machines.byProviderID, strings.ToLower(node.Spec.ProviderID))
	}
	none := len(p.machines.all) == 0
	if !none || managed || p.options.Cluster != "" {
		p.use(InputMachines, !none)
	}
	switch {
	case p.options.Cluster != "" && !member && !matched && (none || identified):
		p.report(daytwo.Warning, CodeInputUnknown, allNodes,
			"No Machine of the Cluster "+p.options.Cluster+" has the provider ID of one of these Nodes, so the Nodes are treated as if they had no Machines.",
			"Check that --cluster names the Cluster of these Nodes.\n"+supplyMachines)
	case none && managed:
		p.report(daytwo.Warning, CodeInputUnknown, allNodes,
			"Cluster API manages these Nodes, but their Machines were not read. A paused Machine or a failed join would go unnoticed, "+
				"and a re-created control-plane Node may not be restored.", supplyMachines)
	case p.options.Cluster == "" && len(p.snapshot.Machines) > 0:
		p.report(daytwo.Info, CodeInputUnknown, allNodes, "No Machine has the provider ID of a Node, so Machines are ignored.",
			"If they do belong to these Nodes, name their Cluster: --cluster NAMESPACE/NAME")
	}
}
