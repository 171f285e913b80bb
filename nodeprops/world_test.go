package nodeprops_test

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/kube"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
)

const (
	controlPlane = nodetest.ControlPlane
	master       = nodetest.Master
	exclude      = nodetest.Exclude
	criSocket    = nodetest.CRISocket
	tainted      = nodetest.ControlPlaneTaint
	notReady     = nodetest.NotReadyTaint
)

var born = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

// world is a cluster of one Node, "n", a day after that first registered.
type world struct {
	t testkit.T
	nodeprops.Snapshot
	options nodeprops.SyncOptions
}

func newWorld(t testkit.T, node *corev1.Node) *world {
	node.UID, node.CreationTimestamp = "first", metav1.NewTime(born)
	return &world{t, nodeprops.Snapshot{Nodes: []corev1.Node{*node}, Records: &corev1.ConfigMap{}},
		nodeprops.SyncOptions{Now: born.Add(24 * time.Hour)}}
}

func marked(t testkit.T) *world { return newWorld(t, nodetest.Marked("n")) }
func bare(t testkit.T) *world   { return newWorld(t, nodetest.Bare("n")) }

func (w *world) node() *corev1.Node          { return &w.Nodes[0] }
func (w *world) machine() *nodeprops.Machine { return &w.Machines[0] }

func (w *world) version(v string) *world {
	w.node().Status.NodeInfo.KubeletVersion = v
	return w
}

// withMachine gives the Node a control-plane Machine and a KubeadmConfig.
func (w *world) withMachine(nodeRegistration string) *world {
	decoded, err := nodeprops.NewSnapshot(nodetest.Machine(w.t, "prod", "n"), nodetest.Config(w.t, "n", nodeRegistration))
	testkit.NoError(w.t, err)
	w.Machines = decoded.Machines
	w.machine().Created, w.machine().Annotations = born.Add(-2*time.Minute), map[string]string{}
	return w
}

func (w *world) rules(list string) *world {
	var err error
	w.options.Rules, err = nodeprops.DecodeRules(rulesFile(list))
	testkit.NoError(w.t, err)
	return w
}

func rulesFile(list string) daytwo.File {
	return daytwo.File{Name: "rules.yaml", Data: []byte("apiVersion: daytwo/v1\nkind: NodeRules\nrules: " + list)}
}

func (w *world) confirm() *world {
	w.options.Confirm = []string{"n"}
	return w
}

func (w *world) taint(texts ...string) *world {
	w.node().Spec.Taints = nil
	for _, text := range texts {
		taint, err := nodeprops.ParseTaint(text)
		testkit.NoError(w.t, err)
		w.node().Spec.Taints = append(w.node().Spec.Taints, taint)
	}
	return w
}

// reRegister replaces the Node with what its kubelet would create.
func (w *world) reRegister() *world {
	old, node := w.node(), nodetest.Bare("n")
	node.UID, node.CreationTimestamp = types.UID(fmt.Sprint(old.UID, "+")), metav1.NewTime(w.options.Now)
	node.Spec.ProviderID, node.Status = old.Spec.ProviderID, old.Status
	w.Nodes[0] = *node
	return w.taint(notReady)
}

func (w *world) plan() nodeprops.SyncPlan {
	w.t.Helper()
	plan, err := nodeprops.PlanSync(w.Snapshot, w.options)
	testkit.NoError(w.t, err)
	return plan
}

// sync plans, applies, and requires that nothing is then left to do.
func (w *world) sync() nodeprops.SyncPlan {
	w.t.Helper()
	plan := w.plan()
	testkit.NoError(w.t, plan.Err())
	w.Snapshot = applied(w.Snapshot, plan)
	testkit.Equal(w.t, w.plan().Steps, []daytwo.Step{})
	return plan
}

func (w *world) expect(labels, taints []string) {
	w.t.Helper()
	testkit.Equal(w.t, nodetest.Labels(w.node()), labels)
	testkit.Equal(w.t, nodetest.Taints(w.node()), taints)
}

func applied(s nodeprops.Snapshot, plan nodeprops.SyncPlan) nodeprops.Snapshot {
	s.Nodes, s.Machines, s.Records = slices.Clone(s.Nodes), slices.Clone(s.Machines), s.Records.DeepCopy()
	for _, planned := range plan.Nodes {
		node := &s.Nodes[slices.IndexFunc(s.Nodes, func(n corev1.Node) bool { return n.Name == planned.Name })]
		node.Labels, node.Annotations, node.Spec.Taints = maps.Clone(planned.Labels), planned.Annotations, planned.Taints
	}
	for i := range s.Nodes {
		s.Nodes[i].Annotations = with(s.Nodes[i].Annotations, nil)
	}
	for i := range s.Machines {
		m := &s.Machines[i]
		m.Annotations = with(m.Annotations, nil)
		for _, record := range plan.Records {
			if record.Machine == m.Namespace+"/"+m.Name {
				m.Annotations[nodeprops.RecordAnnotation] = record.Value
			}
		}
		if slices.Contains(plan.Remediate, m.Namespace+"/"+m.Name) {
			m.Annotations[kube.RemediateAnnotation] = ""
		}
	}
	if s.Records != nil {
		s.Records.Data = with(s.Records.Data, nil)
	}
	for _, record := range plan.Records {
		if record.Machine == "" {
			if s.Records.Data[record.Node] = record.Value; record.Value == "" {
				delete(s.Records.Data, record.Node)
			}
		}
	}
	return s
}

func with(base, more map[string]string) map[string]string {
	merged := map[string]string{}
	maps.Copy(merged, base)
	maps.Copy(merged, more)
	return merged
}

func list(items ...string) []string { return items }

func codes(plan nodeprops.SyncPlan) string {
	var all []string
	for _, f := range plan.Findings {
		all = append(all, string(f.Code))
	}
	return strings.Join(all, " ")
}
