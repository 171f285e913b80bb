package acceptance

import (
	"context"
	"errors"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/adopter"
	"github.com/daytwo/daytwo/capiimport/awscloud"
	"github.com/daytwo/daytwo/capiimport/capa"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/cloudprovider/inspector"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/initnode/guard"
	"github.com/daytwo/daytwo/initnode/mover"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/awstest"
	"github.com/daytwo/daytwo/internal/testkit/awstest/sample"
	"github.com/daytwo/daytwo/internal/testkit/initnodetest"
	"github.com/daytwo/daytwo/internal/testkit/kubetest"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/patcher"
	"github.com/daytwo/daytwo/rancherapi"
)

var prod = client.ObjectKey{Namespace: "ns", Name: "prod"}

// observers holds each adapter's way to read through a controller-runtime client.
func observers(ctx context.Context) map[string]func(client.Client) (any, error) {
	timeless := func(all ...initnode.Snapshot) []initnode.Snapshot {
		for i := range all {
			all[i].ReadAt = time.Time{}
		}
		return all
	}
	return map[string]func(client.Client) (any, error){
		"Mover.Observe": func(c client.Client) (any, error) {
			s, err := mover.Mover{Client: c}.Observe(ctx, prod)
			return timeless(s), err
		},
		"Mover.ObserveAll": func(c client.Client) (any, error) {
			all, err := mover.Mover{Client: c}.ObserveAll(ctx, "", nil)
			return timeless(all...), err
		},
		"guard": func(c client.Client) (any, error) {
			return (&guard.Reconciler{Client: c, Metrics: prometheus.NewRegistry()}).Reconcile(ctx, reconcile.Request{NamespacedName: prod})
		},
		"Patcher": func(c client.Client) (any, error) {
			s, err := patcher.Patcher{Client: c}.Observe(ctx, nodeprops.SyncOptions{})
			return []any{s.Nodes, s.Unread}, err
		},
		"Inspector": func(c client.Client) (any, error) { return inspector.Inspector{Client: c}.Observe(ctx) },
		"Adopter":   func(c client.Client) (any, error) { return adopter.Adopter{Client: c}.Observe(ctx, "ns") },
	}
}

// applies holds each apply, with a plan that has a step.
func applies(t *testing.T) map[string]func(client.Client) error {
	ctx, some := t.Context(), daytwo.Plan{Steps: []daytwo.Step{{Action: "any"}}}
	move := initnode.MovePlan{Plan: some, Namespace: prod.Namespace, Name: prod.Name}
	repair := initnode.RepairPlan{Plan: some, Namespace: prod.Namespace, Name: prod.Name}
	second := func(_ any, err error) error { return err }
	return map[string]func(client.Client) error{
		"Mover.Apply":         func(c client.Client) error { return mover.Mover{Client: c}.Apply(ctx, move) },
		"Mover.Advance":       func(c client.Client) error { return second(mover.Mover{Client: c}.Advance(ctx, move)) },
		"Mover.ApplyRepair":   func(c client.Client) error { return mover.Mover{Client: c}.ApplyRepair(ctx, repair) },
		"Mover.AdvanceRepair": func(c client.Client) error { return second(mover.Mover{Client: c}.AdvanceRepair(ctx, repair)) },
		"Mover.ApplyRetire": func(c client.Client) error {
			return mover.Mover{Client: c}.ApplyRetire(ctx, initnode.RetirePlan{Plan: some, Namespace: prod.Namespace, Name: prod.Name})
		},
		"Mover.ApplyFleet": func(c client.Client) error {
			return second(mover.Mover{Client: c}.ApplyFleet(ctx, initnode.FleetPlan{Plan: some, Moves: []initnode.MovePlan{move}}))
		},
		"Patcher.Apply": func(c client.Client) error {
			return patcher.Patcher{Client: c}.Apply(ctx, nodeprops.SyncPlan{Plan: some})
		},
		"Adopter.Apply": func(c client.Client) error {
			predict := func(context.Context, daytwo.File) (capiimport.Prediction, error) { return capiimport.Prediction{}, nil }
			return adopter.Adopter{Client: c, Predict: predict}.Apply(ctx, capiimport.AdoptionPlan{Plan: some})
		},
		"Adopter.ApplyRelease": func(c client.Client) error {
			return adopter.Adopter{Client: c}.ApplyRelease(ctx, capiimport.ReleasePlan{Plan: some})
		},
	}
}

