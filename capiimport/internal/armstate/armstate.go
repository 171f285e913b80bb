// Package armstate reads the provisioningState of an Azure resource.
package armstate

import (
	"slices"
	"strings"
)

// Busy reports whether an operation is under way.
func Busy(state string) bool {
	return !slices.Contains([]string{"", "succeeded", "failed", "canceled"}, strings.ToLower(state))
}
