package rancherapi

import (
	"fmt"
	"maps"
	"slices"

	"github.com/daytwo/daytwo/internal/secret"
)

// Format hides the values from package fmt.
func (s Secrets) Format(out fmt.State, _ rune) {
	fmt.Fprint(out, slices.Sorted(maps.Keys(s)), " ", Hidden)
}

// Format hides the commands, and so the cluster's token, from package fmt.
func (Registration) Format(out fmt.State, _ rune) { fmt.Fprint(out, "registration ", Hidden) }

// Format hides the value from package fmt, unless the name is known to be harmless.
func (e EnvVar) Format(out fmt.State, _ rune) {
	fmt.Fprint(out, e.Name, "=", secret.Env(e.Name, e.Value))
}

// Format hides secrets from package fmt.
func (c Cluster) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c ClusterSpec) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c RKEConfig) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (v Values) Format(out fmt.State, _ rune) { secret.Format(out, v) }

// Format hides secrets from package fmt.
func (m Mirror) Format(out fmt.State, _ rune) { secret.Format(out, m) }

// Format hides secrets from package fmt.
func (m MachineConfig) Format(out fmt.State, _ rune) { secret.Format(out, m) }

// Format hides secrets from package fmt.
func (c Amazonec2Config) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c AzureConfig) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c DigitaloceanConfig) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c HarvesterConfig) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c LinodeConfig) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c OpenstackConfig) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c VmwarevsphereConfig) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c Amazonec2Credential) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c AzureCredential) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c DigitaloceanCredential) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c HarvesterCredential) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c LinodeCredential) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c OpenstackCredential) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c VmwarevsphereCredential) Format(out fmt.State, _ rune) { secret.Format(out, c) }

// Format hides secrets from package fmt.
func (c S3Credential) Format(out fmt.State, _ rune) { secret.Format(out, c) }
