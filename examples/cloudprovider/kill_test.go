//go:build unix

package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/daytwo/daytwo/internal/testkit"
)

// The drop-in is a named pipe for a while, so the program stands still each time that it
// reads it. The last of those times is just before the rename that would replace it.
func TestAKilledApplyResumesWithTheSamePlan(t *testing.T) {
	t.Parallel()
	const gates = "kubelet-arg: [feature-gates=CSIMigrationAWS=true, v=2]\n"
	dir := t.TempDir()
	config, dropIn := filepath.Join(dir, "config.yaml"), filepath.Join(dir, "config.yaml.d", "10.yaml")
	command := func(args ...string) *exec.Cmd {
		return exec.CommandContext(t.Context(), "cloudprovider",
			append([]string{"configure", "--cloud", "aws", "--version", "1.32", "--config", dir}, args...)...)
	}
	copies := func() []string {
		names, err := filepath.Glob(filepath.Join(dir, "config.yaml.d", ".daytwo-*"))
		testkit.NoError(t, err)
		return names
	}
	newPipe := func() { // each serves one read
		testkit.NoError(t, os.Remove(dropIn))
		testkit.NoError(t, syscall.Mkfifo(dropIn, 0o600))
	}
	testkit.NoError(t, os.Mkdir(filepath.Dir(dropIn), 0o755))
	testkit.NoError(t, os.WriteFile(config, []byte("cloud-provider-name: aws\n"), 0o600))
	testkit.NoError(t, os.WriteFile(dropIn, []byte(gates), 0o600))
	plan := filepath.Join(t.TempDir(), "plan.json")
	testkit.NoError(t, command("--save-plan", plan).Run())

	newPipe()
	victim, ended := command("--plan", plan, "--apply"), make(chan error, 1)
	testkit.NoError(t, victim.Start())
	go func() { ended <- victim.Wait() }()
	for killed := false; !killed; {
		opened := make(chan *os.File, 1)
		go func() {
			pipe, _ := os.OpenFile(dropIn, os.O_WRONLY, 0) // a failure shows at the first use
			opened <- pipe
		}()
		select {
		case err := <-ended:
			t.Fatalf("the program ended by itself: %v", err)
		case pipe := <-opened:
			if killed = len(copies()) > 0; killed {
				testkit.NoError(t, victim.Process.Kill())
				testkit.Contains(t, testkit.ErrorAs[*exec.ExitError](t, <-ended).Error(), "killed")
			} else {
				newPipe()
				_, err := pipe.WriteString(gates)
				testkit.NoError(t, err)
			}
			testkit.NoError(t, pipe.Close())
		}
	}
	testkit.Contains(t, string(testkit.File(t, config).Data), "cloud-provider-name: external")
	testkit.NoError(t, os.Remove(dropIn))
	testkit.NoError(t, os.WriteFile(dropIn, []byte(gates), 0o600))

	testkit.NoError(t, command("--plan", plan, "--apply").Run())
	testkit.Equal(t, string(testkit.File(t, dropIn).Data), "kubelet-arg: [v=2]\n")
	testkit.Equal(t, copies(), nil)
}
