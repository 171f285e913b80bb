// Package fingerprint reduces values to what tells them apart.
package fingerprint

import (
	"crypto/sha256"
	"encoding/pem"
	"fmt"
)

// Of is a short digest. Saved snapshots and records hold it, so it cannot change.
func Of(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data))[:16] }

// Certificates identifies each certificate of a PEM bundle.
func Certificates(bundle []byte) []string {
	var prints []string
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		prints = append(prints, Of(block.Bytes))
	}
	return prints
}
