package secret_test

import (
	"testing"

	"github.com/daytwo/daytwo/internal/secret"
	"github.com/daytwo/daytwo/internal/testkit"
)

// Saved plans hold digests, so the method cannot change without a new format version.
func TestADigestStaysTheSame(t *testing.T) {
	testkit.Golden(t, "testdata/digests.txt",
		secret.Digest("uid-1/token", "hunter2")+"\n"+secret.Digest("uid-2/token", "hunter2")+"\n"+secret.Digest("uid-1/token", "hunter3")+"\n")
}
