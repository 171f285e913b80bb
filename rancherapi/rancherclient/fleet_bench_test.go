package rancherclient_test

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

// folderOf returns a run of the whole job: it reads a folder in which n running clusters are
// upgraded, observes, and plans. The fake's replies are kept, so that its own work is not timed.
func folderOf(b *testing.B, n int) (plan func() *faults.Recorder, r *rig) {
	r, dir := newRig(b, ranchertest.Recorded), b.TempDir()
	r.ctx = b.Context()
	d := fleet(b, n)
	for _, c := range d.Clusters {
		c.Pools()[0].Quantity = new(int32(1))
	}
	r.write(d)
	for i, c := range d.Clusters {
		c.Spec.KubernetesVersion = newVersion
		text, err := rancherapi.Declaration{Credentials: d.Credentials, MachineConfigs: d.MachineConfigs[2*i : 2*i+2], Clusters: []rancherapi.Cluster{c}}.YAML()
		testkit.NoError(b, err)
		testkit.NoError(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), text, 0o600))
	}
	replies := map[string]*httptest.ResponseRecorder{}
	replay := http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		if replies[q.URL.String()] == nil {
			replies[q.URL.String()] = httptest.NewRecorder()
			r.fake.ServeHTTP(replies[q.URL.String()], q)
		}
		maps.Copy(w.Header(), replies[q.URL.String()].Header())
		w.WriteHeader(replies[q.URL.String()].Code)
		_, _ = w.Write(replies[q.URL.String()].Body.Bytes())
	})
	return func() *faults.Recorder {
		files, err := cli.ReadFiles([]string{dir})
		testkit.NoError(b, err)
		declared, err := rancherapi.DecodeDeclaration(files...)
		testkit.NoError(b, err)
		declared.Prune = "managed-by=git"
		recorder := &faults.Recorder{}
		plan, err := planWith(r.ctx, connect(b, replay, r.token, recorder.Wrap), declared, rancherapi.ApplyOptions{SnapshotFirst: true})
		testkit.NoError(b, err)
		testkit.Equal(b, len(plan.Waves), n)
		testkit.Contains(b, plan.String(), fmt.Sprint(n, " to update"))
		return recorder
	}, r
}

// The baseline is ten plans of a tenth of the size.
func BenchmarkPlanFolder(b *testing.B) {
	small, _ := folderOf(b, 200)
	large, r := folderOf(b, 2000)
	few, many := small(), large()
	tokens := len(r.names("Token"))
	cost := func(plan func() *faults.Recorder, times int) (seconds, allocations float64) {
		var before, after runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&before)
		start := time.Now()
		for range times {
			plan()
		}
		seconds = time.Since(start).Seconds()
		runtime.ReadMemStats(&after)
		return seconds, float64(after.Mallocs - before.Mallocs)
	}
	var ratios, times []float64
	var allocations float64
	for b.Loop() {
		for range 3 {
			baseline, baseAllocations := cost(small, 10)
			seconds, allocated := cost(large, 1)
			ratios, times, allocations = append(ratios, seconds/baseline), append(times, seconds), allocated/baseAllocations
		}
	}
	median := func(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
	b.ReportMetric(median(ratios), "x-time-per-cluster")
	b.ReportMetric(allocations, "x-allocs-per-cluster")
	b.ReportMetric(median(times), "s-for-2000")
	b.ReportMetric(float64(len(few.Requests())), "requests-for-200")
	b.ReportMetric(float64(len(many.Requests())), "requests-for-2000")
	b.ReportMetric(float64(len(many.Writes())), "writes")
	b.ReportMetric(float64(tokens), "tokens")
}
