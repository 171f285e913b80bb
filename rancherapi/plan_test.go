package rancherapi_test

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"

	jsonpatch "github.com/evanphx/json-patch/v5"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/yaml"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/rancherapi"
)

const base = `
apiVersion: provisioning.cattle.io/v1
kind: Cluster
metadata: {name: shop, namespace: fleet-default}
spec:
  kubernetesVersion: v1.30.5+rke2r1
  cloudCredentialSecretName: cattle-global-data:cc-1
  rkeConfig:
    machinePools:
    - {name: servers, quantity: 3, etcdRole: true, controlPlaneRole: true, machineConfigRef: {kind: Amazonec2Config, name: servers}}
    - {name: workers, quantity: 2, workerRole: true, labels: {tier: web}, machineConfigRef: {kind: Amazonec2Config, name: workers}}
---
{apiVersion: rke-machine-config.cattle.io/v1, kind: Amazonec2Config, metadata: {name: servers}, rootSize: "40"}
---
{apiVersion: rke-machine-config.cattle.io/v1, kind: Amazonec2Config, metadata: {name: workers}, rootSize: "80"}
`

var shop = types.NamespacedName{Name: "shop"}

func text(yaml string) daytwo.File { return daytwo.File{Name: "test.yaml", Data: []byte(yaml)} }

func merge(t testkit.T, target, patch any) {
	merged, err := jsonpatch.MergePatch([]byte(testkit.JSON(t, target)), []byte(testkit.JSON(t, patch)))
	testkit.NoError(t, err)
	reflect.ValueOf(target).Elem().SetZero()
	testkit.NoError(t, json.Unmarshal(merged, target))
}

// declare returns the base with merge patches, each under the name of its part:
// cluster, spec, rke, a pool's name, or a pool's name and "Config". A null pool is
// removed.
func declare(t testkit.T, edits string) rancherapi.Declaration {
	d, err := rancherapi.DecodeDeclaration(text(base))
	testkit.NoError(t, err)
	var patches map[string]any
	testkit.NoError(t, yaml.Unmarshal([]byte("{"+edits+"}"), &patches))
	c := &d.Clusters[0]
	for _, part := range slices.Sorted(maps.Keys(patches)) {
		pool := slices.IndexFunc(c.Pools(), func(p rancherapi.MachinePool) bool { return p.Name == part })
		switch patch := patches[part]; {
		case part == "cluster":
			merge(t, c, patch)
		case part == "spec":
			merge(t, &c.Spec, patch)
		case part == "rke":
			merge(t, c.Spec.RKEConfig, patch)
		case strings.HasSuffix(part, "Config"):
			merge(t, &d.MachineConfigs[map[string]int{"workersConfig": 1}[part]], patch)
		case patch == nil:
			c.Spec.RKEConfig.MachinePools = slices.Delete(c.Pools(), pool, pool+1)
		default:
			merge(t, &c.Pools()[pool], patch)
		}
	}
	return d
}

func live(t testkit.T, edits string) rancherapi.Snapshot {
	d := declare(t, edits)
	keys := func(kind string, names ...string) map[string]rancherapi.KeyType {
		m := map[string]rancherapi.KeyType{}
		for _, name := range names {
			m[name] = rancherapi.KeyType{Type: kind}
		}
		return m
	}
	s := rancherapi.Snapshot{RancherVersion: "v2.15.0", Clusters: d.Clusters, MachineConfigs: d.MachineConfigs,
		Machines: []rancherapi.Machine{},
		Credentials: []rancherapi.CloudCredential{{ID: "cattle-global-data:cc-1", Name: "aws", Driver: "amazonec2"},
			{ID: "cattle-global-data:cc-2", Name: "az", Driver: "azure"}}}
	for _, version := range []string{"v1.29.9+rke2r1", "v1.30.5+rke2r1", "v1.31.1+rke2r1", "v1.32.0+rke2r1", "v1.30.5+k3s1"} {
		agent := keys("array", "kubelet-arg", "profile", "cloud-provider-name", "cloud-provider-config", "system-default-registry")
		maps.Copy(agent, keys("boolean", "selinux", "protect-kernel-defaults"))
		s.Releases = append(s.Releases, rancherapi.Release{Version: version, AgentArgs: agent,
			ServerArgs: keys("array", "cni", "disable", "tls-san", "kube-apiserver-arg", "cluster-cidr", "service-cidr", "cluster-dns", "flannel-backend",
				"kube-controller-manager-arg", "kube-scheduler-arg", "disable-cloud-controller", "disable-kube-proxy", "disable-scheduler")})
	}
	return s
}

