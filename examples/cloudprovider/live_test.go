package main

import (
	"context"
	"fmt"
	"os/exec"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/cloudprovider/inspector"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/internal/testkit/script"
)

const sample = "../tour/samples/cloudprovider.yaml"

func diagnose(t *testing.T, c client.Reader) cloudprovider.Diagnosis {
	t.Helper()
	snapshot, err := inspector.Inspector{Client: c}.Observe(t.Context())
	testkit.NoError(t, err)
	diagnosis, err := cloudprovider.Diagnose(testkit.ViaJSON(t, snapshot), cloudprovider.CheckOptions{})
	testkit.NoError(t, err)
	return diagnosis
}

var conflict = []daytwo.Code{cloudprovider.CodeDriverMissing, cloudprovider.CodeGateSkew, cloudprovider.CodeVolumeUnschedulable}

// The inspector and the program share one server, which takes seconds to start.
func TestOnARealServer(t *testing.T) {
	t.Parallel()
	server := kubetest.Start(t, kubetest.Options{})
	kubetest.Create(t, server.Client, kubetest.Objects(t, testkit.File(t, sample))...)

	t.Run("the program", func(t *testing.T) { script.Run(t, "testdata/live", "KUBECONFIG="+server.Kubeconfig) })

	t.Run("it writes nothing and agrees with a dump", func(t *testing.T) {
		recorder := &faults.Recorder{}
		live := diagnose(t, server.Through(t, recorder.Wrap))
		testkit.Equal(t, testkit.Codes(live.Plan, daytwo.Blocker), conflict)
		testkit.Equal(t, recorder.Writes(), nil)

		command := strings.Fields("kubectl get nodes,pv,pvc,storageclasses,csinodes,daemonsets,deployments -A -o yaml")
		command = append(command, "--kubeconfig", server.Kubeconfig, "--cache-dir", t.TempDir())
		dump, err := exec.Command(kubetest.Binary(t, command[0]), command[1:]...).Output()
		testkit.NoError(t, err)
		snapshot, err := cloudprovider.DecodeSnapshot(daytwo.File{Name: "dump", Data: dump})
		testkit.NoError(t, err)
		saved, err := cloudprovider.Diagnose(snapshot, cloudprovider.CheckOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, live.Unchecked, []daytwo.Unchecked{})
		saved.Checked, saved.Unchecked = live.Checked, live.Unchecked // a dump cannot show that there are none of a kind
		testkit.Equal(t, saved, live)
	})

	t.Run("what may not be read is unknown", func(t *testing.T) {
		user := server.AddUser(t, "reader")
		_, err := inspector.Inspector{Client: user.Client}.Observe(t.Context())
		testkit.Equal(t, apierrors.ReasonForError(err), metav1.StatusReasonForbidden)

		name := metav1.ObjectMeta{Name: "nodes"}
		testkit.NoError(t, server.Client.Create(t.Context(), &rbacv1.ClusterRole{
			ObjectMeta: name, Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"nodes"}, Verbs: []string{"list"}}},
		}))
		testkit.NoError(t, server.Client.Create(t.Context(), &rbacv1.ClusterRoleBinding{
			ObjectMeta: name, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: name.Name}, Subjects: []rbacv1.Subject{{Kind: "User", Name: "reader"}},
		}))
		kubetest.Eventually(t, func() error { return user.Client.List(t.Context(), &corev1.NodeList{}) })
		testkit.Contains(t, diagnose(t, user.Client).String(), "warning  InputUnknown  Input/PersistentVolume", "Inferred",
			`Not checked: volumes: listing PersistentVolume objects: persistentvolumes is forbidden: User "reader"`)
		script.Run(t, "testdata/denied", "KUBECONFIG="+user.Kubeconfig)
	})

	t.Run("it reads every page", func(t *testing.T) {
		paged := interceptor.NewClient(server.Client, interceptor.Funcs{
			List: func(ctx context.Context, c client.WithWatch, list client.ObjectList, options ...client.ListOption) error {
				return c.List(ctx, list, append(options, client.Limit(1))...)
			},
		})
		testkit.Equal(t, diagnose(t, paged), diagnose(t, server.Client))
	})

	t.Run("it accepts the built-in kinds that plans hold", func(t *testing.T) {
		values := cloudprovider.Values{ClusterName: "prod", VCenter: "vc.example.com", Datacenter: "dc"}
		var manifests []cloudprovider.Manifest
		for _, cloud := range []cloudprovider.Cloud{"aws", "azure", "gce", "openstack", "vsphere"} {
			plan, err := cloudprovider.PlanSetup(cloudprovider.Config{Version: "1.34+k3s"}, cloudprovider.SetupOptions{Cloud: cloud, Values: values})
			testkit.NoError(t, err)
			manifests = append(manifests, plan.Manifests...)
		}
		migration, err := cloudprovider.PlanConfigMigration(cloudprovider.Config{Version: "1.25", Layers: []cloudprovider.Layer{
			{Name: "config.yaml", Settings: cloudprovider.Settings{"cloud-provider-name": {"openstack"}}},
		}}, cloudprovider.MigrationOptions{UpgradeTo: "1.26", LeaderMigration: true, Values: values})
		testkit.NoError(t, err)
		var kinds []string
		for _, m := range append(manifests, migration.Hops[0].Stages[0].Manifests...) {
			if m.Kind != "HelmChart" {
				kubetest.Create(t, server.Client, kubetest.Objects(t, daytwo.File{Name: m.Name, Data: []byte(m.YAML)})...)
				kinds = append(kinds, m.Kind)
			}
		}
		testkit.Equal(t, fmt.Sprint(kinds), "[StorageClass StorageClass StorageClass StorageClass ConfigMap StorageClass Role RoleBinding]")
	})
}
