package codec_test

import (
	"testing"

	"github.com/daytwo/daytwo/internal/codec"
	"github.com/daytwo/daytwo/internal/testkit"
)

type note struct {
	Pool string `json:"pool,omitempty"`
}

func TestARecordCarriesItsVersion(t *testing.T) {
	for text, record := range map[string]note{`{"version":1}`: {}, `{"version":1,"pool":"a,"}`: {"a,"}} {
		testkit.Equal(t, codec.Encode(record), text)
		decoded, err := codec.Decode[note](text)
		testkit.NoError(t, err)
		testkit.Equal(t, decoded, record)
	}
}

func TestNothingIsTakenFromAnUnreadableRecord(t *testing.T) {
	for text, want := range map[string]string{
		``: "is damaged", `null`: "is damaged", `{"pool":"a"}`: "is damaged", `{"version":1,"pool":1}`: "is damaged",
		`{"version":2,"pool":"a"}`: "is in format 2, and this release reads 1",
		`{"version":2,"pool":[]}`:  "is in format 2, and this release reads 1",
	} {
		decoded, err := codec.Decode[note](text)
		testkit.Equal(t, decoded, note{})
		testkit.Equal(t, err.Error(), want)
	}
}
