package initnode_test

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func save(t testkit.T, snapshots ...initnode.Snapshot) daytwo.File {
	data, err := initnode.EncodeSnapshots(noon, snapshots...)
	testkit.NoError(t, err)
	return daytwo.File{Name: "saved.json", Data: data}
}

func TestASavedFileGivesItsSnapshotBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := damaged(t).Snapshot
		got, err := initnode.DecodeSnapshots(save(t, s))
		testkit.NoError(t, err)
		s.Time = noon
		testkit.Equal(t, got, []initnode.Snapshot{s})
	})
}

func TestASavedFileHoldsNoSecret(t *testing.T) {
	testkit.Lacks(t, string(save(t, decode(t, 0, "{}")).Data), initnodetest.Canary, "eyJ", `"data"`, "appliedPlan")
}

func TestSavedFilesBesideOthers(t *testing.T) {
	other := build(mixed)
	other.Name = "b"
	all, err := initnode.DecodeSnapshots(dump(t, 0, "{}"), save(t, other.Snapshot), save(t, other.Snapshot))
	testkit.NoError(t, err)
	testkit.Equal(t, []string{all[0].Name, all[len(all)-1].Name}, []string{"b", "c"})
	testkit.Equal(t, len(all), 2)

	_, err = initnode.DecodeSnapshots(dump(t, 0, "{}"), save(t, build(mixed).Snapshot))
	invalid(t, err, "Cluster/ns/c is both in a saved file and in a dump")
	for want, edit := range map[string][2]string{
		"has the format daytwo/v2": {"daytwo/v1", "daytwo/v2"},
		"snapshot.later":           {`"controlPlane": {`, `"later": true, "controlPlane": {`},
		"was edited":               {`"name": "b"`, `"name": "a"`},
	} {
		file := save(t, other.Snapshot)
		file.Data = []byte(strings.Replace(string(file.Data), edit[0], edit[1], 1))
		_, err := initnode.DecodeSnapshots(file)
		invalid(t, err, want)
	}
}

func TestASavedFileIsJudgedAsOfItsTime(t *testing.T) {
	c := build(mixed)
	c.m("b").Node.State, c.m("b").Node.Since = initnode.NodeDown, noon.Add(-time.Minute)
	all, err := initnode.DecodeSnapshots(save(t, c.Snapshot))
	testkit.NoError(t, err)
	plan, err := planRepair(all[0], initnode.RepairOptions{Now: noon.Add(time.Hour), Allow: allow(initnode.CodeDeletesMachines)})
	testkit.NoError(t, err)
	testkit.Equal(t, verdict(plan), "RecentlyDown?")
}

func TestADumpOfAnotherClusterSaysSo(t *testing.T) {
	for kind, want := range map[string]string{
		"apiVersion: v1\nkind: Node":                          "Nodes do not show the init node",
		"apiVersion: v1\nkind: Secret":                        "Rancher's management cluster (local)",
		"apiVersion: cluster.x-k8s.io/v1beta1\nkind: Machine": "Rancher's management cluster (local)",
	} {
		_, err := initnode.DecodeSnapshots(daytwo.File{Name: "dump.yaml", Data: []byte(kind + "\nmetadata: {name: a}\n")})
		testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, want, "initnode status --save", "kubectl get")
	}
}
