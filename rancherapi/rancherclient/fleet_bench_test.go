package rancherclient_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

// copies repeats the first cluster's part of a text n times, under the names of the others.
func copies(text string, n int) (all []string) {
	for i := range n {
		all = append(all, firstCluster.ReplaceAllString(text, fmt.Sprint("${1}-", i)))
	}
	return all
}

var firstCluster = regexp.MustCompile(`\b(shop[a-z-]*)-0\b`)

// multiplied gives a page of a list of the fake's as it would be with n clusters.
func multiplied(b *testing.B, reply []byte, q url.Values, n int) []byte {
	var list map[string]json.RawMessage
	var items []json.RawMessage
	if !firstCluster.Match(reply) {
		return reply
	}
	testkit.NoError(b, json.Unmarshal(reply, &list))
	key := "items"
	if list[key] == nil { // a reply of /v1
		key = "data"
	}
	testkit.NoError(b, json.Unmarshal(list[key], &items))
	var all []string
	for _, item := range items {
		all = append(all, copies(string(item), n)...)
	}
	from, _ := strconv.Atoi(q.Get("continue"))
	limit, _ := strconv.Atoi(q.Get("limit"))
	if limit = cmp.Or(limit, len(all)); from+limit < len(all) {
		list["metadata"] = fmt.Appendf(nil, `{"continue":"%d"}`, from+limit)
	}
	list[key] = json.RawMessage("[" + strings.Join(all[from:min(from+limit, len(all))], ",") + "]")
	reply, err := json.Marshal(list)
	testkit.NoError(b, err)
	return reply
}

// folderOf returns a run of the whole job: it reads a folder in which n running clusters are upgraded, observes,
// and plans. The fake makes one cluster, and its replies are multiplied and kept, so that its work is not timed.
func folderOf(b *testing.B, n int) (plan func() *faults.Recorder, r *rig) {
	r, dir := newRig(b, ranchertest.Recorded), b.TempDir()
	r.ctx = b.Context()
	d := fleet(b, 1)
	d.Clusters[0].Pools()[0].Quantity = new(int32(1))
	r.write(d)
	r.fake.Settle()
	d.Clusters[0].Spec.KubernetesVersion = newVersion
	text, err := d.YAML()
	testkit.NoError(b, err)
	for i, text := range copies(string(text), n) {
		testkit.NoError(b, os.WriteFile(filepath.Join(dir, fmt.Sprint(i, ".yaml")), []byte(text), 0o600))
	}
	replies := map[string]*httptest.ResponseRecorder{}
	replay := http.HandlerFunc(func(w http.ResponseWriter, q *http.Request) {
		reply := replies[q.URL.String()]
		if reply == nil {
			reply = httptest.NewRecorder()
			firstPage, query := q.Clone(q.Context()), q.URL.Query()
			query.Del("continue")
			firstPage.URL.RawQuery = query.Encode()
			r.fake.ServeHTTP(reply, firstPage)
			reply.Body, replies[q.URL.String()] = bytes.NewBuffer(multiplied(b, reply.Body.Bytes(), q.URL.Query(), n)), reply
		}
		maps.Copy(w.Header(), reply.Header())
		w.WriteHeader(reply.Code)
		_, _ = w.Write(reply.Body.Bytes())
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
	var ratios, times []float64
	var allocations float64
	for b.Loop() {
		for range 7 { // one round's ratio varies by a fifth
			baseline, baseAllocations := testkit.Cost(func() {
				for range 10 {
					small()
				}
			})
			seconds, allocated := testkit.Cost(func() { large() })
			ratios, times, allocations = append(ratios, seconds/baseline), append(times, seconds), allocated/baseAllocations
		}
	}
	b.ReportMetric(testkit.Median(ratios), "x-time-per-cluster")
	b.ReportMetric(allocations, "x-allocs-per-cluster")
	b.ReportMetric(testkit.Median(times), "s-for-2000")
	b.ReportMetric(float64(len(few.Requests())), "requests-for-200")
	b.ReportMetric(float64(len(many.Requests())), "requests-for-2000")
	b.ReportMetric(float64(len(many.Writes())), "writes")
	b.ReportMetric(float64(tokens), "tokens")
}
