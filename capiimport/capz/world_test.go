package capz_test

import (
	"encoding/json"
	"strconv"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/testkit"
)

type object = map[string]any

// edits sets paths, whose parts are separated by "|" if they hold one, else by
// ".". A nil value removes the field.
type edits map[string]any

const (
	groupID   = "/subscriptions/11111111-1111-1111-1111-111111111111/resourceGroups/shop-rg"
	clusterID = groupID + "/providers/Microsoft.ContainerService/managedClusters/shop"
	networkID = groupID + "/providers/Microsoft.Network/virtualNetworks/shop-net"
	sshKey    = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAABAgMEBQYHCAkKCwwNDg8QERITFBUWFxgZGhscHR4f "
	ownedTag  = "sigs.k8s.io_cluster-api-provider-azure_cluster_shop"

	system = "properties.agentPoolProfiles.0."
	work   = "properties.agentPoolProfiles.1."
)

func (e edits) apply(t testkit.T, root any) {
	for path, value := range e {
		parts := strings.Split(path, ".")
		if strings.Contains(path, "|") {
			parts = strings.Split(path, "|")
		}
		parent, last := root, parts[len(parts)-1]
		for _, part := range parts[:len(parts)-1] {
			if i, err := strconv.Atoi(part); err == nil {
				parent = parent.([]any)[i]
				continue
			}
			if parent.(object)[part] == nil {
				parent.(object)[part] = object{}
			}
			parent = parent.(object)[part]
		}
		var decoded any
		testkit.NoError(t, json.Unmarshal([]byte(testkit.JSON(t, value)), &decoded))
		if parent.(object)[last] = decoded; value == nil {
			delete(parent.(object), last)
		}
	}
}

func edited(t testkit.T, path string, changes ...edits) daytwo.File {
	var body any
	testkit.NoError(t, json.Unmarshal(testkit.File(t, path).Data, &body))
	for _, e := range changes {
		e.apply(t, body)
	}
	return jsonFile(t, body)
}

func jsonFile(t testkit.T, body any) daytwo.File {
	return daytwo.File{Name: "input.json", Data: []byte(testkit.JSON(t, body))}
}

func decode(t testkit.T, files ...daytwo.File) capz.Snapshot {
	t.Helper()
	snapshot, err := capz.DecodeSnapshot(files...)
	testkit.NoError(t, err)
	return snapshot
}

// shop is the test cluster with its network and group.
func shop(t testkit.T, changes ...edits) capz.Snapshot {
	t.Helper()
	return decode(t, edited(t, "testdata/shop.json", changes...), testkit.File(t, "testdata/network.json"))
}

func planImport(t testkit.T, s capz.Snapshot, api capz.API) capz.ImportPlan {
	t.Helper()
	plan, err := capz.PlanImport(s, capz.ImportOptions{API: api})
	testkit.NoError(t, err)
	return plan
}

func manyTags(n int) object {
	tags := object{}
	for i := range n {
		tags["tag"+strconv.Itoa(i)] = "x"
	}
	return tags
}

var apis = []capz.API{capz.ASO, capz.Legacy}

// managed returns the manifests of the last stage.
func managed(t testkit.T, plan capz.ImportPlan) daytwo.File {
	t.Helper()
	if len(plan.Stages) == 0 {
		t.Fatalf("no manifests:\n%s", plan)
	}
	return daytwo.File{Name: "manifests.yaml", Data: []byte(plan.Stages[len(plan.Stages)-1].Manifests)}
}

// tagged is the snapshot after the plan's tags are set.
func tagged(t testkit.T, s capz.Snapshot, plan capz.ImportPlan) capz.Snapshot {
	s = testkit.ViaJSON(t, s)
	for _, tag := range plan.Tags {
		edits{"tags|" + tag.Key: tag.Value}.apply(t, s.Cluster.Body)
	}
	return s
}

// The places of the objects in the manifests of shop.
const (
	capiCluster  = "0."
	infra        = "1.spec."
	controlPlane = "2.spec."
	workMachines = "5."
	workPool     = "6.spec."
	embedded     = "resources.0."
)

// objectsOf decodes manifests as an array that edits can change.
func objectsOf(t testkit.T, file daytwo.File) []any {
	t.Helper()
	objects, err := input.Manifests(file)
	testkit.NoError(t, err)
	all := make([]any, len(objects))
	for i, o := range objects {
		testkit.NoError(t, o.Decode(&all[i]))
	}
	return all
}

func valueAt(root any, path string) any {
	for part := range strings.SplitSeq(path, ".") {
		if items, ok := root.([]any); ok {
			i, _ := strconv.Atoi(part)
			root = items[i]
		} else {
			fields, _ := root.(object)
			root = fields[part]
		}
	}
	return root
}

// predictEdited judges our own manifests after a user's edits.
func predictEdited(t testkit.T, s capz.Snapshot, api capz.API, e edits) (capiimport.Prediction, error) {
	t.Helper()
	plan := planImport(t, s, api)
	objects := objectsOf(t, managed(t, plan))
	e.apply(t, objects)
	return capz.Predict(tagged(t, s, plan), []daytwo.File{jsonFile(t, objects)}, capz.PredictOptions{})
}

// requireNoChange also requires that every live setting is sent.
func requireNoChange(t testkit.T, s capz.Snapshot, plan capz.ImportPlan) {
	t.Helper()
	testkit.NoError(t, plan.Err())
	for _, stage := range plan.Stages {
		file := daytwo.File{Name: stage.Name, Data: []byte(stage.Manifests)}
		prediction, err := capz.Predict(tagged(t, s, plan), []daytwo.File{file}, capz.PredictOptions{})
		testkit.NoError(t, err)
		if !prediction.Empty() || prediction.Has(capz.CodeNotSent) || prediction.Has(capz.CodeDormantChange) {
			t.Fatalf("%s\n%s", stage.Manifests, prediction)
		}
	}
}