func plan(t testkit.T, s rancherapi.Snapshot, d rancherapi.Declaration) rancherapi.ApplyPlan {
	t.Helper()
	p, err := rancherapi.PlanApply(s, d, rancherapi.ApplyOptions{})
	testkit.NoError(t, err)
	return p
}

// codes marks a blocker with "!" and a risk with "?".
func codes(p daytwo.Plan) string {
	var all []string
	for _, f := range p.Findings {
		mark := ""
		if f.Risk {
			mark = "?"
		} else if f.Severity == daytwo.Blocker {
			mark = "!"
		}
		if f.Severity != daytwo.Info && f.Fix == "" || f.Object == "" {
			mark += " lacks a fix or an object"
		}
		all = append(all, string(f.Code)+mark)
	}
	return strings.Join(slices.Compact(all), " ")
}

func invalid(t testkit.T, err error, want string) {
	t.Helper()
	if !errors.Is(err, daytwo.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
		t.Fatalf("got the error %v, want invalid input and %q", err, want)
	}
}

func TestEachChangeCarriesItsImpact(t *testing.T) {
	const file = `rke: {machineSelectorFiles: [{fileSources: [{secret: {name: a, items: [{key: k, path: /p, dynamic: %t}]}}]}]}`
	for _, test := range []struct{ server, live, declared, impacts, codes string }{
		{declared: `cluster: {metadata: {labels: {a: b}}}`, impacts: "none"},
		{declared: `spec: {kubernetesVersion: v1.31.1+rke2r1}`, impacts: "restarts-nodes", codes: "UpgradeUnprotected"},
		{declared: `spec: {localClusterAuthEndpoint: {enabled: true, fqdn: a}}`, impacts: "restarts-nodes none"},
		{declared: `spec: {fleetAgentDeploymentCustomization: {appendTolerations: [{key: a}]}}`, impacts: "redeploys-agents"},
		{declared: `rke: {machineGlobalConfig: {selinux: false}}`, impacts: "restarts-nodes"},
		{declared: `rke: {registries: {mirrors: {"*": {}}}}`, impacts: "restarts-nodes"},
		{declared: `rke: {provisionGeneration: 1}`, impacts: "restarts-nodes"},
		{declared: `rke: {chartValues: {rke2-calico: {}}, additionalManifest: a}`, impacts: "rewrites-manifests"},
		{declared: `rke: {upgradeStrategy: {workerConcurrency: "2"}}`, impacts: "none"},
		{declared: fmt.Sprintf(file, true), impacts: "none"},
		{declared: fmt.Sprintf(file, false), impacts: "restarts-nodes"},
		{live: `rke: {etcd: {snapshotRetention: 9}}`, impacts: "restarts-nodes"},
		{declared: `workers: {quantity: 5}`, impacts: "adds-machines:3"},
		{declared: `workers: {quantity: 1}`, impacts: "deletes-machines:1", codes: "DeletesMachines?"},
		{declared: `workers: {quantity: 0}`, impacts: "deletes-machines:2", codes: "DeletesMachines? RoleMissing?"},
		{declared: `workers: {name: renamed}`, impacts: "none adds-machines:2 none deletes-machines:2 none", codes: "DeletesMachines?"},
		{declared: `workers: {labels: {a: b}}`, impacts: "restarts-nodes"},
		{declared: `workers: {labels: null}`, impacts: "new-nodes-only", codes: "StaysOnNodes"},
		{declared: `workers: {drainBeforeDelete: true, hostnameLengthLimit: 15}`, impacts: "none new-nodes-only"},
		{declared: `servers: {workerRole: true}`, impacts: "restarts-nodes", codes: "StaysOnNodes"},
		{server: "v2.7.9", declared: `workers: {labels: {a: b}}`, impacts: "replaces-machines:2", codes: "ReplacesMachines?"},
		{server: "dev", declared: `workers: {labels: {a: b}}`, impacts: "restarts-nodes", codes: "Inferred"},
		{server: "v2.17.0", codes: "NewerVersion"},
		{declared: `workersConfig: {rootSize: 100}`, impacts: "replaces-machines:2", codes: "ReplacesMachines?"},
		{declared: `workersConfig: {rootSize: ""}`, impacts: "replaces-machines:2", codes: "ReplacesMachines?"},
		{declared: `workersConfig: {metadata: {labels: {a: b}}}`, impacts: "none"},
		{live: `workers: {paused: true}`, declared: `workers: {paused: true}, workersConfig: {zone: b}`, impacts: "replaces-machines:2",
			codes: "ReplacesMachines? Paused"},
		{live: `workers: {dynamicSchemaSpec: '{"resourceFields":{"rootSize":{}}}'}`, declared: `workersConfig: {zone: b}`, impacts: "none",
			codes: "FieldIgnored"},
		{declared: `workers: {machineConfigRef: {name: servers}}`, impacts: "replaces-machines:2", codes: "ReplacesMachines?"},

		// Left out and kept, or equal in meaning.
		{live: `cluster: {metadata: {labels: {a: b}}}, workersConfig: {zone: b}, rke: {provisionGeneration: 2, rotateCertificates: {generation: 1}}`},
		{declared: `workers: {quantity: null, machineOS: linux, dynamicSchemaSpec: old, machineConfigRef: {apiVersion: rke-machine-config.cattle.io/v1}}`},
		{declared: `workersConfig: {rootSize: 80, tags: "", openPort: []}, rke: {machineSelectorConfig: [{config: {}}], machineGlobalConfig: {kube-apiserver-arg: []}}`},
		{live: `workers: {drainBeforeDeleteTimeout: 5m0s}`, declared: `workers: {drainBeforeDeleteTimeout: 300s}`},
		{declared: `rke: {etcdSnapshotRestore: {name: old, generation: 1}}`, codes: "FieldIgnored"},
		{live: `rke: {machineGlobalConfig: {kube-apiserver-arg: [v=1, v=2]}}`,
			declared: `rke: {machineGlobalConfig: {kube-apiserver-arg: [v=2, v=1]}}`, impacts: "restarts-nodes"},

		// What only an existing cluster forbids.
		{declared: `spec: {kubernetesVersion: v1.29.9+rke2r1}`, impacts: "restarts-nodes", codes: "VersionJump?"},
		{declared: `spec: {kubernetesVersion: v1.32.0+rke2r1}`, impacts: "restarts-nodes", codes: "VersionJump? UpgradeUnprotected"},
		{declared: `spec: {kubernetesVersion: v1.30.5+k3s1}`, impacts: "restarts-nodes", codes: "Immutable!"},
		{declared: `rke: {dataDirectories: {k8sDistro: /a}}`, impacts: "restarts-nodes", codes: "Immutable!"},
		{declared: `rke: {machineGlobalConfig: {cni: cilium}}`, impacts: "restarts-nodes", codes: "ChangesNetwork?"},
		{declared: `rke: {machineGlobalConfig: {cni: [multus, calico]}}`, impacts: "restarts-nodes"},
		{declared: `rke: {etcd: {disableSnapshots: true}}`, impacts: "restarts-nodes", codes: "EndangersEtcd?"},
		{live: `cluster: {metadata: {deletionTimestamp: "2026-01-01T00:00:00Z"}}`, codes: "Deleting!"},
		{live: `rke: {machineGlobalConfig: {typo: a}}`, declared: `rke: {machineGlobalConfig: {typo: a, selinux: true}}`,
			impacts: "restarts-nodes", codes: "ConfigDropped"},
	} {
		t.Run(test.live+" to "+test.declared, func(t *testing.T) {
			s := live(t, test.live)
			s.RancherVersion = cmp.Or(test.server, s.RancherVersion)
			p := plan(t, s, declare(t, test.declared))
			var impacts []string
			for _, c := range p.Changes {
				impacts = append(impacts, strings.TrimSuffix(fmt.Sprintf("%s:%d", c.Impact, c.Machines), ":0"))
			}
			testkit.Equal(t, [2]string{strings.Join(slices.Compact(impacts), " "), codes(p.Plan)}, [2]string{test.impacts, test.codes})
			testkit.Equal(t, p.Empty(), test.impacts == "")
		})
	}
}

