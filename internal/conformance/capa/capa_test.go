package capa_test

import (
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/faults"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
)

type (
	snapshot = capa.Snapshot
	tags     = map[string]string
)

func TestCAPA(t *testing.T) {
	r := newRig(t)
	for name, shape := range shapes() {
		t.Run("changes nothing/"+name, func(t *testing.T) { r.changesNothing(t, shape) })
	}
	for _, mistake := range sample.Mistakes() {
		t.Run("does as predicted/"+mistake.Name, func(t *testing.T) { r.doesAsPredicted(t, mistake) })
	}
	t.Run("deletes the cluster of a failed import", r.deletesAFailedImport)
	t.Run("accepts replacement pools", r.acceptsReplacements)
	t.Run("makes a replacement's launch template", r.makesALaunchTemplate)
}

type shape struct {
	edit       func(*snapshot)
	controller capa.Controller
	pools      int
}

func shapes() map[string]shape {
	return map[string]shape{
		"the sample": {edit: func(*snapshot) {}, pools: 1},
		"eksctl names, a KMS key and a restricted endpoint": {pools: 1, edit: func(s *snapshot) {
			s.Cluster.Tags["Name"], s.Cluster.PublicCIDRs = "eksctl-prod-cluster/ControlPlane", []string{"198.51.100.0/24", "203.0.113.2/32"}
			s.Cluster.EncryptionKey, s.Cluster.EncryptedResources = "arn:aws:kms:us-east-2:123456789012:key/1", []string{"secrets"}
			s.Network.NATGateways[0].Tags, s.Addons[0].ServiceAccountRoleARN = tags{"Name": "egress"}, sample.IAM+"role/dns"
			s.IdentityProviders = []capa.IdentityProvider{{Name: "sso", IssuerURL: "https://sso.example.com", ClientID: "k8s"}}
		}},
		"Cilium, private, in API mode, with an odd name": {edit: func(s *snapshot) {
			*s = sample.Cluster("Prod_EU")
			s.Addons, s.Workload = s.Addons[:1], &capa.Workload{Auth: &capa.Auth{}}
			s.NodeGroups = nil // for one CAPA would write a mapping, which this mode ignores
			s.Cluster.PublicAccess, s.Cluster.PublicCIDRs, s.Cluster.Logs = false, nil, nil
			s.Cluster.AuthenticationMode, s.Cluster.SupportType, s.Cluster.SecurityGroupIDs = "API", "STANDARD", nil
		}},
		"owned subnets on a public main route table": {pools: 1, edit: func(s *snapshot) {
			s.Network.RouteTables, s.Cluster.AuthenticationMode = []capa.RouteTable{{ID: "rtb-main", Main: true, Public: true}}, "CONFIG_MAP"
			s.Network.VPC.Tags = tags{"kubernetes.io/cluster/prod": "owned"}
			for i := range s.Network.Subnets {
				s.Network.Subnets[i].Tags = s.Network.VPC.Tags
			}
		}},
		"IPv6, with node groups of all sorts": {pools: 3, edit: func(s *snapshot) {
			s.Cluster.IPFamily, s.Cluster.ServiceCIDR = "ipv6", "fd00:1::/108"
			for _, name := range []string{"GPU_spot", "fixed", "unrepaired"} {
				sample.AddNodeGroup(s, name)
			}
			spot, fixed := &s.NodeGroups[1], &s.NodeGroups[2]
			spot.CapacityType, spot.LaunchTemplate, spot.DiskSize, spot.Repair = "SPOT", "gpu", 0, new(true)
			spot.Tags, s.AutoScalingGroups[2].Tags["k8s.io/cluster-autoscaler/node-template/taint/gpu"] = tags{"team": "ml"}, "true:NoSchedule"
			fixed.Size, fixed.MaxUnavailable, fixed.MaxUnavailablePercentage = capa.Size{Min: 2, Max: 2, Desired: 2}, 0, 50
			fixed.Labels, fixed.Taints[0].Value, s.NodeGroups[3].Repair = nil, new(""), nil
		}},
		"other feature gates": {edit: func(*snapshot) {}, pools: 1, controller: capa.Controller{EnableIAM: true, NoNetworkTags: true}},
	}
}

