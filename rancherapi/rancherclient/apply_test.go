package rancherclient_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync"
	"testing"

	corev1 "k8s.io/api/core/v1"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/tree"
	"github.com/daytwo/daytwo/rancherapi"
	"github.com/daytwo/daytwo/rancherapi/rancherclient"
	"github.com/daytwo/daytwo/rancherapi/ranchertest"
)

const proxy = "/k8s/clusters/local/apis/"

func TestEachObjectIsCreatedOnceAndInOrderOnEveryVersionByEveryUser(t *testing.T) {
	t.Parallel()
	for _, version := range profiles {
		for _, standard := range []bool{false, true} {
			t.Run(fmt.Sprintf("%s standard=%t", version, standard), func(t *testing.T) {
				r := newRig(t, version)
				if standard {
					r = r.standardUser()
				}
				r.fake.SetLag(3) // a standard user's first reads of a new object are 403
				plan := r.apply(sample(t, "amazonec2"))
				testkit.NoError(t, r.Wait(r.ctx, plan))
				config := "POST " + proxy + "rke-machine-config.cattle.io/v1/namespaces/fleet-default/amazonec2configs"
				testkit.Equal(t, r.recorder.Writes(), []string{"POST /v3/cloudcredentials", config, config,
					"POST " + proxy + "provisioning.cattle.io/v1/namespaces/fleet-default/clusters"})
				testkit.Equal(t, tree.Get[string](r.stored("Cluster"), "spec", "cloudCredentialSecretName"), r.names("CloudCredential")[0])
				testkit.Equal(t, tree.Get[string](r.stored("CloudCredential"), "amazonec2credentialConfig", "secretKey"), awsSecret)
				testkit.Equal(t, len(r.names("Machine")), 5)
			})
		}
	}
}

func TestConfigValuesReachRancherWithTheirTypes(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	r.apply(sample(t, "custom-rke2"))
	testkit.Equal[any](t, rke(r.stored("Cluster"))["machineGlobalConfig"], tree.Map{"cni": "cilium", "disable": []any{"rke2-ingress-nginx"},
		"disable-kube-proxy": false, "kube-apiserver-arg": []any{"anonymous-auth=true"}, "tls-san": []any{"api.edge.example.com"}})
}

func TestPlanningWritesNothingAndMintsNothing(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	r.apply(d)
	r = r.as(ranchertest.AdminToken)
	for range 10 {
		testkit.NoError(t, r.Apply(r.ctx, r.plan(d)))
		r.observe(shop)
	}
	testkit.Equal(t, r.recorder.Writes(), nil)
	testkit.Equal(t, r.names("Token"), nil)
}

func TestWhatTheWebhookAddsForAnAdmissionTemplateIsNoChange(t *testing.T) {
	t.Parallel()
	for _, version := range profiles[1:] {
		r, d := newRig(t, version), sample(t, "custom-rke2")
		spec := &d.Clusters[0].Spec
		spec.PodSecurityAdmissionTemplate = "rancher-restricted"
		spec.RKEConfig.MachineGlobalConfig["kube-apiserver-arg"] = []string{"audit-log-maxage=1", "v=3", "event-ttl=2h"}
		r.apply(d)
		testkit.Equal(t, len(tree.Get[[]any](rke(r.stored("Cluster")), "machineGlobalConfig", "kube-apiserver-arg")), 4)
		spec.PodSecurityAdmissionTemplate = ""
		testkit.Equal(t, len(r.apply(d).Changes), 1)
		testkit.Equal(t, rke(r.stored("Cluster"))["machineSelectorFiles"], nil)
	}
}

