package guard

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/tools/events"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/metric"
)

// note is an Event's reason and text.
type note struct{ reason, text string }

// reporter keeps the metrics, and records an Event for each new finding.
type reporter struct {
	events                    events.EventRecorder
	findings, inPlace, moving *prometheus.GaugeVec
	writes                    *prometheus.CounterVec

	mu   sync.Mutex
	said map[client.ObjectKey]map[string]string // the last text of each reason
}

func newReporter(recorder events.EventRecorder, registry prometheus.Registerer) (*reporter, error) {
	if registry == nil {
		registry = metrics.Registry
	}
	var failures []error
	gauge := func(name, help string, labels ...string) *prometheus.GaugeVec {
		vector, err := metric.Register(registry, prometheus.NewGaugeVec(prometheus.GaugeOpts{Name: "daytwo_initnode_" + name, Help: help},
			append([]string{"namespace", "cluster"}, labels...)))
		failures = append(failures, err)
		return vector
	}
	writes, err := metric.Register(registry, prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "daytwo_initnode_writes_total", Help: "Steps that the guard has carried out or failed at.",
	}, []string{"action", "phase"}))
	r := &reporter{
		events: recorder, said: map[client.ObjectKey]map[string]string{}, writes: writes,
		findings: gauge("findings", "Blockers and warnings about the cluster's init node.", "code", "severity"),
		inPlace:  gauge("in_place", "1 if the init node is on a live, preferred machine."),
		moving:   gauge("moving", "1 while a move is under way."),
	}
	return r, errors.Join(append(failures, err)...)
}

func (r *reporter) report(c *cluster, diagnosis initnode.Diagnosis, next intent, deferred note) {
	r.mu.Lock()
	defer r.mu.Unlock()
	findings := slices.Clone(diagnosis.Findings)
	for _, f := range next.Findings {
		if f.Severity == daytwo.Blocker && next.from != next.to && !diagnosis.Has(f.Code) {
			findings = append(findings, f) // why the init node is not moved
		}
	}
	key, texts, kinds := client.ObjectKeyFromObject(c.object), map[string]string{}, map[string]string{}
	r.findings.DeletePartialMatch(clusterLabels(key))
	for _, f := range findings {
		if f.Severity != daytwo.Info {
			r.findings.WithLabelValues(c.Namespace, c.Name, string(f.Code), string(f.Severity)).Inc()
			// The recorder would drop a second Event with the same reason.
			texts[string(f.Code)] += f.Object + ": " + f.Message + " " + f.Fix + " "
			kinds[string(f.Code)] = corev1.EventTypeWarning
		}
	}
	if deferred.reason != "" {
		texts[deferred.reason] += deferred.text
	}
	for _, reason := range slices.Sorted(maps.Keys(texts)) {
		if r.said[key][reason] != texts[reason] {
			r.event(c, cmp.Or(kinds[reason], corev1.EventTypeNormal), "Diagnose", note{reason, texts[reason]})
		}
	}
	r.said[key] = texts
	r.inPlace.With(clusterLabels(key)).Set(number(next.to != "" && next.from == next.to))
	r.moving.With(clusterLabels(key)).Set(number(c.Pin != "" && c.Pin == c.Move.Pin))
}

// wrote reports a step of the mover.
func (r *reporter) wrote(c *cluster, e daytwo.Event) {
	r.writes.WithLabelValues(string(e.Action), string(e.Phase)).Inc()
	action := strings.ToUpper(string(e.Action[:1])) + string(e.Action[1:])
	if e.Phase == daytwo.Failed {
		r.event(c, corev1.EventTypeWarning, action, note{action + "Failed", e.Object + ": " + e.Message})
	} else {
		r.event(c, corev1.EventTypeNormal, action, note{action, e.Object + ": " + e.Message})
	}
}

func (r *reporter) event(c *cluster, kind, action string, n note) {
	if r.events == nil {
		return
	}
	const longestNote = 1024 // bytes that the API takes
	text := strings.Join(strings.Fields(n.text), " ")
	text = strings.ToValidUTF8(text[:min(len(text), longestNote)], "")
	r.events.Eventf(c.object, nil, kind, n.reason, action, "%s", text)
}

func (r *reporter) forget(key client.ObjectKey) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if _, known := r.said[key]; known {
		delete(r.said, key)
		for _, gauge := range []*prometheus.GaugeVec{r.findings, r.inPlace, r.moving} {
			gauge.DeletePartialMatch(clusterLabels(key))
		}
	}
}

func clusterLabels(key client.ObjectKey) prometheus.Labels {
	return prometheus.Labels{"namespace": key.Namespace, "cluster": key.Name}
}

func number(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