func planImport(t *testing.T, s snapshot, controller capa.Controller, namespace string) capa.ImportPlan {
	t.Helper()
	plan, err := capa.PlanImport(s, capa.ImportOptions{
		Controller: controller, Namespace: namespace, Allow: []daytwo.Allowance{{Code: capa.CodeTagOverwrite}},
	})
	testkit.NoError(t, err)
	testkit.NoError(t, plan.Err())
	return plan
}

func (r *rig) changesNothing(t *testing.T, shape shape) {
	state := sample.Cluster("prod")
	shape.edit(&state)
	w := r.world(t, state)
	plan := planImport(t, w.observe(t, state.Cluster.Name), shape.controller, r.namespace(t))
	testkit.NoError(t, w.cloud.Apply(t.Context(), plan))
	predict, manifests := w.cloud.Predictor(plan), daytwo.File{Name: "manifests", Data: []byte(plan.Manifests())}
	before, err := predict(t.Context(), manifests)
	testkit.NoError(t, err)

	did := w.reconcile(t, plan.Manifests(), shape.controller)
	testkit.Equal(t, did.Errors, nil, cmpopts.EquateEmpty())
	testkit.Equal(t, awstest.Writes(did.calls), nil, cmpopts.EquateEmpty())
	testkit.Equal(t, w.inCluster.Writes(), nil)
	testkit.Equal(t, len(plan.Stages[0].Await), 2+shape.pools)
	testkit.Equal(t, unmet(plan, did), nil)
	t.Logf("%d reads and no write", len(did.calls))

	// The objects as CAPA has filled them in must still predict nothing.
	var stored []*unstructured.Unstructured
	for _, object := range kubetest.Objects(t, manifests) {
		testkit.NoError(t, r.kube.Client.Get(t.Context(), client.ObjectKeyFromObject(object), object))
		stored = append(stored, object)
	}
	data, err := json.Marshal(stored)
	testkit.NoError(t, err)
	after, err := predict(t.Context(), daytwo.File{Name: "stored", Data: data})
	testkit.NoError(t, err)
	testkit.Equal(t, slices.Concat(before.Changes, after.Changes), nil)
	testkit.Equal(t, after.Settings, before.Settings)
}

// unmet returns what an adoption would still be waiting for.
func unmet(plan capa.ImportPlan, did outcome) (pending []string) {
	for _, want := range plan.Stages[0].Await {
		if condition := want.Kind + "/" + want.Name + " " + want.Condition; !slices.Contains(did.True, condition) {
			pending = append(pending, condition)
		}
	}
	return pending
}

func (r *rig) doesAsPredicted(t *testing.T, m sample.Mistake) {
	state := sample.Cluster("prod")
	if m.Before != nil {
		m.Before(&state)
	}
	plan := planImport(t, state, m.Controller, r.namespace(t))
	if state = state.WithTags(plan.Tags); m.After != nil {
		m.After(&state)
	}
	w := r.world(t, state)
	manifests := w.ids.Replace(m.Spoil(t, plan.Manifests()))
	files := []daytwo.File{{Name: "manifests", Data: []byte(manifests)}}
	prediction, err := capa.Predict(w.observe(t, "prod"), files, capa.PredictOptions{Controller: m.Controller})
	testkit.NoError(t, err)
	testkit.Equal(t, len(prediction.Changes), len(m.Want))

	did := w.reconcile(t, manifests, m.Controller)
	t.Logf("CAPA's errors: %v", did.Errors)
	writes, inCluster := awstest.Writes(did.calls), w.inCluster.Requests()
	var fails, creates bool
	for _, change := range prediction.Changes {
		kind, name, _ := strings.Cut(change.Object, "/")
		switch {
		case change.Effect == capiimport.EffectError || change.Effect == capiimport.EffectRejected:
			fails = true
			if kind == "AccessEntry" { // the error is EKS refusing this call
				writes = take(t, writes, "CreateAccessEntry", name)
			}
		case change.Call == "":
			_, name, _ = strings.Cut(name, "/")
			i := slices.IndexFunc(inCluster, func(r faults.Request) bool { return r.Write && strings.Contains(r.URI, "/"+name) })
			if i < 0 || (inCluster[i].Method == "DELETE") != (change.Effect == capiimport.EffectDelete) {
				t.Fatalf("CAPA did not %s %s: %v", change.Effect, change.Object, w.inCluster.Writes())
			}
			inCluster = slices.Delete(inCluster, i, i+1)
		default:
			writes = take(t, writes, change.Call, name)
			creates = creates || change.Call == "CreateCluster" || change.Call == "CreateNodegroup"
		}
	}
	testkit.Equal(t, writes, nil, cmpopts.EquateEmpty())
	testkit.Equal(t, slices.ContainsFunc(inCluster, func(r faults.Request) bool { return r.Write }), false)

	// A pass that deletes an addon trips over its absence, and the next one goes on.
	maps.DeleteFunc(did.Errors, func(_, text string) bool {
		return !fails && strings.Contains(text, "getting installed state of eks addons")
	})
	if !creates { // the front server refuses those
		testkit.Equal(t, len(did.Errors) > 0, fails)
	}
	if fails && len(unmet(plan, did)) == 0 {
		t.Fatal("an adoption would take this failure for success")
	}
}