func TestAnUpdateKeepsFinalizersSchemasTriggersAndUnknownFields(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Rancher28), sample(t, "amazonec2") // whose webhook restores nothing
	r.apply(d)
	r.edit("Cluster", func(cluster tree.Map) {
		rke(cluster)["rotateCertificates"] = tree.Map{"generation": 3}
		rke(cluster)["newerField"] = "kept"
		tree.Get[tree.Map](rke(cluster), "machinePools", "[1]")["newerPoolField"] = true
		tree.Get[tree.Map](cluster, "metadata")["labels"] = tree.Map{"somebody": "else"}
	})
	want := r.stored("Cluster")
	d.Clusters[0].Spec.RKEConfig.AdditionalManifest = "kind: Namespace"
	r.apply(d)
	testkit.Equal(t, fmt.Sprint(tree.Diff(want, r.stored("Cluster"))), "[metadata.generation metadata.resourceVersion "+
		"spec.rkeConfig.additionalManifest status.conditions[1].lastUpdateTime status.conditions[2].lastUpdateTime "+
		"status.conditions[3].lastUpdateTime status.observedGeneration]")

	slices.Reverse(d.Clusters[0].Pools())
	d.Clusters[0].Pools()[0].Quantity = new(int32(4))
	r.apply(d)
	workers := tree.Get[tree.Map](rke(r.stored("Cluster")), "machinePools", "[0]")
	testkit.Equal(t, []any{workers["name"], workers["newerPoolField"], workers["dynamicSchemaSpec"] != nil}, []any{"workers", true, true})
}

func TestAChangeToASharedConfigReplacesBothPools(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	d.Credentials = []rancherapi.CloudCredential{rancherapi.NewCloudCredential("shop-aws",
		rancherapi.VmwarevsphereCredential{Password: "hunter2"})}
	d.MachineConfigs = []rancherapi.MachineConfig{rancherapi.NewMachineConfig("vm",
		rancherapi.VmwarevsphereConfig{CPUCount: "2", DiskSize: "40960"})}
	for i := range d.Clusters[0].Pools() {
		d.Clusters[0].Pools()[i].MachineConfigRef = d.MachineConfigs[0].Ref()
	}
	r.apply(d)
	old, version := r.names("Machine"), tree.Get[string](r.stored("VmwarevsphereConfig"), "metadata", "resourceVersion")

	// The cluster need not even be declared.
	d = rancherapi.Declaration{MachineConfigs: d.MachineConfigs}
	d.MachineConfigs[0].Fields = rancherapi.Values{"cpuCount": 4}
	r = r.as(ranchertest.AdminToken)
	blocked := r.plan(d)
	testkit.Equal(t, testkit.Codes(blocked.Plan, daytwo.Blocker), []daytwo.Code{"ReplacesMachines", "ReplacesMachines"})
	testkit.Equal(t, blocked.Changes[0].String(), `~ cpuCount: "2" -> "4"  [replaces-machines: 5]`)
	testkit.ErrorIs(t, r.Apply(r.ctx, blocked), daytwo.ErrBlocked)
	testkit.Equal(t, r.recorder.Writes(), nil)

	r.fake.SetLag(40)
	testkit.NoError(t, r.Wait(r.ctx, r.apply(d, rancherapi.CodeReplacesMachines)))
	put := r.recorder.Requests()[slices.IndexFunc(r.recorder.Requests(), func(q faults.Request) bool { return q.Write })]
	for _, part := range []string{`"cpuCount":"4"`, `"diskSize":"40960"`, `"ownerReferences"`, `"resourceVersion":"` + version + `"`} {
		testkit.Contains(t, put.Body, part)
	}
	testkit.Equal(t, slices.ContainsFunc(r.names("Machine"), func(name string) bool { return slices.Contains(old, name) }), false)
}

func TestMovingToAnEqualConfigKeepsTheMachines(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	r.apply(d)
	old := r.names("Machine")
	d.MachineConfigs[1].Name, d.Clusters[0].Pools()[1].MachineConfigRef.Name = "renamed", "renamed"
	r.apply(d)
	testkit.Equal(t, r.names("Machine"), old)
}

func TestMovingOffAConfigThatAlsoChangesIsPlannedInFull(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	r.apply(d)
	twin := sample(t, "amazonec2").MachineConfigs[1]
	twin.Name, d.Clusters[0].Pools()[1].MachineConfigRef.Name = "twin", "twin"
	d.MachineConfigs[1].Fields["rootSize"] = "100"
	d.MachineConfigs = append(d.MachineConfigs, twin)
	changes := r.apply(d, rancherapi.CodeReplacesMachines).Changes
	testkit.Equal(t, changes[len(changes)-1].String(),
		`~ spec.rkeConfig.machinePools[workers].machineConfigRef.name: "shop-workers" -> "twin"  [replaces-machines: 2]`)
}

