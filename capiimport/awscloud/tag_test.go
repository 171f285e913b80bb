package awscloud_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp/cmpopts"
	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

var overwrites = daytwo.Allowance{Code: capa.CodeTagOverwrite}

// named is a cluster with a Name to overwrite, and with a tag that its node
// group has and the group's Auto Scaling group lacks.
func named() capa.Snapshot {
	s := sample.Cluster("prod")
	s.Cluster.Tags["Name"] = "eksctl-prod-cluster/ControlPlane"
	s.NodeGroups[0].Tags = map[string]string{"team": "web"}
	return s
}

func TestApplySetsTheTagsOnceAndKeepsWhatItOverwrote(t *testing.T) {
	server := awstest.Fake(t, named())
	cloud := cloudAt(server.Endpoint, nil)
	before := observe(t, cloud)
	plan := planImport(t, before, overwrites)
	testkit.NoError(t, cloud.Apply(t.Context(), testkit.ViaJSON(t, plan)))
	testkit.Equal(t, len(awstest.Writes(server.Calls())), len(plan.Steps))

	after := observe(t, cloud)
	testkit.Equal(t, after, before.WithTags(plan.Tags))
	testkit.Equal(t, after.Cluster.Tags["Name"], "prod")
	testkit.Equal(t, after.Cluster.Tags["daytwo.io/v1/previous/Name"], "eksctl-prod-cluster/ControlPlane")

	testkit.NoError(t, cloud.Apply(t.Context(), plan))
	testkit.Equal(t, len(awstest.Writes(server.Calls())), 0)
}

func TestABlockedPlanMakesNoCall(t *testing.T) {
	server := awstest.Fake(t, named())
	if err := cloudAt(server.Endpoint, nil).Apply(t.Context(), planImport(t, named())); !errors.Is(err, daytwo.ErrBlocked) {
		t.Fatalf("got %v", err)
	}
	testkit.Equal(t, server.Calls(), nil)
}

// meanwhile holds what can happen between a plan and its apply, and whether that stops it.
var meanwhile = map[string]struct {
	stops  bool
	change func(*capa.Snapshot)
}{
	"another value would be overwritten":  {true, func(s *capa.Snapshot) { s.Cluster.Tags["Name"] = "billing relies on this" }},
	"an empty value would be overwritten": {true, func(s *capa.Snapshot) { s.Addons[0].Tags = map[string]string{"kubernetes.io/cluster/prod": ""} }},
	"an addon was installed":              {true, func(s *capa.Snapshot) { s.Addons = append(s.Addons, sample.Addon("prod", "ebs", "v1")) }},
	"the gateway is gone":                 {true, func(s *capa.Snapshot) { s.Network.NATGateways = nil }},
	"it was created again":                {true, func(s *capa.Snapshot) { s.Cluster.OIDCIssuer += "2" }},
	"it is in another account": {true, func(s *capa.Snapshot) {
		s.Cluster.ARN = strings.Replace(s.Cluster.ARN, "123456789012", "210987654321", 1)
	}},
	"another tag was set":     {false, func(s *capa.Snapshot) { s.Cluster.Tags["owner"] = "them" }},
	"the node group grew":     {false, func(s *capa.Snapshot) { s.NodeGroups[0].Size.Desired++ }},
	"one of our tags was set": {false, func(s *capa.Snapshot) { s.Cluster.Tags["kubernetes.io/cluster/prod"] = "owned" }},
}

func applyAfter(t testkit.T, plan capa.ImportPlan, changes ...string) {
	s, stops := named(), false
	for _, name := range changes {
		meanwhile[name].change(&s)
		stops = stops || meanwhile[name].stops
	}
	server, stop := awstest.Serve(testkit.ViaJSON(t, s))
	defer stop()
	err := cloudAt(server.Endpoint, nil).Apply(context.Background(), plan)
	if stops {
		_ = testkit.ErrorAs[*daytwo.PlanChangedError](t, err)
		testkit.Equal(t, len(awstest.Writes(server.Calls())), 0)
		return
	}
	testkit.NoError(t, err)
	server.Edit(func(after *capa.Snapshot) { testkit.Equal(t, *after, s.WithTags(plan.Tags), cmpopts.EquateEmpty()) })
}

func TestAPlanBinds(t *testing.T) {
	t.Parallel()
	plan, names := testkit.ViaJSON(t, planImport(t, named(), overwrites)), slices.Sorted(maps.Keys(meanwhile))
	for _, name := range names {
		t.Run(name, func(t *testing.T) { applyAfter(t, plan, name) })
	}
	rapid.Check(t, func(t *rapid.T) {
		applyAfter(t, plan, rapid.SliceOfNDistinct(rapid.SampledFrom(names), 0, 3, rapid.ID).Draw(t, "changes")...)
	})
}

