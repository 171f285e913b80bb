package rke

import "github.com/daytwo/daytwo/internal/secret"

// IsSecretField reports whether Rancher keeps a cloud credential's field to itself. It
// shows the ID of an access key again.
func IsSecretField(field string) bool { return secret.Key(field) && field != "accessKey" }