func TestABadClusterNameCreatesNoMachineConfig(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"a", "c-abc12"} {
		r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
		d.Clusters[0].Name = name
		testkit.ErrorIs(t, r.Apply(r.ctx, r.plan(d, rancherapi.CodeInvalidName)), daytwo.ErrBlocked)
		testkit.Equal(t, r.recorder.Writes(), nil)
	}
}

func TestTheLastTaintLeavesTheSpecButNotTheNodes(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	d.Clusters[0].Pools()[1].Taints = []corev1.Taint{{Key: "gpu", Effect: corev1.TaintEffectNoSchedule}}
	r.apply(d)
	plan := r.apply(sample(t, "amazonec2"))
	testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Warning), []daytwo.Code{rancherapi.CodeStaysOnNodes})
	testkit.Equal(t, plan.Changes[0].Impact, rancherapi.NewNodesOnly)
	testkit.Equal(t, tree.Get[tree.Map](rke(r.stored("Cluster")), "machinePools", "[1]")["taints"], nil)
}

func TestANullChartValueIsStoredWithAWarning(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	r.apply(d)
	d.Clusters[0].Spec.RKEConfig.ChartValues["rke2-coredns"] = tree.Map{"limits": tree.Map{"cpu": nil}}
	plan := r.apply(d)
	testkit.Equal(t, testkit.Codes(plan.Plan, daytwo.Warning), []daytwo.Code{rancherapi.CodeNullValue})
	testkit.Equal(t, tree.Get[tree.Map](rke(r.stored("Cluster")), "chartValues", "rke2-coredns", "limits"), tree.Map{"cpu": nil})
	testkit.NoError(t, r.Wait(r.ctx, plan))
}

func TestWhatTheServerPrunedIsReported(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Rancher28), sample(t, "custom-rke2")
	d.Clusters[0].Spec.RKEConfig.DataDirectories.K8sDistro = "/data"
	testkit.ErrorIs(t, r.plan(d).Err(), daytwo.ErrBlocked)
	lost := testkit.ErrorAs[*rancherclient.NotStoredError](t, r.Apply(r.ctx, r.plan(d, rancherapi.CodeUnsupportedField)))
	testkit.Contains(t, lost.Error(), `+ spec.rkeConfig.dataDirectories.k8sDistro: "/data"`)

	// No machine may start from a config that lost a field.
	r, d = newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	d.MachineConfigs[0].Fields["encryptEverything"] = true
	lost = testkit.ErrorAs[*rancherclient.NotStoredError](t, r.Apply(r.ctx, r.plan(d, rancherapi.CodeUnknownField)))
	testkit.Equal(t, lost.Changes[0].Path, "encryptEverything")
	testkit.Equal(t, r.names("Cluster"), nil)
}

// interfering runs a function once, just before the first PUT.
func (r *rig) interfering(interfere func()) *rancherclient.Client {
	once := sync.OnceFunc(interfere)
	return connect(r.t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Method == http.MethodPut {
			once()
		}
		r.fake.ServeHTTP(w, request)
	}), r.token, r.recorder.Wrap)
}

func TestAConflictPlansAgainAndStopsAtMoreThanWasApproved(t *testing.T) {
	t.Parallel()
	resize := func(n int) func(tree.Map) {
		return func(c tree.Map) { tree.Get[tree.Map](rke(c), "machinePools", "[1]")["quantity"] = n }
	}
	for name, test := range map[string]struct {
		other func(tree.Map)
		want  error
	}{
		"a label":         {func(c tree.Map) { tree.Get[tree.Map](c, "metadata")["labels"] = tree.Map{"a": "b"} }, nil},
		"fewer to delete": {resize(1), nil},
		"more to delete":  {resize(9), daytwo.ErrPlanChanged},
		"a new pool": {func(c tree.Map) {
			rke(c)["machinePools"] = append(rke(c)["machinePools"].([]any), tree.Map{"name": "theirs", "workerRole": true,
				"machineConfigRef": tree.Map{"kind": "Amazonec2Config", "name": "shop-workers"}})
		}, daytwo.ErrPlanChanged},
	} {
		t.Run(name, func(t *testing.T) {
			r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
			r.apply(d)
			d.Clusters[0].Pools()[1].Quantity = new(int32(1))
			plan := r.plan(d, rancherapi.CodeDeletesMachines)
			testkit.ErrorIs(t, r.interfering(func() { r.edit("Cluster", test.other) }).Apply(r.ctx, plan), test.want)
			testkit.Equal(t, r.plan(d).Empty(), test.want == nil)
		})
	}
}

