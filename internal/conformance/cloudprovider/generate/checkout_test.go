package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
)

func TestAVersionIsUnpackedFromItsTag(t *testing.T) {
	repository := t.TempDir()
	for _, dir := range []string{"cmd", "pkg", "plugin", "staging/src/k8s.io/apiserver", "staging/src/k8s.io/apiextensions-apiserver", "staging/src/k8s.io/component-base"} {
		testkit.NoError(t, os.MkdirAll(filepath.Join(repository, dir), 0o755))
		testkit.NoError(t, os.WriteFile(filepath.Join(repository, dir, "name"), []byte(dir), 0o644))
	}
	for _, command := range []string{"init -q", "add -A", "-c user.name=test -c user.email=test@example.com commit -qm test", "tag v1.19.2"} {
		testkit.NoError(t, exec.Command("git", append([]string{"-C", repository}, strings.Fields(command)...)...).Run())
	}
	dirs, err := clone(repository).unpack(t.Context(), version{19, 2}, t.TempDir())
	testkit.NoError(t, err)
	testkit.Equal(t, string(testkit.File(t, dirs["kubernetes"]+"/pkg/name").Data), "pkg")
	testkit.Equal(t, string(testkit.File(t, dirs["apiserver"]+"/name").Data), "staging/src/k8s.io/apiserver")
	_, err = clone(repository).unpack(t.Context(), version{19, 3}, t.TempDir())
	testkit.ErrorIs(t, err, errNoTag)
}
