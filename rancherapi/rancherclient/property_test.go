package rancherclient_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

var everyRisk = []daytwo.Code{rancherapi.CodeReplacesMachines, rancherapi.CodeDeletesMachines, rancherapi.CodeEndangersEtcd,
	rancherapi.CodeRoleMissing, rancherapi.CodeVersionJump, rancherapi.CodeChangesNetwork, rancherapi.CodeConfigDropped,
	cloudprovider.CodeSettingRefused}

func pick[T any](t *rapid.T, values ...T) T { return rapid.SampledFrom(values).Draw(t, "choice") }

func chartValue(t *rapid.T, depth int) any {
	if depth == 0 || pick(t, true, false) {
		return pick[any](t, nil, false, 0, 1.5, int64(1)<<60, "", "yes", "1.30", "0644", "a\nb", "token=abc", []any{}, []any{nil, tree.Map{}},
			[]any{tree.Map{"name": "PASSWORD", "value": "x"}, tree.Map{"name": "PASSWORD", "value": "y"}})
	}
	object := tree.Map{}
	for range pick(t, 0, 1, 2) {
		object[pick(t, "a", "on", "name", "password", "a.b", "[0]")] = chartValue(t, depth-1)
	}
	return object
}

func declaration(t *rapid.T, version string) rancherapi.Declaration {
	rke := &rancherapi.RKEConfig{
		MachineGlobalConfig: rancherapi.Values{},
		ChartValues:         pick(t, nil, rancherapi.Values{"rke2-calico": chartValue(t, 3)}),
		AdditionalManifest:  pick(t, "", "kind: Namespace\n", "kind: Secret\ndata: {}\n"),
		MachineSelectorConfig: pick(t, nil, []rancherapi.SelectorConfig{{}},
			[]rancherapi.SelectorConfig{{}, {Config: rancherapi.Values{"selinux": false}, MachineLabelSelector: &metav1.LabelSelector{}}}),
		Registries: pick(t, rancherapi.Registries{},
			rancherapi.Registries{Mirrors: map[string]rancherapi.Mirror{pick(t, "*", "docker.io"): {}}}),
		Etcd: rancherapi.Etcd{SnapshotRetention: pick(t, 0, 5), S3: rancherapi.S3{Bucket: pick(t, "", "backups")}},
		UpgradeStrategy: rancherapi.UpgradeStrategy{WorkerDrainOptions: rancherapi.DrainOptions{Enabled: pick(t, false, true),
			IgnoreDaemonSets: pick(t, nil, new(false))}},
	}
	for range pick(t, 0, 1, 3) {
		rke.MachineGlobalConfig[pick(t, "kube-apiserver-arg", "kubelet-arg")] = pick[any](t, []string{}, "v=1", []string{"cert-dir=2", "v=1"},
			[]string{"v=1", "tls-private-key-file=2"})
		rke.MachineGlobalConfig[pick(t, "cni", "debug", "profile")] = pick[any](t, nil, false, "", "cilium", 7)
	}
	d := rancherapi.Declaration{Credentials: []rancherapi.CloudCredential{
		rancherapi.NewCloudCredential("aws", rancherapi.Amazonec2Credential{AccessKey: pick(t, "k1", "k2"), SecretKey: pick(t, "s1", "s2")})}}
	for _, name := range []string{"one", "two"} {
		d.MachineConfigs = append(d.MachineConfigs,
			rancherapi.NewMachineConfig(name, rancherapi.Amazonec2Config{RootSize: pick(t, "", "16", "40"),
				Monitoring: pick(t, nil, new(false), new(true)), SSHKeyContents: pick(t, "", "key"), OpenPort: pick(t, nil, []string{"80"})}))
	}
	for _, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "secrets"}), 0, 3, rapid.ID).Draw(t, "pools") {
		etcd := pick(t, false, true)
		rke.MachinePools = append(rke.MachinePools, rancherapi.MachinePool{
			Name: name, MachineConfigRef: pick(t, d.MachineConfigs...).Ref(), Quantity: pick(t, nil, new(int32(0)), new(int32(3))),
			EtcdRole: etcd, ControlPlaneRole: etcd, WorkerRole: !etcd || pick(t, false, true), MachineOS: pick(t, "", "linux"),
			Labels: pick(t, nil, map[string]string{}, map[string]string{"tier": "web"}), Taints: pick(t, nil,
				[]corev1.Taint{{Key: "a", Effect: "NoSchedule"}}),
			UnhealthyNodeTimeout: pick(t, nil, &metav1.Duration{}, &metav1.Duration{Duration: 300 * time.Second}),
		})
	}
	spec := rancherapi.ClusterSpec{KubernetesVersion: pick(t, "v1.29.9+rke2r1", "v1.30.5+rke2r1"), CloudCredentialSecretName: "aws",
		RKEConfig:           rke,
		EnableNetworkPolicy: pick(t, nil, new(false)), AgentEnvVars: pick(t, nil, []rancherapi.EnvVar{{Name: "TOKEN", Value: pick(t, "a", "b")}})}
	if version != ranchertest.Rancher26 {
		spec.PodSecurityAdmissionTemplate = pick(t, "", "rancher-restricted")
	}
	d.Clusters = []rancherapi.Cluster{{ObjectMeta: metav1.ObjectMeta{Name: "shop",
		Labels: pick(t, nil, map[string]string{"a": pick(t, "", "b")})}, Spec: spec}}
	return d
}