func TestApplyNeitherTakesOverNorRevivesACluster(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "custom-k3s")
	create := r.plan(d)
	theirs := sample(t, "custom-k3s")
	theirs.Clusters[0].Labels["team"] = "other"
	r.apply(theirs)
	testkit.ErrorIs(t, r.Apply(r.ctx, create), daytwo.ErrPlanChanged)

	update := r.plan(d)
	testkit.NoError(t, r.ApplyDelete(r.ctx, r.planDelete(d.Clusters[0].Key())))
	testkit.ErrorIs(t, r.Apply(r.ctx, update), daytwo.ErrPlanChanged)
}

func TestAStoredPlanNeedsItsDeclarationAgain(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	plan := stored(t, r.plan(d))
	testkit.ErrorIs(t, r.Apply(r.ctx, plan), daytwo.ErrInvalidInput)
	plan.Declaration = d
	testkit.NoError(t, r.Apply(r.ctx, plan))
	testkit.Equal(t, r.names("Cluster"), []string{"shop"})
}

func TestAnInactiveDriverIsActivatedOnlyOnceAccepted(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	r.fake.SetLag(2)
	d := rancherapi.Declaration{
		Credentials:    []rancherapi.CloudCredential{rancherapi.NewCloudCredential("linode", rancherapi.LinodeCredential{Token: "linode-token"})},
		MachineConfigs: []rancherapi.MachineConfig{rancherapi.NewMachineConfig("small", rancherapi.LinodeConfig{Region: "eu-west"})},
	}
	testkit.Equal(t, testkit.Codes(r.plan(d).Plan, daytwo.Blocker), []daytwo.Code{rancherapi.CodeDriverInactive})
	r.apply(d, rancherapi.CodeDriverInactive)
	testkit.Equal(t, r.names("LinodeConfig"), []string{"small"})
}

func TestCredentialsAreRotatedInPlaceAndDeletedOnlyWhenUnused(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Rancher28), sample(t, "amazonec2")
	d.Clusters[0].Spec.CloudCredentialSecretName = ""
	d.Clusters[0].Pools()[0].CloudCredentialSecretName = "shop-aws"
	r.apply(d)
	ids := r.names("CloudCredential")
	d.Credentials[0].Secrets["secretKey"] = "rotated-secret"
	plan := r.apply(d)
	testkit.Equal(t, len(plan.Steps), 1)
	testkit.Equal(t, r.names("CloudCredential"), ids)
	testkit.Equal(t, tree.Get[string](r.stored("CloudCredential"), "amazonec2credentialConfig", "secretKey"), "rotated-secret")

	testkit.Equal(t, fmt.Sprint(r.DeleteCredential(r.ctx, ids[0])), "Cluster/fleet-default/shop still uses "+ids[0])
	testkit.NoError(t, r.ApplyDelete(r.ctx, r.planDelete(shop, rancherapi.CodeDeletesMachines)))
	for range 2 {
		testkit.NoError(t, r.DeleteCredential(r.ctx, ids[0]))
	}
	testkit.Equal(t, r.names("CloudCredential"), nil)
}

