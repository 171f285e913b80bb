package secret

import (
	"encoding/base64"

	"golang.org/x/crypto/argon2"
)

// Digest stands for a secret in a stored plan, so that the plan binds it without
// holding it. The salt names the place, with the object's UID if it has one: planners
// draw no random numbers. It is slow on purpose, so digest an object's secrets together.
func Digest(salt, value string) string {
	const passes, kibibytes, threads, length = 5, 7 << 10, 1, 16 // one of OWASP's settings for Argon2id
	key := argon2.IDKey([]byte(value), []byte("daytwo.io/"+salt), passes, kibibytes, threads, length)
	return "argon2id:" + base64.RawURLEncoding.EncodeToString(key)
}
