package main

import (
	"context"
	"reflect"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/util/wait"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/cli"
	"github.com/daytwo/daytwo/nodeprops"
	"github.com/daytwo/daytwo/nodeprops/keeper"
)

// rulesFiles follows --rules. Every replica does, so a new leader has the last good rules too.
type rulesFiles struct {
	paths []string
	good  atomic.Pointer[nodeprops.Rules]
	// seen is the last reading, and taken the last that was acted on.
	seen, taken reading
	changed     []chan struct{}
	broken      prometheus.Gauge
}

type reading struct {
	files []daytwo.File
	err   error
}

func (r reading) decode() (*nodeprops.Rules, error) {
	if r.err != nil {
		return nil, r.err
	}
	return nodeprops.DecodeRules(r.files...)
}

func readRules(paths []string) (*rulesFiles, error) {
	f := &rulesFiles{paths: paths, broken: prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "daytwo_controller_rules_broken", Help: "1 while the rules files are invalid, and the last good rules are in force.",
	})}
	f.taken.files, f.taken.err = cli.ReadFiles(paths)
	rules, err := f.taken.decode()
	if err != nil {
		return nil, err
	}
	f.good.Store(rules)
	return f, metrics.Registry.Register(f.broken)
}

// feed returns the keeper with these rules, if there are any.
func (f *rulesFiles) feed(k keeper.Reconciler) keeper.Reconciler {
	if f != nil {
		changed := make(chan struct{}, 1)
		f.changed, k.RulesChanged = append(f.changed, changed), changed
		k.Rules = func(context.Context, client.ObjectKey) (*nodeprops.Rules, error) { return f.good.Load(), nil }
	}
	return k
}

// follow acts on an edit once it has read the same twice: half a file can be valid, and would
// remove what its other rules have set. Polling also sees a ConfigMap's volume swap its links.
func (f *rulesFiles) follow(ctx context.Context) {
	last := f.seen
	f.seen.files, f.seen.err = cli.ReadFiles(f.paths)
	if !reflect.DeepEqual(f.seen, last) || reflect.DeepEqual(f.seen, f.taken) {
		return
	}
	f.taken = f.seen
	rules, err := f.taken.decode()
	if err != nil {
		f.broken.Set(1)
		ctrl.LoggerFrom(ctx).Error(err, "The edited rules are invalid, so the last good ones stay in force")
		return
	}
	f.good.Store(rules)
	f.broken.Set(0)
	ctrl.LoggerFrom(ctx).Info("Read the edited rules", "rules", len(rules.Rules))
	for _, changed := range f.changed {
		select {
		case changed <- struct{}{}:
		default: // one is waiting already
		}
	}
}

// periodic runs a job on every replica, leading or not.
type periodic struct {
	interval time.Duration
	job      func(context.Context)
}

func (periodic) NeedLeaderElection() bool { return false }

func (p periodic) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, p.job, p.interval)
	return nil
}
