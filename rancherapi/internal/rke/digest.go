package rke

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/daytwo/daytwo/internal/secret"
)

// The formats of a credential's digest. The first release stored a plain SHA-256.
const quickDigest, saltedDigest = "v1:", "v2:"

// Digest is stored beside a credential's secrets, which Rancher never shows again. The place
// makes its salt, which it holds, so that it stays good when the server gets another name.
func Digest(place, name string, secrets map[string]string) string {
	return salted(fmt.Sprintf("%.12x", sha256.Sum256([]byte(place+"/"+name))), name, secrets)
}

func salted(salt, name string, secrets map[string]string) string {
	return saltedDigest + salt + ":" + secret.Digest(salt, digested(name, secrets))
}

func digested(name string, secrets map[string]string) string {
	data, _ := json.Marshal(secrets) // sorted, and strings cannot fail
	return name + string(data)
}

// KnownDigest reports whether this release can check a stored digest.
func KnownDigest(stored string) bool {
	return strings.HasPrefix(stored, quickDigest) || strings.HasPrefix(stored, saltedDigest)
}

// DigestFits reports whether a stored digest is of these secrets.
func DigestFits(stored, name string, secrets map[string]string) bool {
	if rest, ok := strings.CutPrefix(stored, saltedDigest); ok {
		salt, _, _ := strings.Cut(rest, ":")
		return stored == salted(salt, name, secrets)
	}
	return stored == fmt.Sprintf("%s%x", quickDigest, sha256.Sum256([]byte(digested(name, secrets))))
}
