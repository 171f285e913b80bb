package azurecloud_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/fake"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/azuretest"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

// fleet is a fake Azure and an in-process cluster, whose pool "work" has three Nodes.
type fleet struct {
	azure *azuretest.Server
	kube  *fake.Clientset
}

func newFleet(t *testing.T) fleet {
	f := fleet{start(t), fake.NewSimpleClientset()}
	f.azure.SetPool("work", object{"count": 3.0})
	for _, node := range append(azuretest.Nodes("system", 1), azuretest.Nodes("work", 3)...) {
		node.ResourceVersion = "1"
		testkit.NoError(t, f.kube.Tracker().Add(node))
	}
	return f
}

func (f fleet) migrator(wrap faults.Wrap) migrator.Migrator {
	inProcess := func(http.RoundTripper) http.RoundTripper {
		if wrap == nil {
			return f.azure
		}
		return wrap(f.azure)
	}
	return migrator.Migrator{
		Client: f.kube, Pools: connect(f.azure, inProcess).Pools(f.azure.ClusterID), PollInterval: time.Millisecond, ScanWait: time.Nanosecond,
	}
}

func (f fleet) plan(t *testing.T, abort bool) capiimport.MigrationPlan {
	snapshot, err := f.migrator(nil).Observe(t.Context(), "work")
	testkit.NoError(t, err)
	planned, err := capiimport.PlanMigration(snapshot, capiimport.MigrationOptions{Abort: abort})
	testkit.NoError(t, err)
	return testkit.ViaJSON(t, planned)
}

// apply ends a run that would go on for ever.
func (f fleet) apply(t *testing.T, planned capiimport.MigrationPlan) (writes int, _ error) {
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	defer cancel()
	recorder := &faults.Recorder{}
	err := f.migrator(recorder.Wrap).Apply(ctx, planned)
	return len(recorder.Writes()), err
}

func TestFaultsOfAzureDuringAMigration(t *testing.T) {
	t.Parallel()
	for name, abort := range map[string]bool{"migration": false, "abort": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			faults.Sweep(t, func(t *testing.T) faults.World[string] {
				f := newFleet(t)
				if abort {
					testkit.NoError(t, f.migrator(nil).Pools.Freeze(t.Context(), "work"))
				}
				planned := f.plan(t, abort)
				return faults.World[string]{
					Run: func(ctx context.Context, wrap faults.Wrap) error { return f.migrator(wrap).Apply(ctx, planned) },
					State: func() string {
						nodes, err := f.kube.CoreV1().Nodes().List(t.Context(), metav1.ListOptions{})
						testkit.NoError(t, err)
						all := pools(f.azure)
						delete(all["work"], "meddled")
						return fmt.Sprint(len(nodes.Items), all)
					},
					Meddle: func(faults.Request) func() error {
						f.azure.SetPool("work", object{"meddled": true})
						return func() error {
							if pool := pools(f.azure)["work"]; pool != nil && pool["meddled"] != true {
								return fmt.Errorf("the pool is %v", pool)
							}
							return nil
						}
					},
				}
			})
		})
	}
}

func TestAMigrationIsBoundToItsPoolAndItsSettings(t *testing.T) {
	for says, edit := range map[string]func(fleet){
		"to 99 nodes": func(f fleet) { f.azure.SetPool("work", object{"maxCount": 99.0}) },
		"standard_x":  func(f fleet) { f.azure.SetPool("work", object{"vmSize": "Standard_X"}) },
		"deleted and created again": func(f fleet) {
			for _, node := range azuretest.Nodes("work", 3) {
				testkit.NoError(t, f.kube.CoreV1().Nodes().Delete(t.Context(), node.Name, metav1.DeleteOptions{}))
				node.Name, node.UID = node.Name+"-again", node.UID+"-again"
				testkit.NoError(t, f.kube.Tracker().Add(node))
			}
		},
	} {
		f := newFleet(t)
		planned := f.plan(t, false)
		edit(f)
		writes, err := f.apply(t, planned)
		testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, says)
		testkit.Equal(t, writes, 0)
	}
}

func TestAMigrationsWaitEndsOnAnErrorThatCannotPassAndRidesOutOthers(t *testing.T) {
	for code, status := range map[string]int{"AuthorizationFailed": 403, "ExpiredAuthenticationToken": 401, "Throttled": 429, "InternalError": 500} {
		f, deleting, refusals, passes := newFleet(t), false, 0, status >= 429
		f.azure.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
			refused := deleting && (!passes || refusals < 6)
			if deleting = deleting || r.Method == http.MethodDelete; refused {
				refusals++
				azuretest.Refuse(w, status, code)
			}
			return refused
		})
		_, err := f.apply(t, f.plan(t, false))
		if testkit.Between(t, refusals, 1, 6); passes {
			testkit.NoError(t, err)
		} else {
			testkit.Contains(t, fmt.Sprint(err), code, "GET ", "Pool/work is frozen (kept from scaling): ", "its autoscaling is off", "--abort")
		}
	}
}

func TestWhatTheFirstReleaseStoredForAMigrationStillWorks(t *testing.T) {
	var (
		planned capiimport.MigrationPlan
		frozen  object
	)
	decoder := json.NewDecoder(bytes.NewReader(testkit.File(t, "testdata/v1/migration-plan.json").Data))
	decoder.DisallowUnknownFields()
	testkit.NoError(t, decoder.Decode(&planned))
	testkit.NoError(t, json.Unmarshal(testkit.File(t, "testdata/v1/migration-frozen-pool.json").Data, &frozen))

	f := newFleet(t)
	before := pools(f.azure)["work"]
	f.azure.SetPool("work", frozen)
	_, err := f.apply(t, f.plan(t, true))
	testkit.NoError(t, err)
	for _, key := range []string{"enableAutoScaling", "minCount", "maxCount", "nodeTaints"} {
		testkit.Equal(t, pools(f.azure)["work"][key], before[key])
	}
	writes, err := f.apply(t, planned)
	testkit.NoError(t, err)
	testkit.Equal(t, []int{writes, len(pools(f.azure))}, []int{2, 1})
}
