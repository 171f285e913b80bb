package daytwo

// Action names a kind of step, such as "pin" or "drain". Actions are stable.
type Action string

// Disruption says what a step disturbs.
type Disruption string

// The disruptions, from the mildest to the worst.
const (
	NoDisruption Disruption = "none"
	Restart      Disruption = "restart"      // processes restart in place
	Eviction     Disruption = "eviction"     // pods are evicted
	Replacement  Disruption = "replacement"  // machines are replaced or removed
	Irreversible Disruption = "irreversible" // it cannot be undone
)

// Step is one thing that applying a plan does or sets off.
type Step struct {
	Action Action `json:"action"`
	// Object is what the step acts on, as [ObjectName] writes it.
	Object      string     `json:"object"`
	Description string     `json:"description"`
	Disruption  Disruption `json:"disruption"`
}
