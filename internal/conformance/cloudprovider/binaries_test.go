// Package conformance holds package cloudprovider, and its table of names, to the real Kubernetes binaries.
package conformance

import (
	"strings"
	"testing"

	"github.com/daytwo/daytwo/cloudprovider/internal/conformance/binaries"
	"github.com/daytwo/daytwo/internal/testkit"
)

// versions is a minor from each side of every change to the cloud's gates and flags.
var versions = []string{"1.23.6", "1.24.3", "1.25.3", "1.29.4", "1.30.3", "1.31.4", "1.33.4", "1.34.3"}

var components = []string{binaries.APIServer, binaries.ControllerManager, binaries.Scheduler, binaries.Kubelet}

// programs is one version's binaries, which fail the test if they cannot be run.
type programs struct{ binaries.Set }

func install(t *testing.T, version string) programs {
	set, err := binaries.Install(t.Context(), version)
	testkit.NoError(t, err)
	return programs{set}
}

func (p programs) parses(t *testing.T, component string, args ...string) (output string, accepted bool) {
	t.Helper()
	output, accepted, err := p.Parses(t.Context(), component, args...)
	testkit.NoError(t, err)
	return output, accepted
}

// validates reports whether the API server has nothing against its provider.
func (p programs) validates(t *testing.T, args ...string) (output string, accepted bool) {
	t.Helper()
	output, reached, err := p.Validates(t.Context(), args...)
	testkit.NoError(t, err)
	_, errs, _ := strings.Cut(output, "--etcd-servers must be specified")
	return output, reached && !strings.Contains(errs, "--cloud-provider")
}