func TestWhatEndangersEtcd(t *testing.T) {
	const rolled = `, serversConfig: {zone: b}`
	for _, test := range []struct{ live, declared, want string }{
		{`servers: {quantity: 5}`, ``, ""},
		{``, `servers: {quantity: 5}`, ""},
		{``, rolled[1:], ""},
		{``, `servers: {rollingUpdate: {maxSurge: 0}}` + rolled, ""},
		{``, `servers: {name: renamed}`, "Every etcd member"},
		{``, `servers: {etcdRole: false}, workers: {etcdRole: true}`, "Every etcd member"},
		{``, `servers: {quantity: 1}`, "Only 1 of 3"},
		{``, `servers: {quantity: 2}`, "With 2 members"},
		{``, `servers: {rollingUpdate: {maxUnavailable: 70%}}` + rolled, "take 2 of 3"},
		{`servers: {quantity: 1}`, `servers: {quantity: 1}` + rolled, "With 1 member"},
		{`workers: {etcdRole: true}`, `workers: {etcdRole: true}, workersConfig: {zone: b}` + rolled, "2 etcd pools"},
	} {
		got := ""
		for _, f := range plan(t, live(t, test.live), declare(t, test.declared)).Findings {
			if f.Code == rancherapi.CodeEndangersEtcd && f.Risk {
				got = f.Message
			}
		}
		if !strings.Contains(got, test.want) || (got == "") != (test.want == "") {
			t.Errorf("%s to %s: got %q, want %q", test.live, test.declared, got, test.want)
		}
	}
}

