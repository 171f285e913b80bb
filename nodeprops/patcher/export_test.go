package patcher

import "time"

// Hurried returns a patcher that does not pause after an error that passes.
func (p Patcher) Hurried() Patcher {
	p.retryInterval = time.Microsecond
	return p
}
