package secret

import (
	"encoding/base64"
	"strings"
	"sync"

	"golang.org/x/crypto/argon2"
)

// Digest stands for a secret in a stored plan, so that the plan binds it without
// holding it. The salt names the place, with the object's UID if it has one: planners
// draw no random numbers. It is slow on purpose, so digest an object's secrets together.
func Digest(salt, value string) string {
	const passes, threads, length = 5, 1, 16
	key := argon2.IDKey([]byte(value), []byte("daytwo.io/"+salt), passes, kibibytes, threads, length)
	return digestPrefix + base64.RawURLEncoding.EncodeToString(key)
}

const digestPrefix = "argon2id:"

// IsDigest reports whether a value came from [Digest].
func IsDigest(value string) bool { return strings.HasPrefix(value, digestPrefix) }

// kibibytes, with five passes, is one of OWASP's settings for Argon2id.
var kibibytes uint32 = 7 << 10

// WeakenDigests is for the TestMain of a package whose tests make thousands of plans.
// Its digests then take no time, and match none that a program has stored.
func WeakenDigests() { kibibytes = 8 }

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
