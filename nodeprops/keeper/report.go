package keeper

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/metric"
	"github.com/daytwo/daytwo/nodeprops"
)

// reporter turns writes and findings into Events and metrics.
type reporter struct {
	recorder events.EventRecorder
	writes   *prometheus.CounterVec
	current  *prometheus.GaugeVec

	mu   sync.Mutex
	last map[ctrl.Request]sets.Set[daytwo.Finding]
}

func newReporter(recorder events.EventRecorder, registry prometheus.Registerer) (*reporter, error) {
	if registry == nil {
		registry = metrics.Registry
	}
	writes, writesErr := metric.Register(registry, prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "daytwo_nodeprops_writes_total", Help: "Writes to Nodes, Machines and records.",
	}, []string{"cluster", "action", "result"}))
	current, currentErr := metric.Register(registry, prometheus.NewGaugeVec(prometheus.GaugeOpts{
		Name: "daytwo_nodeprops_findings", Help: "Findings of the last pass over a cluster.",
	}, []string{"cluster", "code", "severity"}))
	r := &reporter{recorder: recorder, writes: writes, current: current, last: map[ctrl.Request]sets.Set[daytwo.Finding]{}}
	return r, errors.Join(writesErr, currentErr)
}

func clusterLabel(request ctrl.Request) string {
	if request == ownCluster {
		return ""
	}
	return request.String()
}

func (r *reporter) progress(ctx context.Context, request ctrl.Request, on subjects, e daytwo.Event) {
	if e.Phase != daytwo.Done && e.Phase != daytwo.Failed {
		return
	}
	r.writes.WithLabelValues(clusterLabel(request), string(e.Action), string(e.Phase)).Inc()
	if e.Phase == daytwo.Failed {
		r.event(on, e.Object, corev1.EventTypeWarning, "WriteFailed", string(e.Action), e.Message)
		return
	}
	logr.FromContextOrDiscard(ctx).V(1).Info("Wrote", "action", e.Action, "object", e.Object, "what", e.Message)
	reasons := map[daytwo.Action]string{
		nodeprops.ActionRestore: "Restored", nodeprops.ActionUpdate: "Updated", nodeprops.ActionRemediate: "RemediationRequested",
	}
	if reason, ok := reasons[e.Action]; ok {
		r.event(on, e.Object, corev1.EventTypeNormal, reason, string(e.Action), e.Message)
	}
}

// track counts the findings of a pass, and returns the warnings that the last did not have.
func (r *reporter) track(request ctrl.Request, findings []daytwo.Finding) (news []daytwo.Finding) {
	r.mu.Lock()
	last, now := r.last[request], sets.New(findings...)
	r.last[request] = now
	r.mu.Unlock()
	// Adding the difference keeps a series steady under a scrape, and sums up keepers that share it.
	counts := map[[2]string]float64{}
	for f := range last {
		counts[[2]string{string(f.Code), string(f.Severity)}]--
	}
	for f := range now {
		counts[[2]string{string(f.Code), string(f.Severity)}]++
		if f.Severity != daytwo.Info && !last.Has(f) {
			news = append(news, f)
		}
	}
	for series, count := range counts {
		r.current.WithLabelValues(clusterLabel(request), series[0], series[1]).Add(count)
	}
	return news
}

func (r *reporter) warn(on subjects, findings []daytwo.Finding) {
	for _, f := range findings {
		r.event(on, f.Object, corev1.EventTypeWarning, string(f.Code), "plan", f.Message+" "+f.Fix)
	}
}

func (r *reporter) forget(request ctrl.Request) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.last, request)
	r.current.DeletePartialMatch(prometheus.Labels{"cluster": clusterLabel(request)})
	r.writes.DeletePartialMatch(prometheus.Labels{"cluster": clusterLabel(request)})
}

// subjects holds what the Events of a pass can be recorded on.
type subjects struct {
	cluster client.Object // nil for the manager's own
	nodes   func() map[string]string
}

// subjectsOf gives each Node's name by the name that steps and findings have for it.
func subjectsOf(ctx context.Context, c client.Client, cluster client.Object) subjects {
	return subjects{cluster, sync.OnceValue(func() map[string]string {
		names := map[string]string{}
		_ = eachNode(ctx, c, func(node client.Object) { // an Event still names its Node in its note
			names[daytwo.ObjectName("Node", "", node.GetName())] = node.GetName()
		})
		return names
	})}
}

// event records on the workload's Cluster, or else on the Node. What concerns no
// one Node of the manager's own cluster goes on the ConfigMap of records.
func (r *reporter) event(on subjects, object, eventType, reason, action, note string) {
	if r.recorder == nil {
		return
	}
	var regarding runtime.Object = &corev1.ObjectReference{
		APIVersion: "v1", Kind: "ConfigMap", Namespace: nodeprops.RecordNamespace, Name: nodeprops.RecordConfigMap,
	}
	// The recorder folds Events that differ only in their note, unless this differs too.
	related := runtime.Object(&corev1.ObjectReference{Name: object})
	node, isNode := on.nodes()[object]
	if isNode {
		related = &corev1.ObjectReference{Kind: "Node", Name: node}
	}
	if on.cluster != nil {
		regarding = on.cluster
	} else if isNode {
		// The kubelet also gives the name as the UID, and kubectl describe looks for that.
		regarding, related = &corev1.ObjectReference{APIVersion: "v1", Kind: "Node", Name: node, UID: types.UID(node)}, nil
	}
	const longestNote = 1024 // bytes, or the API server refuses the Event
	note = object + ": " + strings.ReplaceAll(note, "\n", " ")
	r.recorder.Eventf(regarding, related, eventType, reason, action, "%s", strings.ToValidUTF8(note[:min(len(note), longestNote)], ""))
}