func machine(name, pool, phase string, roles ...string) (m rancherapi.Machine) {
	m.Namespace, m.Name, m.Status.Phase = "fleet-default", name, phase
	m.Labels = map[string]string{"cluster.x-k8s.io/cluster-name": "shop", "rke.cattle.io/rke-machine-pool-name": pool}
	for _, role := range roles {
		m.Labels["rke.cattle.io/"+role+"-role"] = "true"
	}
	return m
}

func TestCustomNodesCountTowardsRolesAndQuorum(t *testing.T) {
	s := live(t, `servers: {quantity: 1}`)
	for _, name := range []string{"a", "b", "c"} {
		s.Machines = append(s.Machines, machine(name, "", "Running", "etcd", "control-plane"))
	}
	d := declare(t, `servers: null`)
	testkit.Equal(t, codes(plan(t, s, d).Plan), "DeletesMachines? RestartsOthers")
}

func TestReplacingEtcdMachinesLooksAtTheirHealth(t *testing.T) {
	s, d := live(t, ready), declare(t, `serversConfig: {zone: b}`)
	s.Machines = nil
	testkit.Equal(t, codes(plan(t, s, d).Plan), "ReplacesMachines? InputUnknown RestartsOthers")
	s.Machines = []rancherapi.Machine{machine("a", "servers", "Running", "etcd"), machine("b", "servers", "Failed", "etcd")}
	testkit.Equal(t, codes(plan(t, s, d).Plan), "EndangersEtcd? ReplacesMachines? RestartsOthers")

	// A Machine whose node has died stays in the phase Running.
	s.Machines[1].Status.Phase = "Running"
	for status, want := range map[metav1.ConditionStatus]string{"True": "", "False": "EndangersEtcd? ", "Unknown": "EndangersEtcd? "} {
		s.Machines[1].Status.Conditions = rancherapi.Conditions{{Type: "NodeHealthy", Status: status}}
		testkit.Equal(t, codes(plan(t, s, d).Plan), want+"ReplacesMachines? RestartsOthers")
	}
}

