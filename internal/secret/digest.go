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
	return "argon2id:" + base64.RawURLEncoding.EncodeToString(key)
}

// kibibytes, with five passes, is one of OWASP's settings for Argon2id.
var kibibytes uint32 = 7 << 10

// WeakenDigests is for the TestMain of a package whose tests make thousands of plans.
// Its digests then take no time, and match none that a program has stored.
func WeakenDigests() { kibibytes = 8 }

// Sealer hides values that a stored plan must bind one by one. It remembers its digests, and
// so the secrets: keep it for one job. The zero value is ready, and goroutines can share it.
type Sealer struct{ sealed sync.Map }

const sealPrefix = Hidden + " argon2id:"

// Seal returns an ordinary or a sealed value as it is, and a secret as [Hidden] and its digest.
func (s *Sealer) Seal(key, value string) string {
	if sealed, known := s.sealed.Load([2]string{key, value}); known {
		return sealed.(string)
	}
	sealed := value
	if !IsSealed(value) && Value(key, value) != value {
		sealed = Hidden + " " + Digest(key, value)
	}
	s.sealed.Store([2]string{key, value}, sealed)
	return sealed
}

// IsSealed reports whether a value came from [Sealer.Seal].
func IsSealed(value string) bool { return strings.HasPrefix(value, sealPrefix) }
