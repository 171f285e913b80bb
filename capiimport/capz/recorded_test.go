package capz_test

import (
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capz"
	"github.com/daytwo/daytwo/capiimport/internal/fingerprint"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

func recordedFiles(t *testing.T) []string {
	paths, err := filepath.Glob(filepath.Join(testkit.Data(t, "aks/clusters"), "*.json"))
	testkit.NoError(t, err)
	testkit.Equal(t, len(paths), 6)
	return paths
}

// recorded returns a recorded cluster, with a network of its own for the legacy API.
func recorded(t *testing.T, path string, api capz.API) capz.Snapshot {
	s := decode(t, testkit.File(t, path))
	if api == capz.ASO || s.Pools[0].Body["vnetSubnetID"] != nil {
		return s
	}
	testkit.Equal(t, testkit.Codes(planImport(t, s, api).Plan, daytwo.Blocker), codes{capz.CodeManagedNetwork})
	group, _, _ := strings.Cut(s.Cluster.ID, "/providers/")
	id := group + "/providers/Microsoft.Network/virtualNetworks/net"
	s.Networks = []capz.Network{{ID: id, Prefixes: []string{"10.224.0.0/12"}, Subnets: map[string]string{"nodes": "10.224.0.0/16"}}}
	for _, pool := range s.Pools {
		pool.Body["vnetSubnetID"] = id + "/subnets/nodes"
	}
	return s
}

func TestRecordedClustersAreCarriedWhole(t *testing.T) {
	for _, path := range recordedFiles(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			for _, api := range apis {
				s := recorded(t, path, api)
				plan := planImport(t, s, api)
				requireNoChange(t, s, plan)
				testkit.Equal(t, plan.NotCarried, []string{})
				uid, _ := s.Cluster.Body["resourceUID"].(string)
				testkit.Equal(t, plan.UID, uid)
			}
			requireSamePlanInBothForms(t, testkit.File(t, path))
		})
	}
}

func TestRealCRDsTakeTheManifests(t *testing.T) {
	t.Parallel()
	crds := []string{testkit.Data(t, "aks/crds")}
	testkit.Env(t, "KUBEBUILDER_ASSETS")
	module, err := exec.Command("go", "list", "-m", "-f", "{{.Dir}}", "sigs.k8s.io/cluster-api").Output()
	testkit.NoError(t, err)
	for _, kind := range []string{"clusters", "machinepools"} {
		crds = append(crds, filepath.Join(strings.TrimSpace(string(module)), "core/config/crd/bases/cluster.x-k8s.io_"+kind+".yaml"))
	}
	server := kubetest.Start(t, kubetest.Options{CRDPaths: crds})
	namespaces := 0
	check := func(t *testing.T, s capz.Snapshot, o capz.ImportOptions) {
		namespaces++
		o.Namespace = "n" + strconv.Itoa(namespaces)
		testkit.NoError(t, server.Client.Create(t.Context(), &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: o.Namespace}}))
		plan, err := capz.PlanImport(s, o)
		testkit.NoError(t, err)
		objects := kubetest.Objects(t, managed(t, plan))
		for _, object := range objects {
			testkit.NoError(t, server.Client.Create(t.Context(), object, client.FieldValidation(metav1.FieldValidationStrict)))
		}
		// A default in a field that a later stage replaces would look like somebody's edit.
		for i, sent := range kubetest.Objects(t, managed(t, plan)) {
			testkit.Equal(t, fingerprint.Spec(objects[i])["resources"], fingerprint.Spec(sent)["resources"])
		}
		// They now have the CRDs' defaults.
		plan.Stages = plan.Stages[:1]
		plan.Stages[0].Manifests = testkit.JSON(t, objects)
		requireNoChange(t, s, plan)
	}
	for _, api := range apis {
		for _, path := range recordedFiles(t) {
			t.Run(string(api)+"/"+filepath.Base(path), func(t *testing.T) { check(t, recorded(t, path, api), capz.ImportOptions{API: api}) })
		}
		t.Run(string(api)+"/v1beta1", func(t *testing.T) { check(t, shop(t), capz.ImportOptions{API: api, CAPIVersion: "v1beta1"}) })
	}
	for name, shape := range shapes {
		t.Run(name, func(t *testing.T) { check(t, shop(t, shape), capz.ImportOptions{API: capz.Legacy}) })
	}
}