// failures returns the error of every call.
func failures(t *testing.T, c client.Client) map[string]error {
	all := map[string]error{}
	for name, read := range observers(t.Context()) {
		_, all[name] = read(c)
	}
	for name, apply := range applies(t) {
		all[name] = apply(c)
	}
	return all
}

// noPools stands for a cloud that is asked only to describe pools.
type noPools struct{ migrator.Pools }

func (noPools) Observe(context.Context, ...string) ([]capiimport.Pool, error) { return nil, nil }

func TestAnAdapterWithoutItsClientIsAnError(t *testing.T) {
	all := failures(t, nil)
	_, all["Migrator.Observe"] = migrator.Migrator{Pools: noPools{}}.Observe(t.Context(), "a")
	all["Migrator.Apply"] = migrator.Migrator{}.Apply(t.Context(), capiimport.MigrationPlan{Plan: daytwo.Plan{Steps: []daytwo.Step{{}}}})
	all["guard.SetupWithManager"] = guard.Reconciler{}.SetupWithManager(nil)
	for name, err := range all {
		if !errors.Is(err, daytwo.ErrInvalidInput) || !regexp.MustCompile("Client|manager").MatchString(err.Error()) {
			t.Errorf("%s gave %v", name, err)
		}
	}
}

func TestTheMoverReadsTheClock(t *testing.T) {
	c := initnodetest.Fake()
	initnodetest.Create(t, c, initnodetest.Small(prod.Namespace, prod.Name))
	s, err := mover.Mover{Client: c}.Observe(t.Context(), prod)
	testkit.NoError(t, err)
	s.Machines[1].Deleting, s.Machines[1].Deletion.Since = true, time.Now().Add(-48*time.Hour)
	diagnose := func(now time.Time) []daytwo.Finding {
		diagnosis, err := initnode.Diagnose(s, initnode.DiagnoseOptions{Now: now})
		testkit.NoError(t, err)
		return diagnosis.Findings
	}
	withClock, told := diagnose(time.Time{}), diagnose(s.ReadAt)
	testkit.Equal(t, withClock, told)
	if s.ReadAt = (time.Time{}); fmt.Sprint(diagnose(time.Time{})) == fmt.Sprint(told) {
		t.Errorf("the time makes no difference to: %v", told)
	}

	_, err = mover.Mover{Client: c}.Advance(t.Context(), initnode.MovePlan{Namespace: "ns", Name: "gone"})
	if testkit.ErrorIs(t, err, daytwo.ErrPlanChanged); !apierrors.IsNotFound(err) {
		t.Errorf("apierrors does not see that the cluster is gone: %v", err)
	}
}

func TestAdaptersOnARealServer(t *testing.T) {
	api := kubetest.Start(t, kubetest.Options{CRDs: initnodetest.CRDs()})
	cluster := initnodetest.Small(prod.Namespace, prod.Name)
	cluster.Labels = map[string]string{guard.OptInLabel: "true"}
	initnodetest.Create(t, api.Client, cluster)
	kubetest.Create(t, api.Client, kubetest.Objects(t, sampleDump(t, "cloudprovider"))...)
	// It is never started, so a read through it fails where a manager's would start an informer.
	informers, err := cache.New(api.Config, cache.Options{})
	testkit.NoError(t, err)
	caching := func(unstructured bool) client.Client {
		c, err := client.New(api.Config, client.Options{Cache: &client.CacheOptions{Reader: informers, Unstructured: unstructured}, FieldOwner: "wrapped"})
		testkit.NoError(t, err)
		return c
	}

	t.Run("a manager's client reads what a plain one does", func(t *testing.T) {
		all := observers(t.Context())
		aws := awstest.Fake(t, sample.Cluster("prod")).Config(nil)
		all["Cloud"] = func(c client.Client) (any, error) {
			s, err := awscloud.Cloud{Config: aws, Client: c}.Observe(t.Context(), "prod")
			return []any{s.Workload, s.Errors[capa.PartWorkload]}, err
		}
		for name, read := range all {
			t.Run(name, func(t *testing.T) {
				want, err := read(api.Client)
				testkit.NoError(t, err)
				got, err := read(caching(false))
				testkit.NoError(t, err)
				testkit.Equal(t, testkit.JSON(t, got), testkit.JSON(t, want))
			})
		}
	})
	t.Run("a client that caches everything is refused", func(t *testing.T) {
		for _, err := range failures(t, caching(true)) {
			testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "client.New(mgr.GetConfig()")
		}
	})
	t.Run("apierrors sees a refusal", func(t *testing.T) {
		nobody := api.AddUser(t, "nobody")
		all := failures(t, nobody.Client)
		_, all["Migrator.Observe"] = migrator.Migrator{Client: kubernetes.NewForConfigOrDie(nobody.Config), Pools: noPools{}}.Observe(t.Context(), "a")
		for name, err := range all {
			if !apierrors.IsForbidden(err) {
				t.Errorf("%s gave %v", name, err)
			}
		}
	})
}

