package mover_test

import (
	"net/http"
	"os"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

// One server has Cluster API v1beta1: with the real CRDs if they are at hand.
func TestLiveJobsAndFaults(t *testing.T) {
	t.Parallel()
	options := kubetest.Options{CRDs: initnodetest.CRDs()}
	if os.Getenv("DAYTWO_TESTDATA") != "" {
		options = kubetest.Options{CRDPaths: []string{testkit.Data(t, "initnode/crds/v1beta1")}}
	}
	server := kubetest.Start(t, options)
	testLive(t, server, "v1beta1")
	t.Run("six servers", func(t *testing.T) { testSixServers(t, server) })
	t.Run("faults", func(t *testing.T) { sweep(t, server) })
}

func TestLiveWithClusterAPIv1beta2(t *testing.T) {
	t.Parallel()
	testLive(t, kubetest.Start(t, kubetest.Options{CRDPaths: []string{testkit.Data(t, "initnode/crds/v1beta2")}}), "v1beta2")
}

// testLive runs each job as a user who has only the rights that the manual gives for it.
func testLive(t *testing.T, server *kubetest.Server, version string) {
	create := func(t *testing.T, cluster initnodetest.Cluster) *initnodetest.Rancher {
		cluster.ClusterAPI = version
		return initnodetest.Create(t, server.Client, cluster)
	}
	as := func(t *testing.T, r *initnodetest.Rancher, roles ...string) mover.Mover {
		return paced(initnodetest.User(t, server, r.Namespace, roles...).Client, r)
	}
	t.Run("move and retire", func(t *testing.T) {
		r := create(t, initnodetest.Mixed("move", "c"))
		reader := as(t, r, "read")
		testkit.Equal(t, observe(t, reader, r).CAPIVersion, version)
		testkit.Equal(t, apierrors.ReasonForError(move(t.Context(), reader, r, toEC2)), metav1.StatusReasonForbidden)
		checkMove(t, as(t, r, "read", "move"), r)
		checkRetire(t, as(t, r, "read", "delete"), r, "p q r w")
	})
	t.Run("repair", func(t *testing.T) {
		r := create(t, initnodetest.Mixed("repair", "c"))
		checkRepair(t, as(t, r, "read", "move", "delete"), r, breakages()["dead init node"])
	})
	t.Run("previews", func(t *testing.T) {
		r := create(t, initnodetest.Small("preview", "c"))
		create(t, initnodetest.Small("preview", "d"))
		var recorder faults.Recorder
		m := mover.Mover{Client: server.Through(t, recorder.Wrap)}
		testkit.Equal(t, planMove(t, m, r, toEC2).To, "c-p")
		testkit.Equal(t, recorder.Writes(), nil)

		var secretRequests []string
		m.Client = initnodetest.User(t, server, "preview", "audit").Through(t, func(next http.RoundTripper) http.RoundTripper {
			return initnodetest.RoundTripper(func(request *http.Request) (*http.Response, error) {
				if strings.Contains(request.URL.Path, "/secrets") {
					secretRequests = append(secretRequests, request.Header.Get("Accept"))
				}
				return next.RoundTrip(request)
			})
		})
		plan, err := planFleet(t.Context(), m, "preview")
		testkit.NoError(t, err)
		testkit.Equal(t, len(plan.Moves), 2)
		testkit.Equal(t, len(secretRequests), 1)
		testkit.Contains(t, secretRequests[0], "as=PartialObjectMetadataList")
	})
}

func testSixServers(t *testing.T, server *kubetest.Server) {
	testkit.NoError(t, server.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: "fleet-default"}}))
	kubetest.Create(t, server.Client, kubetest.Objects(t, testkit.File(t, testkit.Data(t, "initnode/mixed-cluster.yaml")))...)
	r := &initnodetest.Rancher{Client: server.Client}
	r.Namespace, r.Name, r.Drain = "fleet-default", "prod-east", true
	m := paced(initnodetest.User(t, server, r.Namespace, "read", "move").Client, r)
	testkit.Lacks(t, testkit.JSON(t, observe(t, m, r)), initnodetest.Canary)
	checkMove(t, m, r)
	testkit.Equal(t, len(r.Restarts()), 6)
}
