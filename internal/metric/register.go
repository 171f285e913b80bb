// Package metric holds what the reconcilers' metrics share.
package metric

import (
	"errors"

	"github.com/prometheus/client_golang/prometheus"
)

// Register lets two reconcilers share a registry: the second gets the first one's collector.
func Register[C prometheus.Collector](registry prometheus.Registerer, collector C) (C, error) {
	err := registry.Register(collector)
	if already, ok := errors.AsType[prometheus.AlreadyRegisteredError](err); ok {
		if existing, ok := already.ExistingCollector.(C); ok {
			return existing, nil
		}
	}
	return collector, err
}