func TestAConfigThatIsAboutToBeCollectedIsNotReused(t *testing.T) {
	s, d := live(t, ""), declare(t, "")
	s.Clusters[0].UID = "now"
	for uid, want := range map[types.UID]string{"now": "", "earlier": "Deleting!"} {
		s.MachineConfigs[0].OwnerReferences = []metav1.OwnerReference{{Kind: "Cluster", Name: "shop", UID: uid}}
		testkit.Equal(t, codes(plan(t, s, d).Plan), want)
	}
	s.Clusters = []rancherapi.Cluster{}
	testkit.Equal(t, codes(plan(t, s, d).Plan), "Deleting!")
}

func TestAnAnnotationThatRancherConsumesIsNotSentAgainAndAgain(t *testing.T) {
	d := declare(t, `cluster: {metadata: {annotations: {provisioning.cattle.io/enable-scheduling-customization: "true"}}}`)
	p := plan(t, live(t, ""), d)
	testkit.Equal(t, []any{p.Empty(), codes(p.Plan), p.Clusters}, []any{true, "FieldIgnored", []string{"fleet-default/shop"}})
}

func TestCredentialsAreMatchedByNameWithCare(t *testing.T) {
	const other = "cattle-global-data:cc-9"
	for name, test := range map[string]struct {
		more         []rancherapi.CloudCredential
		name, env    string
		steps, codes string
	}{
		"new":                      {name: "new", env: "ID KEY", steps: "create update"},
		"new, without its secrets": {name: "new", steps: "create update", codes: "SecretMissing!"},
		"in use":                   {name: "aws", env: "ID KEY", steps: "update"},
		"in use, secrets unset":    {name: "aws", codes: "SecretMissing"},
		"in use, half a key pair":  {name: "aws", env: "ID", steps: "update", codes: "SecretMissing!"},
		"in use, with a namesake": {name: "aws", env: "ID KEY", steps: "update",
			more: []rancherapi.CloudCredential{{ID: other, Name: "aws", Driver: "amazonec2"}}},
		"somebody else's": {name: "b", env: "ID KEY", steps: "update update", codes: "ForeignCredential?",
			more: []rancherapi.CloudCredential{{ID: other, Name: "b", Driver: "amazonec2"}}},
		"by a newer daytwo": {name: "b", env: "ID KEY", steps: "update", codes: "UnreadableRecord!",
			more: []rancherapi.CloudCredential{{ID: other, Name: "b", Driver: "amazonec2", Digest: "v3:a"}}},
		"two namesakes": {name: "b", env: "ID KEY", steps: "update", codes: "AmbiguousCredential!",
			more: []rancherapi.CloudCredential{{ID: other, Name: "b", Driver: "amazonec2"}, {ID: other + "9", Name: "b", Driver: "amazonec2"}}},
	} {
		t.Run(name, func(t *testing.T) {
			s, d := live(t, ""), declare(t, `spec: {cloudCredentialSecretName: `+test.name+`}`)
			s.Credentials = append(s.Credentials, test.more...)
			d.Credentials = []rancherapi.CloudCredential{{Name: test.name, Driver: "amazonec2",
				Env: map[string]string{"accessKey": "ID", "secretKey": "KEY"}}}
			p := plan(t, s, d.WithEnv(func(name string) string { return strings.Repeat("v", strings.Count(test.env, name)) }))
			var steps []string
			for _, step := range p.Steps {
				steps = append(steps, string(step.Action))
			}
			testkit.Equal(t, [2]string{strings.Join(steps, " "), codes(p.Plan)}, [2]string{test.steps, test.codes})
		})
	}
}

func TestADumpWithoutTheConfigsDoesNotClaimThatTheyAreNew(t *testing.T) {
	cluster, _, _ := strings.Cut(base, "---")
	s, err := rancherapi.DecodeSnapshot(text(cluster))
	testkit.NoError(t, err)
	p := plan(t, testkit.ViaJSON(t, s), declare(t, ""))
	testkit.Equal(t, []any{p.Empty(), codes(p.Plan), len(p.Findings)}, []any{true, "InputUnknown", 3})
}
