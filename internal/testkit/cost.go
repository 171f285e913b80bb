package testkit

import (
	"runtime"
	"slices"
	"time"
)

// Cost runs one round of a benchmark on a freshly collected heap, so that it does not pay for earlier garbage.
func Cost(f func()) (seconds, allocations float64) {
	var before, after runtime.MemStats
	runtime.GC()
	runtime.ReadMemStats(&before)
	start := time.Now()
	f()
	seconds = time.Since(start).Seconds()
	runtime.ReadMemStats(&after)
	return seconds, float64(after.Mallocs - before.Mallocs)
}

// Median sums the rounds up.
func Median(values []float64) float64 { return slices.Sorted(slices.Values(values))[len(values)/2] }
