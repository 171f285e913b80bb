package ranchertest_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

const (
	clusters = "/k8s/clusters/local/apis/provisioning.cattle.io/v1/namespaces/fleet-default/clusters"
	v1       = "/v1/provisioning.cattle.io.clusters/fleet-default"
	admin    = ranchertest.AdminToken
)

func cluster(name string) tree.Map {
	return tree.Map{"apiVersion": "provisioning.cattle.io/v1", "kind": "Cluster", "metadata": tree.Map{"name": name},
		"spec": tree.Map{"kubernetesVersion": "v1.30.5+rke2r1", "rkeConfig": tree.Map{"machineGlobalConfig": tree.Map{"cni": "calico"}}}}
}

func send(fake http.Handler, method, path, token string, body tree.Map) (int, tree.Map) {
	data, _ := json.Marshal(body)
	request, reply := httptest.NewRequest(method, path, strings.NewReader(string(data))), httptest.NewRecorder()
	request.Header.Set("Authorization", "Bearer "+token)
	fake.ServeHTTP(reply, request)
	return reply.Code, tree.From(json.RawMessage(reply.Body.Bytes()))
}

func TestADryRunPutWritesOnlyThroughV1(t *testing.T) {
	for path, written := range map[string]bool{clusters: false, v1: true} {
		fake := &ranchertest.Server{}
		send(fake, "POST", clusters, admin, cluster("shop"))
		_, live := send(fake, "GET", path+"/shop", admin, nil)
		tree.Get[tree.Map](live, "spec")["enableNetworkPolicy"] = true
		status, _ := send(fake, "PUT", path+"/shop?dryRun=All", admin, live)
		testkit.Equal(t, status, http.StatusOK)
		testkit.Equal(t, tree.Get[bool](fake.Objects("Cluster")[0], "spec", "enableNetworkPolicy"), written)
	}
}

func TestTheNextLinkOfV1LeadsToTheSamePage(t *testing.T) {
	fake := &ranchertest.Server{}
	for _, name := range []string{"aa", "bb", "cc"} {
		send(fake, "POST", clusters, admin, cluster(name))
	}
	_, first := send(fake, "GET", v1+"?pagesize=1", admin, nil)
	_, next := send(fake, "GET", tree.Get[string](first, "pagination", "next"), admin, nil)
	_, second := send(fake, "GET", v1+"?pagesize=1&page=2", admin, nil)
	testkit.Equal(t, next, first)
	testkit.Equal(t, tree.Get[string](second, "data", "[0]", "id"), "fleet-default/bb")
}

func TestAStandardUserGetsRightsLateAndNever404(t *testing.T) {
	fake := &ranchertest.Server{}
	fake.SetLag(1)
	user := fake.AddUser("u-1")
	var statuses []int
	for _, request := range [][2]string{{"GET", "/shop"}, {"POST", ""}, {"GET", "/shop"}, {"GET", "/shop"}, {"GET", ""}} {
		status, _ := send(fake, request[0], clusters+request[1], user, cluster("shop"))
		statuses = append(statuses, status)
	}
	testkit.Equal(t, statuses, []int{403, 201, 403, 200, 403})
}

func TestProfilesDifferAsTheirVersionsDo(t *testing.T) {
	for version, want := range map[string]string{
		ranchertest.Rancher26: "dry run 422, action 503, ext 404, tokens 1",
		ranchertest.Rancher28: "dry run 422, action 200, ext 404, tokens 1",
		ranchertest.Recorded:  "dry run 201, action 200, ext 201, tokens 3",
	} {
		fake, c := &ranchertest.Server{Version: version}, cluster("edge")
		tree.Get[tree.Map](c, "spec")["localClusterAuthEndpoint"] = tree.Map{"enabled": true}
		dryRun, _ := send(fake, "POST", clusters+"?dryRun=All", admin, c)
		send(fake, "POST", clusters, admin, c)
		id := tree.Get[string](fake.Objects("Cluster")[0], "status", "clusterName")
		action, _ := send(fake, "POST", "/v3/clusters/"+id+"?action=generateKubeconfig", admin, nil)
		ext, _ := send(fake, "POST", "/apis/ext.cattle.io/v1/kubeconfigs", admin, tree.Map{"spec": tree.Map{"clusters": []string{id}}})
		testkit.Equal(t, fmt.Sprintf("dry run %d, action %d, ext %d, tokens %d", dryRun, action, ext, len(fake.Objects("Token"))), want)
	}
}
