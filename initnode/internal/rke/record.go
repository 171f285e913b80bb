package rke

import (
	"time"

	"github.com/daytwo/daytwo/internal/codec"
)

// Our annotations. Each holds a [Record].
const (
	// MoveAnnotation is on the provisioning Cluster for as long as our pin is.
	MoveAnnotation = "daytwo.io/init-node-move"
	// LabelledAnnotation is on a plan secret whose machine ID we added.
	LabelledAnnotation = "daytwo.io/added-machine-id"
	// CooldownAnnotation is on a provisioning Cluster that the guard has moved.
	CooldownAnnotation = "daytwo.io/init-node-last-move"
)

// Record is what a later run needs to know of an earlier one.
type Record struct {
	Target string    `json:"target,omitempty"`
	Pin    string    `json:"pin,omitempty"`
	Owner  string    `json:"owner,omitempty"`
	Time   time.Time `json:"time,omitzero"`
}

// String encodes the record in the current format.
func (r Record) String() string { return codec.Encode(r) }

// ReadRecord decodes an annotation, if it is in a format that we know.
func ReadRecord(text string) (Record, bool) {
	r, err := codec.Decode[Record](text)
	return r, err == nil
}