// The DeepCopy of an embedded ObjectMeta compiles, and copies nothing else.
func TestNoTypeInheritsAPartialDeepCopy(t *testing.T) {
	declared, embedding := map[string]bool{}, []string{}
	for name, text := range tree(t) {
		if path.Ext(name) != ".go" || strings.HasSuffix(name, "_test.go") || strings.Contains(name, "internal/") {
			continue
		}
		for _, match := range regexp.MustCompile(`\nfunc \(\w* ?\*?(\w+)\) (DeepCopy\w*)\(`).FindAllStringSubmatch(text, -1) {
			declared[path.Dir(name)+"."+match[1]+"."+match[2]] = true
		}
		file, err := parser.ParseFile(token.NewFileSet(), name, text, parser.SkipObjectResolution)
		testkit.NoError(t, err)
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.IsExported() && embedsAPIType(spec) {
				embedding = append(embedding, path.Dir(name)+"."+spec.Name.Name)
			}
		}
	}
	testkit.Contains(t, fmt.Sprint(embedding), "rancherapi.Cluster")
	for _, name := range embedding {
		if !declared[name+".DeepCopy"] || !declared[name+".DeepCopyInto"] {
			t.Errorf("%s needs a DeepCopy and a DeepCopyInto of its own", name)
		}
	}
}

func embedsAPIType(spec *ast.TypeSpec) bool {
	structure, ok := spec.Type.(*ast.StructType)
	for i := 0; ok && i < len(structure.Fields.List); i++ {
		field := structure.Fields.List[i]
		if from, ok := field.Type.(*ast.SelectorExpr); ok && field.Names == nil && from.Sel.Name != "TypeMeta" && strings.Contains(fmt.Sprint(from.X), "v1") {
			return true
		}
	}
	return false
}

// The String of an embedded Plan would say only that there is nothing to do.
func TestAResultWithoutStepsPrintsItsAnswer(t *testing.T) {
	printed := func(result any, err error) string {
		testkit.NoError(t, err)
		return fmt.Sprint(result)
	}
	fleet, err := initnode.DecodeSnapshots(sampleDump(t, "initnode"))
	testkit.NoError(t, err)
	testkit.Contains(t, printed(cloudprovider.Gates("1.24", cloudprovider.AWS)), "CSIMigrationAWS", "cloud-provider")
	testkit.Contains(t, printed(initnode.Diagnose(fleet[0], initnode.DiagnoseOptions{})), "The init node of fleet-default/prod is custom-1.")
	testkit.Contains(t, printed(initnode.DiagnoseFleet(fleet, initnode.DiagnoseOptions{})), "The init node of fleet-default/prod is custom-1.")
	testkit.Contains(t, printed(initnode.Predict(fleet[0], initnode.PredictOptions{})), "Rancher will choose custom-1 as the init node.")
	testkit.Contains(t, printed(nodeprops.PlanPolicy(nodeprops.PolicyOptions{Version: "1.36", NodeNames: []string{"a"}})), "kind: MutatingAdmissionPolicyBinding")
	live, err := rancherapi.DecodeSnapshot(sampleDump(t, "rancherapi-live"))
	testkit.NoError(t, err)
	testkit.Contains(t, printed(rancherapi.Export(live, live.Clusters[0].Key(), rancherapi.ExportOptions{})), `Exported "fleet-default/shop"`)
	testkit.Contains(t, printed(cloudprovider.PlanSetup(cloudprovider.Config{Version: "v1.31.9+rke2r1"}, cloudprovider.SetupOptions{Cloud: cloudprovider.AWS})),
		"disable-cloud-controller", "aws-ebs-csi-driver")
}