func TestAfterApplyThePlanIsEmptyAndNoMachineWentUnannounced(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		version := pick(t, profiles...)
		r := newRig(t, version)
		for range 2 {
			before := r.fake.Objects("Machine")
			plan := r.apply(declaration(t, version), everyRisk...)
			after := r.names("Machine")
			for _, machine := range before {
				name, pool := tree.Get[string](machine, "metadata", "name"), tree.Get[string](machine, "metadata", "labels",
					"cluster.x-k8s.io/deployment-name")
				announced := slices.ContainsFunc(plan.Steps, func(s daytwo.Step) bool { return s.Object == "MachinePool/fleet-default/shop/"+pool[len("shop-"):] })
				if !slices.Contains(after, name) && !announced {
					t.Fatalf("%s went, but the plan was:\n%s", name, plan)
				}
			}
		}
	})
}

func TestAfterExportThePlanIsEmpty(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		version := pick(t, profiles...)
		r := newRig(t, version)
		r.write(declaration(t, version), everyRisk...)
		exported, err := rancherapi.Export(r.observe(shop), shop, rancherapi.ExportOptions{WithSecrets: pick(t, false, true)})
		testkit.NoError(t, err)
		text, err := exported.Declaration.YAML()
		testkit.NoError(t, err)
		d, err := rancherapi.DecodeDeclaration(daytwo.File{Name: "export", Data: text})
		testkit.NoError(t, err)
		if plan := r.plan(d); !plan.Empty() || plan.Err() != nil {
			t.Fatalf("%s\nplans as:\n%s", text, plan)
		}
	})
}

func TestPlanningIsPure(t *testing.T) {
	t.Parallel()
	rapid.Check(t, func(t *rapid.T) {
		r, d := newRig(t, ranchertest.Recorded), declaration(t, ranchertest.Recorded)
		r.write(declaration(t, ranchertest.Recorded), everyRisk...)
		s, err := r.Observe(r.ctx, d)
		testkit.NoError(t, err)
		inputs := func() string {
			return testkit.JSON(t, []any{d, s.Clusters, s.MachineConfigs, s.Credentials, s.Machines})
		}
		before := inputs()
		first, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, inputs(), before)
		slices.Reverse(d.MachineConfigs)
		slices.Reverse(d.Clusters[0].Pools())
		slices.Reverse(s.MachineConfigs)
		slices.Reverse(s.Machines)
		second, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
		testkit.NoError(t, err)
		testkit.Equal(t, testkit.JSON(t, stored(t, second)), testkit.JSON(t, first))
	})
}

// fleet declares n clusters, each with two machine configs.
func fleet(t testkit.T, n int) rancherapi.Declaration {
	var all rancherapi.Declaration
	for i := range n {
		d := sample(t, "amazonec2")
		d.Clusters[0].Name = fmt.Sprint("shop-", i)
		for j := range d.MachineConfigs {
			d.MachineConfigs[j].Name += fmt.Sprint("-", i)
			d.Clusters[0].Pools()[j].MachineConfigRef = d.MachineConfigs[j].Ref()
		}
		all = rancherapi.Declaration{Credentials: d.Credentials, MachineConfigs: append(all.MachineConfigs, d.MachineConfigs...),
			Clusters: append(all.Clusters, d.Clusters...)}
	}
	return all
}

func TestPlanningMoreClustersMakesNoMoreRequests(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), fleet(t, 10)
	r.apply(d)
	r = r.as(r.token)
	r.plan(d)
	testkit.Equal(t, len(r.recorder.Requests()), 6)
}

// The baseline reads each cluster, its configs and its credential one by one.
func BenchmarkPlan200Clusters(b *testing.B) {
	r, d := newRig(b, ranchertest.Recorded), fleet(b, 200)
	r.ctx = b.Context()
	r.apply(d)
	baseline := r.as(r.token)
	reader, err := rest.HTTPClientFor(baseline.RESTConfig("local"))
	testkit.NoError(b, err)
	for _, c := range r.plan(d).Desired.Clusters {
		paths := []string{proxy + "provisioning.cattle.io/v1/namespaces/fleet-default/clusters/" + c.Name,
			"/v3/cloudcredentials/" + c.Spec.CloudCredentialSecretName}
		for _, pool := range c.Pools() {
			paths = append(paths, proxy+"rke-machine-config.cattle.io/v1/namespaces/fleet-default/amazonec2configs/"+pool.MachineConfigRef.Name)
		}
		for _, path := range paths {
			response, err := reader.Get("http://127.0.0.1" + path)
			testkit.NoError(b, err)
			testkit.NoError(b, response.Body.Close())
			testkit.Equal(b, response.StatusCode, 200)
		}
	}
	for b.Loop() {
		r = r.as(r.token)
		testkit.Equal(b, r.plan(d).Empty(), true)
	}
	requests, oneByOne := float64(len(r.recorder.Requests())), float64(len(baseline.recorder.Requests()))
	b.ReportMetric(requests, "requests")
	b.ReportMetric(oneByOne, "baseline-requests")
	b.ReportMetric(oneByOne/requests, "x-fewer-requests")
	b.ReportMetric(float64(len(r.recorder.Writes())), "writes")
	b.ReportMetric(float64(len(r.names("Token"))), "tokens")
}
