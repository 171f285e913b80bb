package main

import (
	"bytes"
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/checkup"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/script"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"doctor": main, "kubectl-doctor": main})
}

func TestOffline(t *testing.T) {
	t.Parallel()
	script.Run(t, "testdata/offline")
}

// run returns a program's exit status, its JSON, and all that it printed.
func run(t testing.TB, program string, args ...string) (int, checkup.Report, string) {
	t.Helper()
	var stdout, stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, append(args, "-o", "json")...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	_ = cmd.Run() // the exit status is returned
	var report checkup.Report
	if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
		t.Fatalf("%s %s: %v\n%s", program, args, err, &stderr)
	}
	return cmd.ProcessState.ExitCode(), report, stdout.String() + stderr.String()
}

// sameFindings holds doctor against the packages' own programs, which are in bin.
func sameFindings(t *testing.T, bin string) {
	manifests, err := filepath.Glob("../../cloudprovider/testdata/manifests/*.yaml")
	testkit.NoError(t, err)
	commands := []string{
		"initnode status -f ../tour/samples/initnode.yaml", "nodeprops sync -f ../tour/samples/nodeprops.yaml",
		"cloudprovider check -f ../tour/samples/cloudprovider.yaml --upgrade-to 1.27", "cloudprovider check -f testdata/fleet.yaml --upgrade-to 1.34",
	}
	for _, file := range manifests {
		commands = append(commands, "cloudprovider check -f "+file+" --upgrade-to 1.34")
	}
	compared := 0
	for _, command := range commands {
		words := strings.Fields(command)
		status, own, _ := run(t, filepath.Join(bin, words[0]), words[1:]...)
		doctorStatus, all, _ := run(t, "doctor", words[2:]...)
		testkit.Equal(t, doctorStatus, status)
		compared += len(own.Findings)
		for _, f := range own.Findings {
			if !slices.ContainsFunc(all.Findings, func(other checkup.Finding) bool { return other.Finding == f.Finding && other.Command != "" }) {
				t.Errorf("%s finds, and doctor does not: %s", command, daytwo.Plan{Findings: []daytwo.Finding{f.Finding}})
			}
		}
	}
	testkit.Between(t, compared, len(commands), 1000)
}

// programs builds the programs that doctor's report names, and returns a PATH that has them.
func programs(t *testing.T, kubectl string) (bin, path string) {
	bin = t.TempDir()
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "../initnode", "../nodeprops", "../cloudprovider").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return bin, strings.Join([]string{bin, filepath.Dir(kubectl), os.Getenv("PATH")}, string(os.PathListSeparator))
}