// take requires that the next write is the call, on the resource of that name.
func take(t *testing.T, writes []awstest.Call, call, name string) []awstest.Call {
	t.Helper()
	if len(writes) == 0 {
		t.Fatalf("CAPA did not call %s on %s", call, name)
	}
	text, _ := url.QueryUnescape(writes[0].URI + " " + writes[0].Body)
	if !strings.HasSuffix(writes[0].Action, ":"+call) || !strings.Contains(text, name) {
		t.Fatalf("predicted %s on %s, but CAPA called %s: %s", call, name, writes[0].Action, text)
	}
	return writes[1:]
}

func (r *rig) deletesAFailedImport(t *testing.T) {
	state := sample.Cluster("prod")
	state.NodeGroups = nil
	w := r.world(t, state)
	manifests := planImport(t, w.observe(t, "prod"), capa.Controller{}, r.namespace(t)).Manifests()
	did := w.reconcile(t, sample.Mistake{ControlPlane: "network: {subnets: null}"}.Spoil(t, manifests), capa.Controller{}, "-delete")
	take(t, awstest.Writes(did.calls), "DeleteCluster", "prod")
}

func (r *rig) acceptsReplacements(t *testing.T) {
	w := r.world(t, sample.Cluster("prod"))
	plan := planImport(t, w.observe(t, "prod"), capa.Controller{}, r.namespace(t))
	testkit.NoError(t, w.cloud.Apply(t.Context(), plan))
	manifests := []string{plan.Manifests()}
	for i, o := range []capa.PoolsOptions{
		{Replace: []capiimport.Replacement{{Old: "batch"}}},
		{Replace: []capiimport.Replacement{{Old: "web"}}, MachineDeployments: true},
	} {
		o.Import = plan.Options
		s := w.observe(t, "prod")
		if i == 0 { // it has nothing that needs a launch template
			for j, template := range s.LaunchTemplates {
				s.LaunchTemplates[j] = capa.LaunchTemplate{Name: template.Name, Version: template.Version, InstanceType: template.InstanceType}
			}
			for j := range s.Instances {
				s.Instances[j].SecurityGroupIDs, s.Instances[j].Metadata = nil, capa.Metadata{}
			}
		}
		pools, err := capa.PlanPools(s, o)
		testkit.NoError(t, err)
		testkit.NoError(t, pools.Err())
		testkit.Lacks(t, pools.Manifests, "awsLaunchTemplate:")
		manifests = append(manifests, pools.Manifests)
	}
	did := w.reconcile(t, strings.Join(manifests, "---\n"), capa.Controller{})
	t.Logf("CAPA's errors: %v", did.Errors)
	writes := awstest.Writes(did.calls)
	testkit.Equal(t, len(take(t, writes, "CreateNodegroup", "batch-capi")), 0)
	for _, want := range []string{`"instanceTypes":["m5.large"]`, `"desiredSize":2`, `"maxSize":4`, "AL2023_x86_64_STANDARD", "role/nodes"} {
		if !strings.Contains(writes[0].Body, want) {
			t.Errorf("no %s in %s", want, writes[0].Body)
		}
	}
	testkit.Equal(t, slices.Sorted(maps.Keys(did.Errors)), []string{"AWSManagedMachinePool/prod-batch-capi"})
}