// A PEM block ends in a newline, and so does a variable that was read from a file.
func TestSpaceAroundACredentialsValuesIsNoChange(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	credential := rancherapi.NewCloudCredential("backups", rancherapi.S3Credential{SecretKey: "s\n", DefaultEndpointCA: "a\nb\n"})
	credential.Description, credential.Secrets["accessKey"] = "for etcd\n", "id\r"
	r.apply(rancherapi.Declaration{Credentials: []rancherapi.CloudCredential{credential}})
	testkit.Equal[any](t, r.stored("CloudCredential")["s3credentialConfig"],
		tree.Map{"accessKey": "id", "secretKey": "s", "defaultEndpointCA": "a\nb"})
	testkit.Equal(t, credential.Fields["defaultEndpointCA"], "a\nb\n")

	// It would be created again on every run.
	credential.Name = "backups "
	_, err := rancherapi.Validate(rancherapi.Declaration{Credentials: []rancherapi.CloudCredential{credential}}, rancherapi.ValidateOptions{})
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput)
}

func TestEmptyListsThatAStandardUserSeesAsNullAreNoChangeAndNoConflict(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, "v2.12.3").standardUser(), sample(t, "amazonec2")
	config := d.Clusters[0].Spec.RKEConfig
	config.MachineGlobalConfig["disable"] = []string{}
	config.ChartValues["rke2-coredns"] = tree.Map{"tolerations": []any{}}
	d.MachineConfigs[1].Fields["openPort"] = []string{}
	r.apply(d)
	config.AdditionalManifest, d.MachineConfigs[1].Fields["rootSize"] = "kind: Namespace", "100"
	testkit.Equal(t, len(r.apply(d, rancherapi.CodeReplacesMachines).Changes), 2)
	testkit.Equal[any](t, tree.Get[any](rke(r.stored("Cluster")), "machineGlobalConfig", "disable"), []any{})
}

func TestAHarvesterCredentialIsUpdatedWithoutResendingItsKubeconfig(t *testing.T) {
	t.Parallel()
	r := newRig(t, ranchertest.Recorded)
	d := rancherapi.Declaration{Credentials: []rancherapi.CloudCredential{
		rancherapi.NewCloudCredential("hv", rancherapi.HarvesterCredential{ClusterID: "c-1", KubeconfigContent: "users: []"})}}
	r.apply(d)
	d.Credentials[0].Description = "the lab"
	r.apply(d)
	testkit.Equal(t, r.stored("CloudCredential")["description"], "the lab")
}

func TestSecretsStayOutOfSnapshotsPlansAndErrors(t *testing.T) {
	t.Parallel()
	r, d := newRig(t, ranchertest.Recorded), sample(t, "amazonec2")
	declare := func(secret string) {
		spec := &d.Clusters[0].Spec
		spec.AgentEnvVars = []rancherapi.EnvVar{{Name: "HTTPS_PROXY", Value: "http://me:" + secret + "@proxy"},
			{Name: "API_TOKEN", Value: secret}}
		spec.RKEConfig.ChartValues["rancher-vsphere-cpi"] = tree.Map{"vCenter": tree.Map{"password": secret}}
		spec.RKEConfig.MachineGlobalConfig["kube-apiserver-arg"] = []string{"etcd-servers=https://me:" + secret + "@etcd"}
		spec.RKEConfig.AdditionalManifest = "kind: Secret\nstringData: {a: " + secret + "}"
		d.MachineConfigs[0].Fields["sshKeyContents"], d.Credentials[0].Secrets["secretKey"] = secret, secret
	}
	declare("s3cr3t-old")
	created := r.apply(d)
	declare("s3cr3t-new")
	plan, s := r.plan(d, rancherapi.CodeReplacesMachines), r.observe(shop)
	testkit.Equal(t, len(plan.Changes), 8)
	exported, err := rancherapi.Export(s, shop, rancherapi.ExportOptions{})
	testkit.NoError(t, err)
	r.fake.Inject(ranchertest.Fault{Method: "PUT", Path: "/clusters/shop", Status: 422,
		Body: "bad value s3cr3t-new for " + ranchertest.AdminToken})
	err = r.Apply(r.ctx, plan)
	testkit.Equal(t, status(err), 422)
	out := fmt.Sprintf("%s %s %s %s %+v %v %+v", testkit.JSON(t, []any{created, plan, s, exported}), created, plan, err, r.Client,
		d.Credentials, d.Credentials)
	testkit.Lacks(t, out, "s3cr3t", "not-a-secret")
}
