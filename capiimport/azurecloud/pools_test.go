package azurecloud_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/capiimport/azurecloud"
	"github.com/daytwo/daytwo/capiimport/migrator"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/azuretest"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

var _ migrator.Pools = azurecloud.Pools{}

const taint = "daytwo.io/migrating=true:NoSchedule"

var fiveMachines = []string{"a", "b", "c", "d", "e"}

func pools(server *azuretest.Server) map[string]object {
	_, all := server.Settle()
	return all
}

func TestFreezeAndRestoreKeepWhatTheSDKWouldDrop(t *testing.T) {
	server := start(t)
	server.SetPool("work", object{
		"upgradeSettings": object{"maxUnavailable": "1"}, "fromTheFuture": []any{"x"}, "tags": object{"team": "web"},
	})
	before := pools(server)
	p := connect(server, nil).Pools(server.ClusterID)
	testkit.NoError(t, p.Freeze(t.Context(), "work"))
	frozen := pools(server)["work"]
	testkit.Equal(t, []any{frozen["enableAutoScaling"], frozen["count"], frozen["nodeTaints"]},
		[]any{false, 5.0, []any{"dedicated=web:NoSchedule", taint}})
	testkit.NoError(t, p.Restore(t.Context(), "work"))
	testkit.Equal(t, pools(server), before)
}

func TestAStaleETagIsReadAgain(t *testing.T) {
	server, recorder := start(t), &faults.Recorder{}
	once(server, http.MethodPut, func(http.ResponseWriter) bool {
		server.SetPool("work", object{"nodeTaints": []any{"theirs=1:NoSchedule"}, "count": 7.0})
		return false
	})
	testkit.NoError(t, connect(server, recorder.Wrap).Pools(server.ClusterID).Freeze(t.Context(), "work"))
	testkit.Equal(t, len(recorder.Writes()), 2)
	frozen := pools(server)["work"]
	testkit.Equal(t, []any{frozen["count"], frozen["nodeTaints"]}, []any{7.0, []any{"theirs=1:NoSchedule", taint}})
}

func TestOnlyPassingRefusalsAreRetried(t *testing.T) {
	for _, test := range []struct {
		status  int
		code    string
		retried bool
	}{
		{409, "OperationNotAllowed", true}, {409, "EtagMismatch", true}, {429, "Throttled", true},
		{409, "ScopeLocked", false}, {400, "OperationNotAllowed", false}, {403, "AuthorizationFailed", false},
	} {
		server := start(t)
		once(server, http.MethodPut, func(w http.ResponseWriter) bool { azuretest.Refuse(w, test.status, test.code); return true })
		err := connect(server, nil).Pools(server.ClusterID).Freeze(t.Context(), "work")
		if (err == nil) != test.retried || (pools(server)["work"]["enableAutoScaling"] == false) != test.retried {
			t.Errorf("%v: got %v", test, err)
		}
	}
}

func TestRetryAfterIsHonoured(t *testing.T) {
	t.Parallel()
	server := start(t)
	once(server, http.MethodPut, func(w http.ResponseWriter) bool {
		w.Header().Set("Retry-After", "1")
		azuretest.Refuse(w, http.StatusTooManyRequests, "Throttled")
		return true
	})
	began := time.Now()
	testkit.NoError(t, connect(server, nil).Pools(server.ClusterID).Freeze(t.Context(), "work"))
	testkit.Between(t, time.Since(began), time.Second, time.Hour)
}

func TestAFailedOperationIsAnError(t *testing.T) {
	server := start(t)
	p := connect(server, nil).Pools(server.ClusterID)
	testkit.NoError(t, p.Freeze(t.Context(), "work"))
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		polled := strings.HasPrefix(r.URL.Path, "/operations/")
		if polled {
			fmt.Fprint(w, `{"status": "Failed", "error": {"code": "PodDrainFailure"}}`)
		}
		return polled
	})
	if err := p.Remove(t.Context(), "work", fiveMachines); !strings.Contains(fmt.Sprint(err), "PodDrainFailure") {
		t.Fatal(err)
	}
}

func TestARoleOnTheClusterAloneIsEnough(t *testing.T) {
	server := start(t)
	server.Intercept(func(w http.ResponseWriter, r *http.Request) bool {
		outside := !strings.HasPrefix(strings.ToLower(r.URL.Path), strings.ToLower(server.ClusterID))
		if outside {
			azuretest.Refuse(w, http.StatusForbidden, "AuthorizationFailed")
		}
		return outside
	})
	p := connect(server, nil).Pools(server.ClusterID)
	testkit.NoError(t, p.Freeze(t.Context(), "work"))
	testkit.NoError(t, p.Remove(t.Context(), "work", fiveMachines))
	described, err := p.Observe(t.Context(), "work")
	testkit.NoError(t, err)
	testkit.Equal(t, described[0].Gone, true)
}

func TestAWriteThatIsUndoneEndsTheRun(t *testing.T) {
	server, recorder := start(t), &faults.Recorder{}
	server.Intercept(func(_ http.ResponseWriter, r *http.Request) bool {
		if strings.HasPrefix(r.URL.Path, "/operations/") {
			server.SetPool("work", object{"nodeTaints": []any{}})
		}
		return false
	})
	err := connect(server, recorder.Wrap).Pools(server.ClusterID).Freeze(t.Context(), "work")
	testkit.Contains(t, fmt.Sprint(err), "does not last (its taint daytwo.io/migrating is not set)", "something else manages it")
	testkit.Between(t, len(recorder.Writes()), 2, 4)
}

func TestRemoveDeletesOnlyAFrozenDrainedPool(t *testing.T) {
	server, recorder := start(t), &faults.Recorder{}
	p := connect(server, recorder.Wrap).Pools(server.ClusterID)
	testkit.NoError(t, p.Remove(t.Context(), "work", fiveMachines))
	testkit.NoError(t, p.Freeze(t.Context(), "work"))
	testkit.NoError(t, p.Remove(t.Context(), "work", fiveMachines[:4]))
	testkit.ErrorIs(t, p.Freeze(t.Context(), "system"), daytwo.ErrBlocked)
	testkit.ErrorIs(t, p.Remove(t.Context(), "system", fiveMachines), daytwo.ErrBlocked)
	testkit.Equal(t, len(recorder.Writes()), 1)

	testkit.NoError(t, p.Remove(t.Context(), "work", fiveMachines))
	described, err := p.Observe(t.Context(), "work")
	testkit.NoError(t, err)
	testkit.Equal(t, described[0].Gone, true)
	testkit.Equal(t, recorder.Writes()[1], "DELETE "+server.ClusterID+"/agentPools/work?api-version=2025-02-01")
}

func TestAnAutoscalerSettingThatChangesUnderAFreezeIsNotOverwritten(t *testing.T) {
	server := start(t)
	once(server, http.MethodPut, func(http.ResponseWriter) bool { server.SetPool("work", object{"maxCount": 99.0}); return false })
	testkit.ErrorIs(t, connect(server, nil).Pools(server.ClusterID).Freeze(t.Context(), "work"), daytwo.ErrPlanChanged, "autoscaling", "to 99 nodes")
	testkit.Equal(t, pools(server)["work"]["maxCount"], any(99.0))
}
