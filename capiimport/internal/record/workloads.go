package record

import (
	"cmp"
	"errors"
	"fmt"

	"github.com/daytwo/daytwo/internal/codec"
)

// The ConfigMap that holds [Workloads]. It is not kept on the Nodes, since an autoscaler deletes drained ones.
const (
	WorkloadsNamespace = "kube-system"
	WorkloadsName      = "daytwo-migrations"
	WorkloadsKey       = "workloads"
	WorkloadsObject    = "ConfigMap/" + WorkloadsNamespace + "/" + WorkloadsName
	// WorkloadsUnread is the key under which a snapshot says why it lacks the record.
	WorkloadsUnread = "Record"
	// WorkloadsCheck is among the checks of a plan that has read the record.
	WorkloadsCheck = "the records of an earlier migration"
)

// Workloads has an entry for each pool whose migration is under way.
type Workloads struct {
	Pools map[string]Baseline `json:"pools"`
}

// Baseline is what the workloads of one pool have to get back to.
type Baseline struct {
	// Ready is how many Ready pods, in the whole cluster, each had before its pods were evicted.
	Ready map[string]int `json:"ready,omitempty"`
	// Partial says that pods may have been evicted before the counting began.
	Partial bool `json:"partial,omitempty"`
}

// ReadWorkloads decodes the record. Without a text it has no pools.
func ReadWorkloads(text string) (Workloads, error) {
	all, err := codec.Decode[Workloads](cmp.Or(text, `{"version":1,"pools":{}}`))
	if err == nil && all.Pools == nil {
		err = errors.New("is damaged")
	}
	if err != nil {
		return Workloads{}, fmt.Errorf("the key %s %w", WorkloadsKey, err)
	}
	return all, nil
}

// Text encodes the record. It is empty if no pool is left.
func (w Workloads) Text() string {
	if len(w.Pools) == 0 {
		return ""
	}
	return codec.Encode(w)
}
