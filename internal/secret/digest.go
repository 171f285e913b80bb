// Package secret keeps secrets out of what is printed and stored.
package secret

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"

	"golang.org/x/crypto/argon2"
	"k8s.io/utils/lru"
)

// recent spares an apply, which plans again after each write, the same slow work. It
// changes no result, and holds no secret.
var recent = lru.New(4096)

// Digest stands for a secret in a stored plan, so that the plan binds it without
// holding it. The salt names the place, with the object's UID if it has one: planners
// draw no random numbers. It is slow on purpose, so digest an object's secrets together.
func Digest(salt, value string) string {
	input := sha256.Sum256(fmt.Appendf(nil, "%q%s", salt, value))
	if digest, known := recent.Get(input); known {
		return digest.(string)
	}
	const passes, kibibytes, threads, length = 5, 7 << 10, 1, 16 // one of OWASP's settings for Argon2id
	key := argon2.IDKey([]byte(value), []byte("daytwo.io/"+salt), passes, kibibytes, threads, length)
	digest := "argon2id:" + base64.RawURLEncoding.EncodeToString(key)
	recent.Add(input, digest)
	return digest
}
