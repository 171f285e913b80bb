package capiimport

// Need says why a tag is on a checklist.
type Need string

// The needs.
const (
	// TagRequired means that the provider refuses the cluster without the tag.
	TagRequired Need = "required"
	// TagWrittenAnyway means that the provider writes the tag if it is missing,
	// so an adoption changes nothing only if it is set beforehand.
	TagWrittenAnyway Need = "written-anyway"
	// TagOptional means that guides ask for the tag but the provider does not.
	TagOptional Need = "optional"
)

// Tag is one line of a tag checklist.
type Tag struct {
	// Resource is the ID or ARN that the cloud's tagging call takes.
	Resource string `json:"resource"`
	// Kind and Name are the resource's in steps and findings, such as "Subnet" and its ID.
	Kind  string `json:"kind,omitempty"`
	Name  string `json:"name,omitempty"`
	Key   string `json:"key"`
	Value string `json:"value"`
	// Present is the value that the resource has now, or nil if it lacks the key.
	Present *string `json:"present,omitempty"`
	Need    Need    `json:"need"`
	Reason  string  `json:"reason"`
}

// Satisfied reports whether the resource has the tag already.
func (t Tag) Satisfied() bool { return t.Present != nil && *t.Present == t.Value }

// Overwrites reports whether setting the tag replaces another value.
func (t Tag) Overwrites() bool { return t.Present != nil && *t.Present != t.Value }
