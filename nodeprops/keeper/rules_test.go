package keeper_test

import (
	"context"
	"errors"
	"fmt"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/internal/nodetest"
	"github.com/daytwo/daytwo/nodeprops/keeper"
)

func labelling(value string) *nodeprops.Rules {
	return &nodeprops.Rules{Rules: []nodeprops.Rule{{Name: "a", Labels: map[string]string{"tier": value}}}}
}

func reconcileOnce(t *testing.T, r reconcile.Reconciler) {
	t.Helper()
	_, err := r.Reconcile(t.Context(), ctrl.Request{})
	testkit.NoError(t, err)
}

func TestRulesThatCannotBeReadAreNotTakenForNone(t *testing.T) {
	c, run := fake.NewClientBuilder().WithObjects(nodetest.Bare("n")).Build(), running{metrics: prometheus.NewRegistry()}
	var rules *nodeprops.Rules
	var failure error
	r := &keeper.Reconciler{Client: c, Metrics: run.metrics, Rules: func(context.Context, client.ObjectKey) (*nodeprops.Rules, error) {
		return rules, failure
	}}
	for _, step := range []struct {
		rules      *nodeprops.Rules
		err        error
		want       string
		unreadable float64
	}{
		{nil, errors.New("no right"), "[]", 1}, {labelling("gold"), nil, "[tier=gold]", 0},
		{&nodeprops.Rules{}, errors.New("half read"), "[tier=gold]", 1}, {nil, nil, "[tier=gold]", 1},
		{labelling("not valid"), nil, "[tier=gold]", 1}, {&nodeprops.Rules{}, nil, "[]", 0},
	} {
		if rules, failure = step.rules, step.err; failure != nil {
			patch(t, c, nodetest.Bare("n"), `{"metadata":{"labels":{"tier":null}}}`) // the last good rules put it back
		}
		reconcileOnce(t, r)
		testkit.Equal(t, fmt.Sprint(nodetest.Labels(getNode(t, c, "n"))), step.want)
		testkit.Equal(t, run.metric(t, "daytwo_nodeprops_findings", "", "RulesUnreadable", "warning"), step.unreadable)
	}
}

func TestRecordThatCannotBeWrittenIsAFinding(t *testing.T) {
	run := running{metrics: prometheus.NewRegistry()}
	r := &keeper.Reconciler{Metrics: run.metrics, Client: fake.NewClientBuilder().WithObjects(nodetest.Marked("n")).WithInterceptorFuncs(interceptor.Funcs{
		Create: func(context.Context, client.WithWatch, client.Object, ...client.CreateOption) error {
			return errors.New("over quota")
		},
	}).Build()}
	_, err := r.Reconcile(t.Context(), ctrl.Request{})
	testkit.Contains(t, fmt.Sprint(err), "over quota")
	testkit.Equal(t, run.metric(t, "daytwo_nodeprops_findings", "", "RecordNotStored", "warning"), 1)

	_, err = (&keeper.Reconciler{}).Reconcile(t.Context(), ctrl.Request{})
	testkit.ErrorIs(t, err, daytwo.ErrInvalidInput, "no Client")
}
