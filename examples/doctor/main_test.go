package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/initnode"
	"github.com/daytwo/daytwo/internal/checkup"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/script"
	"github.com/daytwo/daytwo/nodeprops"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"doctor": main, "kubectl-doctor": main})
}

func TestOffline(t *testing.T) {
	t.Parallel()
	script.Run(t, "testdata/offline")
}

func TestASavedFileMixesWithADumpOfClusters(t *testing.T) {
	t.Parallel()
	snapshots, err := initnode.DecodeSnapshots(testkit.File(t, "../tour/samples/initnode.yaml"))
	testkit.NoError(t, err)
	saved, err := initnode.EncodeSnapshots(time.Now(), snapshots...)
	testkit.NoError(t, err)
	const cluster = "---\n{apiVersion: provisioning.cattle.io/v1, kind: Cluster, metadata: {namespace: fleet-default, name: %s}, " +
		"spec: {kubernetesVersion: v1.30.5+rke2r1, rkeConfig: {}}}\n"
	report, err := checkup.Files([]daytwo.File{{Name: "saved", Data: saved}, {Name: "dump", Data: fmt.Appendf(nil, cluster+cluster, "prod", "unsaved")}}, checkup.Options{})
	testkit.NoError(t, err)
	testkit.Equal(t, [][]string{report.Clusters[0].Checked, report.Clusters[1].Checked}, [][]string{{"init node", "settings"}, {"settings"}})
	testkit.Equal(t, results(report), map[string]checkup.Result{"fleet-default/prod": checkup.Warned, "fleet-default/unsaved": checkup.Partial})
}

func TestAHundredClustersFitAFewScreens(t *testing.T) {
	t.Parallel()
	var all checkup.Report
	for i := range 100 {
		name := fmt.Sprintf("fleet/c%d", i)
		origin := checkup.Origin{Cluster: name, Check: "Nodes", Command: "nodeprops sync --cluster " + name}
		all.Clusters = append(all.Clusters, &checkup.Cluster{Name: name})
		all.Gaps = append(all.Gaps, checkup.Gap{Unchecked: daytwo.Unchecked{What: "cloud", Why: name + " is down"}, Cluster: name, Failed: true})
		for n := range 20 {
			node := fmt.Sprintf("Node/w%d", n)
			all.Findings = append(all.Findings, checkup.Finding{Origin: origin,
				Finding: daytwo.Finding{Severity: daytwo.Warning, Code: "Common", Object: node, Message: node + " has a taint."}})
			all.Steps = append(all.Steps, checkup.Step{Origin: origin, Step: daytwo.Step{Action: "patch", Object: node, Description: "add a label"}})
		}
	}
	all.Findings = append(all.Findings, checkup.Finding{Origin: all.Findings[1999].Origin, Finding: daytwo.Finding{Severity: daytwo.Warning, Code: "Rare", Object: "Node/x"}})
	text := report{all, false}.details()
	testkit.Between(t, strings.Count(text, "\n"), 20, 80)
	testkit.Contains(t, text, "fleet/c0: Node/w0 and 1999 more", "the first of 100 clusters", "Rare  Node/x  in fleet/c99", "1990 more changes", "and 85 more): --verbose")
	testkit.Equal(t, strings.Count(report{all, true}.details(), "run: "), 4001)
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
			if f.Code == nodeprops.CodeInputUnknown && f.Severity == daytwo.Warning {
				f.Severity = daytwo.Info
			}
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
	if out, err := exec.CommandContext(t.Context(), "go", "build", "-o", bin, "../initnode", "../nodeprops", "../cloudprovider", "../rancherapi").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return bin, strings.Join([]string{bin, filepath.Dir(kubectl), os.Getenv("PATH")}, string(os.PathListSeparator))
}
