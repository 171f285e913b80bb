package judge

import (
	"maps"

	"github.com/daytwo/daytwo/internal/secret"
)

// Seal replaces a setting that is a quick digest of a secret by a slow one, salted with the cluster's UID.
func Seal(settings map[string]string, uid, path string) {
	settings[path] = secret.Digest(uid+"/"+path, settings[path])
}

// SealedLike returns a baseline that compares with today's settings. The first release stored quick digests.
func SealedLike(baseline, settings map[string]string, uid string) map[string]string {
	baseline = maps.Clone(baseline)
	for path, was := range baseline {
		if secret.IsDigest(settings[path]) && !secret.IsDigest(was) {
			Seal(baseline, uid, path)
		}
	}
	return baseline
}