func TestAPlanOfTheFirstReleaseBinds(t *testing.T) {
	var plan capa.ImportPlan
	decoder := json.NewDecoder(bytes.NewReader(testkit.File(t, "testdata/v1/import-plan.json").Data))
	decoder.DisallowUnknownFields()
	testkit.NoError(t, decoder.Decode(&plan))
	applyAfter(t, plan, "another tag was set")
	applyAfter(t, plan, "another value would be overwritten")
	applyAfter(t, plan, "the gateway is gone")
}

func TestTagsThatDoNotLastEndTheRun(t *testing.T) {
	server := awstest.Fake(t, sample.Cluster("prod"))
	cloud := cloudAt(server.Endpoint, nil)
	plan := planImport(t, observe(t, cloud))
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cloud.Progress = func(e daytwo.Event) {
		server.Edit(func(s *capa.Snapshot) { s.Network.NATGateways[0].Tags = nil })
		if e.Phase == daytwo.Waiting {
			cancel()
		}
	}
	testkit.Equal(t, testkit.ErrorAs[*daytwo.WaitError](t, cloud.Apply(ctx, plan)).Pending, []string{"the tags of NATGateway/nat-a"})

	run := testkit.ErrorAs[*daytwo.ApplyError](t, cloud.Apply(t.Context(), plan))
	testkit.Contains(t, run.Error(), "tag NATGateway/nat-a was done 3 times, but does not last", "to undo: remove")
	testkit.Equal(t, len(run.Left), 1)
}

func TestTheWaitForTagsEndsOnADenialAndRidesOutThrottling(t *testing.T) {
	for _, c := range []struct{ action, code, says string }{
		{"eks:DescribeCluster", "AccessDeniedException", "eks:DescribeCluster"},
		{"ec2:DescribeSubnets", "UnauthorizedOperation", "ec2:DescribeSubnets"},
		{"eks:ListAddons", "ExpiredTokenException", "renew"},
		{"ec2:DescribeSubnets", "RequestLimitExceeded", ""},
		{"eks:ListFargateProfiles", "AccessDeniedException", ""},
	} {
		t.Run(c.action+"/"+c.code, func(t *testing.T) {
			server := awstest.Fake(t, sample.Cluster("prod"))
			var tagged atomic.Bool
			var refusals atomic.Int32
			server.Refuse = func(call awstest.Call) string {
				if call.Action == c.action && tagged.Load() && refusals.Add(1) < 10 {
					return c.code
				}
				return ""
			}
			cloud := cloudAt(server.Endpoint, nil)
			cloud.Progress = func(daytwo.Event) { tagged.Store(true) }
			err := cloud.Apply(t.Context(), planImport(t, sample.Cluster("prod")))
			if c.says == "" {
				testkit.NoError(t, err)
				return
			}
			testkit.Contains(t, testkit.ErrorAs[*daytwo.ApplyError](t, err).Error(), c.code, c.says)
		})
	}
}

func TestFaultsWhileTagging(t *testing.T) {
	t.Parallel()
	faults.Sweep(t, func(t *testing.T) faults.World[capa.Snapshot] {
		small := named()
		small.Addons, small.AccessEntries, small.Cluster.SubnetIDs = small.Addons[:1], nil, small.Cluster.SubnetIDs[:2]
		small.Instances, small.OIDCProvider = nil, nil
		server := awstest.Fake(t, small)
		return faults.World[capa.Snapshot]{
			IsWrite: awstest.IsWrite, Slow: true,
			State: func() (state capa.Snapshot) {
				server.Edit(func(s *capa.Snapshot) { state = testkit.ViaJSON(t, *s) })
				delete(state.Cluster.Tags, "theirs")
				return state
			},
			Meddle: func(faults.Request) func() error {
				server.Edit(func(s *capa.Snapshot) { s.Cluster.Tags["theirs"] = "yes" })
				return func() (err error) {
					server.Edit(func(s *capa.Snapshot) {
						if s.Cluster.Tags["theirs"] == "" {
							err = errors.New("their tag is gone")
						}
					})
					return err
				}
			},
			Run: func(ctx context.Context, wrap faults.Wrap) error {
				cloud := cloudAt(server.Endpoint, wrap)
				cloud.Config.RetryMaxAttempts = 1 // so that the fault reaches our code
				snapshot, err := cloud.Observe(ctx, "prod")
				if err != nil {
					return err
				}
				return cloud.Apply(ctx, planImport(t, snapshot, overwrites))
			},
		}
	})
}
