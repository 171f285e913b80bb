package rancherclient

import (
	"strings"
	"testing"

	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/internal/rke"
)

func worker(name, phase string) (m rancherapi.Machine) {
	m.Namespace, m.Name, m.Status.Phase, m.Labels = "fleet-default", name, phase, map[string]string{rke.PoolLabel: "workers"}
	return m
}

func TestPendingLooksPastTrueConditions(t *testing.T) {
	for want, spoil := range map[string]func(*standing){
		"":                            func(*standing) {},
		"Rancher to notice":           func(s *standing) { s.cluster.Generation++ },
		"reach every node":            func(s *standing) { s.plane.Applied.KubernetesVersion = "v1.29.9+rke2r1" },
		"1 of 2 nodes to run v1.30.5": func(s *standing) { s.machines[0].Status.NodeInfo.KubeletVersion = "v1.30.50+rke2r1" },
		"(3 exist, 2 are":             func(s *standing) { s.machines = append(s.machines, worker("new", "Provisioning")) },
		"(2 exist, 1 are":             func(s *standing) { s.machines[0].Name = "doomed" },
		"pool workers to reach its Machines": func(s *standing) {
			s.cluster.Generation, s.cluster.Status.ObservedGeneration, s.cluster.Pools()[0].Labels = 2, 2, map[string]string{"a": "b"}
			s.cluster.Annotations = map[string]string{restartingAnnotation: `{"version":1,"updated":"earlier","generation":2}`}
		},
		"removed pool old to go (1 left)": func(s *standing) {
			s.machines = append(s.machines, worker("draining", "Deleting"))
			s.machines[2].Labels = map[string]string{rke.PoolLabel: "old", rke.MachineSetLabel: "shop-old-1"}
		},
		"config not found": func(s *standing) {
			s.cluster.Status.Conditions = append(s.cluster.Status.Conditions,
				rancherapi.Condition{Type: "RKECluster", Status: "False", Message: "config not found"})
		},
	} {
		s := standing{machines: []rancherapi.Machine{worker("a", "Running"), worker("b", "Running")},
			plane: rancherapi.ControlPlane{Ready: rancherapi.Condition{Status: "True"}, Applied: &rancherapi.ClusterSpec{KubernetesVersion: "v1.30.5+rke2r1"}}}
		s.cluster.Status.Conditions = rancherapi.Conditions{{Type: "Updated", Status: "True"}, {Type: "Ready", Status: "True"}}
		s.cluster.Spec = rancherapi.ClusterSpec{KubernetesVersion: "v1.30.5+rke2r1", RKEConfig: &rancherapi.RKEConfig{
			ChartValues:  rancherapi.Values{"a": map[string]any{"lost on the way": nil}},
			MachinePools: []rancherapi.MachinePool{{Name: "workers", Quantity: new(int32(2))}}}}
		spoil(&s)
		pending, certain := s.pending([]string{"fleet-default/doomed"})
		if got := strings.Join(pending, "; "); !certain || !strings.Contains(got, want) || (got == "") != (want == "") {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
