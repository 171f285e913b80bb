package rancherclient_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/internal/recorded"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

func exchange(t *testing.T, file, name string) recorded.Exchange {
	all := recorded.Read(t, file)
	return all[slices.IndexFunc(all, func(e recorded.Exchange) bool { return e.Name == name })]
}

func headerOf(e recorded.Exchange) http.Header {
	header := http.Header{}
	for key, value := range e.Response.Headers {
		header.Set(key, value)
	}
	return header
}

// answer makes the next requests to a path get recorded replies.
func (r *rig) answer(method, path string, exchanges ...recorded.Exchange) {
	for _, e := range exchanges {
		r.fake.Inject(ranchertest.Fault{Method: method, Path: path, Status: e.Response.Status, Body: e.Response.Text(), Header: headerOf(e)})
	}
}

func TestEveryRecordedErrorAndClusterIsUnderstood(t *testing.T) {
	t.Parallel()
	failures, objects := 0, 0
	for _, file := range []string{"01-auth", "02-settings", "03-cluster-v1", "04-cluster-k8s", "05-cluster-status",
		"06-registration-tokens", "07-kubeconfig", "08-credentials-machine-configs", "09-errors"} {
		for _, e := range recorded.Read(t, file) {
			client := connect(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				w.WriteHeader(e.Response.Status)
				_, _ = io.WriteString(w, e.Response.Text())
			}), "a:b", (&faults.Recorder{}).Wrap)
			cluster, err := client.Cluster(t.Context(), shop)
			body := tree.From(e.Response.Body)
			if failure, failed := errors.AsType[*rancherclient.Error](err); failed {
				failures++
				testkit.Equal(t, failure.Status, e.Response.Status)
				testkit.Equal(t, errors.Is(err, rancherclient.ErrNotAvailable), e.Response.Status == 503)
				message := strings.Join(strings.Fields(tree.Get[string](body, "message")+tree.Get[string](body, "Message")), " ")
				head, cause, _ := strings.Cut(failure.Message, "on the server: ") // a failed webhook's review lies between them
				if body != nil && (!strings.HasPrefix(message, head) || (message == "") != (head == "")) ||
					!strings.Contains(message, cause) || strings.Contains(message, "AdmissionReview") && cause == "" ||
					strings.Contains(failure.Message, "AdmissionReview") {
					t.Errorf("%s %s: the message is %q", file, e.Name, failure.Message)
				}
			} else if body["kind"] == "Cluster" {
				objects++
				testkit.NoError(t, err)
				testkit.Equal(t, cluster.Spec.KubernetesVersion, tree.Get[string](body, "spec", "kubernetesVersion"))
				cluster.DeletionTimestamp = nil
				exportsCleanly(t, rancherapi.Snapshot{Clusters: []rancherapi.Cluster{cluster}}, cluster.Key())
			}
		}
	}
	testkit.Equal(t, []int{failures, objects}, []int{99, 58})
}

func exportsCleanly(t *testing.T, s rancherapi.Snapshot, key types.NamespacedName) rancherapi.Declaration {
	exported, err := rancherapi.Export(s, key, rancherapi.ExportOptions{})
	testkit.NoError(t, err)
	text, err := exported.Declaration.YAML()
	testkit.NoError(t, err)
	d, err := rancherapi.DecodeDeclaration(daytwo.File{Name: "export", Data: text})
	testkit.NoError(t, err)
	plan, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
	testkit.NoError(t, err)
	testkit.NoError(t, plan.Err())
	testkit.Equal(t, plan.Changes, []rancherapi.Change{})
	return d
}

func TestWhatWasSentToARealRancherPlansAsUnchanged(t *testing.T) {
	t.Parallel()
	const file = "08-credentials-machine-configs"
	reply := func(file, name string) daytwo.File {
		return daytwo.File{Name: name, Data: exchange(t, file, name).Response.Body}
	}
	s, err := rancherapi.DecodeSnapshot(reply("04-cluster-k8s", "get"), reply(file, "get-ec2-after-25s"),
		reply(file, "machine-config-after-use"), reply(file, "machines-of-the-pool"))
	testkit.NoError(t, err)
	d, err := rancherapi.DecodeDeclaration(daytwo.File{Data: exchange(t, "04-cluster-k8s", "create").Request.Body},
		daytwo.File{Data: exchange(t, file, "create-cluster-with-pool").Request.Body})
	testkit.NoError(t, err)
	d.MachineConfigs = exportsCleanly(t, s, types.NamespacedName{Name: "ec2"}).MachineConfigs
	plan, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, plan.Changes, []rancherapi.Change{})

	d.MachineConfigs[0].Fields["rootSize"] = 80
	plan, err = rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
	testkit.NoError(t, err)
	testkit.Equal(t, plan.Doomed, []string{"fleet-default/ec2-pool1-n9mgh-lgpwz"})
}

