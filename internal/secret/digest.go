package secret

import (
	"crypto/sha256"
	"encoding/base64"
	"strings"
	"sync"

	"golang.org/x/crypto/argon2"
	"k8s.io/utils/lru"
)

// Digest stands for a secret in a stored plan, so that the plan binds it without
// holding it. The salt names the place, with the object's UID if it has one: planners
// draw no random numbers. It is slow on purpose, so digest an object's secrets together.
func Digest(salt, value string) string {
	const passes, kibibytes, threads, length = 5, 7 << 10, 1, 16 // one of OWASP's settings for Argon2id
	asked := [2][sha256.Size]byte{sha256.Sum256([]byte(salt)), sha256.Sum256([]byte(value))}
	if digest, known := digests.Get(asked); known {
		return digest.(string)
	}
	digest := digestPrefix + base64.RawURLEncoding.EncodeToString(argon2.IDKey([]byte(value), []byte("daytwo.io/"+salt), passes, kibibytes, threads, length))
	digests.Add(asked, digest)
	return digest
}

const digestPrefix = "argon2id:"

// digests spares the work where a job plans again, or many clusters share a credential. It changes no result.
var digests = lru.New(8192)

// IsDigest reports whether a value came from [Digest].
func IsDigest(value string) bool { return strings.HasPrefix(value, digestPrefix) }

// Sealer hides values that a stored plan must bind one by one. It remembers its digests, and
// so the secrets: keep it for one job. Goroutines can share it.
type Sealer struct {
	// Salt sets the job apart from those of other clusters, as an object's UID does.
	Salt   string
	sealed sync.Map
}

const sealPrefix = Hidden + " " + digestPrefix

// Seal returns an ordinary or a sealed value as it is, and a secret as [Hidden] and its digest.
func (s *Sealer) Seal(key, value string) string {
	if sealed, known := s.sealed.Load([2]string{key, value}); known {
		return sealed.(string)
	}
	sealed := value
	if !IsSealed(value) && Value(key, value) != value {
		sealed = Hidden + " " + Digest(s.Salt+"/"+key, value)
	}
	s.sealed.Store([2]string{key, value}, sealed)
	return sealed
}

// IsSealed reports whether a value came from [Sealer.Seal].
func IsSealed(value string) bool { return strings.HasPrefix(value, sealPrefix) }
