package azurecloud_test

import (
	"bytes"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/azuretest"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

const roleTag = "sigs.k8s.io_cluster-api-provider-azure_role"

// planFromFiles plans offline, for the cluster with further tags.
func planFromFiles(t testkit.T, tags map[string]string) capz.ImportPlan {
	snapshot, err := capz.DecodeSnapshot(testkit.File(t, "../capz/testdata/shop.json"))
	testkit.NoError(t, err)
	for key, value := range tags {
		snapshot.Cluster.Body["tags"].(object)[key] = value
	}
	snapshot.Cluster.ID = strings.Replace(snapshot.Cluster.ID, "resourceGroups", "resourcegroups", 1) // as az prints it
	planned, err := capz.PlanImport(snapshot, legacy)
	testkit.NoError(t, err)
	return testkit.ViaJSON(t, planned)
}

func TestATagThatWasNotShownIsNotSet(t *testing.T) {
	server, recorder := start(t), &faults.Recorder{}
	err := connect(server, recorder.Wrap).Apply(t.Context(), planFromFiles(t, map[string]string{"Name": "since removed"}))
	testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, `Name ((none) -> "shop") was not in the plan`)
	testkit.Equal(t, recorder.Writes(), nil)
}

func TestANamesakeIsNotTagged(t *testing.T) {
	var shop object
	testkit.NoError(t, json.Unmarshal(testkit.File(t, "../capz/testdata/shop.json").Data, &shop))
	shop["properties"].(object)["resourceUID"] = "second"
	path := filepath.Join(t.TempDir(), "shop.json")
	testkit.NoError(t, os.WriteFile(path, []byte(testkit.JSON(t, shop)), 0o600))
	planned, recorder := planFromFiles(t, nil), &faults.Recorder{}
	planned.UID = "first"
	err := connect(azuretest.Start(t, path, "../capz/testdata/network.json"), recorder.Wrap).Apply(t.Context(), planned)
	testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, "was first, and is second")
	testkit.Equal(t, recorder.Writes(), nil)
}

func TestOnlyApprovedTagsAreSet(t *testing.T) {
	t.Parallel()
	anyTags := rapid.MapOf(rapid.SampledFrom([]string{"Name", roleTag, "other"}), rapid.SampledFrom([]string{"shop", "common"}))
	var applied, stopped int
	rapid.Check(t, func(r *rapid.T) {
		planned, server, recorder := planFromFiles(r, anyTags.Draw(r, "then")), start(t), &faults.Recorder{}
		now := anyTags.Draw(r, "now")
		for _, key := range slices.Sorted(maps.Keys(now)) {
			server.SetTag(key, now[key])
		}
		want, _ := server.Settle()
		if err := connect(server, recorder.Wrap).Apply(t.Context(), planned); err != nil {
			_ = testkit.ErrorAs[*daytwo.PlanChangedError](r, err)
			testkit.Equal(r, recorder.Writes(), nil)
			stopped++
			return
		}
		for _, tag := range planned.Tags {
			want[tag.Key] = tag.Value
		}
		got, _ := server.Settle()
		testkit.Equal(r, got, want)
		applied++
	})
	testkit.Between(t, applied, (applied+stopped)/10, (applied+stopped)*9/10)
}

func TestAPlanOfTheFirstReleaseSetsItsTags(t *testing.T) {
	var planned capz.ImportPlan
	decoder := json.NewDecoder(bytes.NewReader(testkit.File(t, "testdata/v1/import-plan.json").Data))
	decoder.DisallowUnknownFields()
	testkit.NoError(t, decoder.Decode(&planned))
	server := start(t)
	testkit.NoError(t, connect(server, nil).Apply(t.Context(), planned))
	tags, _ := server.Settle()
	testkit.Equal(t, tags[roleTag], any("common"))
	server.SetTag("Name", "Web shop")
	testkit.ErrorIs(t, connect(server, nil).Apply(t.Context(), planned), daytwo.ErrPlanChanged, "Name", "is not done")
}
