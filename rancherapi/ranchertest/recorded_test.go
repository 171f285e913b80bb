package ranchertest_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi/internal/recorded"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

// served matches the routes that the client uses, and the rest of /v1 for clusters.
var served = regexp.MustCompile(`^(\w+ /k8s/clusters/(c-m-|local/apis/(provisioning|rke|cluster\.x))|\w+ /v1/(provisioning|rke-machine|no\.such)|` +
	`POST /v1/management|\w+ /v3/cloudcredentials|(GET|POST) /v3/clusters/|GET /v3/(clusterregistrationtokens\?|users|settings/server-version)|` +
	`POST /apis/ext\.cattle\.io/v1/kubeconfigs)`)

// replay sends recorded requests to a fake, with the fake's names for things.
type replay struct {
	t      *testing.T
	fake   *ranchertest.Server
	tokens map[string]string
	names  []string // pairs of a recorded name and the fake's
}

func newReplay(t *testing.T) *replay {
	r := &replay{t: t, fake: &ranchertest.Server{}, names: []string{"user-fggfs", "user-admin"}}
	r.tokens = map[string]string{"admin": ranchertest.AdminToken, "ext": ranchertest.AdminToken, "kubeconfig": ranchertest.AdminToken,
		"standard": r.fake.AddUser("u-standard"), "expired": "gone:gone"}
	r.fake.SetLag(1000)
	// These existed before the recordings began.
	for _, name := range []string{"plain", "ace-fqdn", "x1", "x2", "x3", "x4", "x5"} {
		send(r.fake, "POST", clusters, ranchertest.AdminToken, cluster(name))
	}
	return r
}

func (r *replay) send(e recorded.Exchange) *httptest.ResponseRecorder {
	// The recordings leave out the polls between exchanges.
	if !slices.Contains([]string{"get-while-deleting", "after-delete-wrong-uid", "v3-list-poll-0"}, e.Name) {
		r.fake.Settle()
	}
	body, names := e.Request.Text(), slices.Clone(r.names)
	for _, c := range r.fake.Objects("Cluster") {
		name := tree.Get[string](c, "metadata", "name")
		if id := map[string]string{"plain": "c-m-5jb5wg44", "ace": "c-m-6v558xw8", "ace-fqdn": "c-m-s9j95hc5",
			"timeline": "c-m-ksnlnstl"}[name]; id != "" {
			names = append(names, id, tree.Get[string](c, "status", "clusterName"))
		}
		if strings.Contains(e.Request.Path+"?", "/"+name+"?") && e.Response.Status != http.StatusConflict {
			body = regexp.MustCompile(`("resourceVersion": )"\d+"`).ReplaceAllString(body,
				`$1"`+tree.Get[string](c, "metadata", "resourceVersion")+`"`)
		}
	}
	rename := strings.NewReplacer(names...).Replace
	request := httptest.NewRequest(e.Request.Method, rename(e.Request.Path), strings.NewReader(rename(body)))
	request.Header.Set("Content-Type", e.Request.Headers["Content-Type"])
	if token := r.tokens[e.Request.As]; token != "" || e.Request.Headers["Authorization"] != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	reply := httptest.NewRecorder()
	r.fake.ServeHTTP(reply, request)
	theirs, ours := tree.From(e.Response.Body), tree.From(json.RawMessage(reply.Body.Bytes()))
	for _, path := range [][]string{{"id"}, {"metadata", "name"}, {"metadata", "continue"}} {
		if was, is := tree.Get[string](theirs, path...), tree.Get[string](ours, path...); was != is && was != "" && is != "" {
			r.names = append(r.names, was, is, strings.ReplaceAll(was, ":", "%3A"), is)
		}
	}
	return reply
}

// shape adds the path and type of every value.
func shape(into sets.Set[string], path string, node any) sets.Set[string] {
	switch node := node.(type) {
	case tree.Map:
		for key, child := range node {
			shape(into, path+"."+key, child)
		}
	case []any:
		for _, item := range node {
			shape(into, path+"[]", item)
		}
	case nil:
		return into
	}
	return into.Insert(fmt.Sprintf("%s %T", path, node))
}

// unchecked matches, after the exchange's name, the paths at which shapes may differ.
var unchecked = regexp.MustCompile(strings.Join([]string{
	// Decoration that the fake does not model in full.
	`\.(links|actions|sort|filters|details|managedFields|relationships|fields|pagination\.(first|last|previous|marker|partial))\b`,
	`^(ext-kubeconfig\S*|rkecontrolplane\S*) \.(metadata|status\.conditions)`,
	`^list-bad-continue \.pagination |^delete-dry-run \.metadata\.deletion`,
	// What depends on which other objects exist, and on how far controllers have got.
	`\.(labels|annotations)\.|\.(data|items)\[\]\.(metadata|spec|status)\.`,
	`^(get-at-once|get-ec2-after-25s) \.status\.`,
}, "|"))

func TestRecordedRequestsGetTheRecordedStatusAndShape(t *testing.T) {
	replayed := 0
	for _, file := range []string{"01-auth", "02-settings", "03-cluster-v1", "04-cluster-k8s", "05-cluster-status",
		"06-registration-tokens", "07-kubeconfig", "08-credentials-machine-configs", "09-errors"} {
		exchanges, r := recorded.Read(t, file), newReplay(t)
		for _, e := range exchanges {
			// The fake has no scoped tokens, no user-base role and no server-side apply.
			if !served.MatchString(e.Request.Method+" "+e.Request.Path) || e.Request.As == "scoped" || e.Request.As == "base" ||
				e.Name == "server-side-apply" {
				continue
			}
			replayed++
			reply := r.send(e)
			want := shape(sets.New[string](), e.Name+" ", tree.From(json.RawMessage(e.Response.Text())))
			got := shape(sets.New[string](), e.Name+" ", tree.From(json.RawMessage(reply.Body.Bytes())))
			if e.Name == "v3-after-45s" {
				want = want.Intersection(got) // the fake's management cluster has only a few of the fields
			}
			differing := slices.DeleteFunc(sets.List(want.SymmetricDifference(got)), unchecked.MatchString)
			if reply.Code != e.Response.Status || len(differing) > 0 {
				t.Errorf("%s %s: status %d, want %d; the shapes differ at %q", file, e.Name, reply.Code, e.Response.Status, differing)
			}
			if strings.HasPrefix(e.Request.Path, "/k8s") {
				testkit.Equal(t, reply.Header().Get("Warning"), e.Response.Headers["Warning"])
			}
		}
	}
	testkit.Equal(t, replayed, 180)
}
