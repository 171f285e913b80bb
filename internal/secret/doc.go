// Package secret is the one policy that keeps secrets out of what is printed and stored.
// Judges see raw values, and call it on the way out:
//
//   - [Value] for a user's value under a key, [Flag], [Env] and [URL] for those;
//   - [Text] and [Error] for sentences, which may quote any of these;
//   - [Tree] for decoded JSON, [Plain] for an export, and [Format] for a type's fmt.Formatter;
//   - [Digest] where a stored plan must bind what it does not show.
//
// Each returns ordinary input unchanged, so comparing the two tells whether there is a secret.
package secret

// Hidden stands in for a secret, or for the secret part of a text.
const Hidden = "(hidden)"