func TestRecordedListsAreUnderstood(t *testing.T) {
	t.Parallel()
	const file = "08-credentials-machine-configs"
	r, d := newRig(t, ranchertest.Recorded), sample(t, "custom-rke2")
	d.Clusters[0].Name = "ace"
	first, second := exchange(t, "04-cluster-k8s", "list-page-1"), exchange(t, "04-cluster-k8s", "list-page-2")
	r.answer("GET", "/clusters?", first, second, exchange(t, "09-errors", "k8s-list-without-access"))
	r.answer("GET", "/v1/provisioning", exchange(t, "03-cluster-v1", "list-with-limit"))
	r.answer("GET", "cloudcredentials", exchange(t, file, "list-credentials-page-1"), exchange(t, file, "list-credentials-page-2"))
	r.answer("GET", "server-version", exchange(t, "02-settings", "v3-server-version"))
	s, err := r.Observe(r.ctx, d)
	testkit.NoError(t, err)
	testkit.Equal(t, []any{len(s.Clusters), s.Restricted, s.RancherVersion}, []any{1, true, "v2.16-59bd052e44-head"})
	testkit.Equal(t, s.Credentials[1], rancherapi.CloudCredential{ID: "cattle-global-data:cc-t7vss", Name: "aws-demo", Driver: "amazonec2",
		Fields: map[string]string{"accessKey": "EXAMPLE-ACCESS-KEY", "defaultRegion": ""}})
	testkit.Equal(t, r.recorder.Requests()[5].URI, exchange(t, file, "list-credentials-page-2").Request.Path)

	r.answer("GET", "/clusters?", exchange(t, "09-errors", "k8s-list-without-access"))
	r.answer("GET", "/v1/provisioning", exchange(t, "03-cluster-v1", "list-follow-next-pagesize-1"),
		exchange(t, "03-cluster-v1", "list-follow-next-pagesize-2"))
	_, err = r.Observe(r.ctx, d)
	testkit.Contains(t, err.Error(), "leads in a circle")
}

func TestRecordedRegistrationKubeconfigsAndStatusAreUnderstood(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	r.apply(sample(t, "custom-rke2"))
	r.answer("GET", "registrationtokens", exchange(t, "06-registration-tokens", "v3-list-poll-0"),
		exchange(t, "06-registration-tokens", "v3-list"))
	registration, err := r.Registration(r.ctx, edge)
	testkit.NoError(t, err)
	command, err := registration.Command(rancherapi.NodeOptions{Windows: true, Labels: map[string]string{"a": "b"}})
	testkit.NoError(t, err)
	testkit.Contains(t, command, "-Label 'cattle.io/os=windows,a=b' -Token PLACEHOLDER-SECRET-7 -Worker")

	r.answer("POST", "kubeconfigs", exchange(t, "07-kubeconfig", "ext-kubeconfig"), exchange(t, "09-errors", "k8s-unknown-type"))
	r.answer("POST", "generateKubeconfig", exchange(t, "07-kubeconfig", "endpoint-enabled-with-fqdn"))
	for _, want := range []rancherclient.Kubeconfig{{ID: "kubeconfigs/kubeconfig-qh5pz", TTL: 720 * time.Hour},
		{ID: "tokens/kubeconfig-user-fggfshnbkb"}} {
		got, err := r.Kubeconfig(r.ctx, edge, rancherclient.KubeconfigOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, []any{got.ID, got.TTL, strings.Contains(string(got.Data), "current-context")}, []any{want.ID, want.TTL, true})
	}

	timeline := types.NamespacedName{Name: "timeline"}
	r.answer("GET", "/clusters/timeline", exchange(t, "05-cluster-status", "v1-after-45s"))
	r.answer("GET", "/rkecontrolplanes/", exchange(t, "05-cluster-status", "rkecontrolplane-after-45s"))
	s := r.observe(timeline)
	r.answer("GET", "/clusters/timeline", exchange(t, "05-cluster-status", "v1-after-45s"))
	ctx, cancel := context.WithCancel(r.ctx)
	defer cancel()
	stopped := testkit.ErrorAs[*daytwo.WaitError](t, r.after(3, cancel).Wait(ctx, rancherapi.ApplyPlan{Clusters: []string{"fleet-default/timeline"}}))
	testkit.Equal(t, "waiting for "+stopped.Pending[0], s.ControlPlanes[0].Ready.Message)
}
