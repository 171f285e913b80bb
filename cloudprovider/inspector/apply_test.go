package inspector_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/cloudprovider/inspector"
	"github.com/daytwo/daytwo/internal/testkit"
	"github.com/daytwo/daytwo/internal/testkit/faults"
)

func save(t testkit.T, path, text string) {
	t.Helper()
	testkit.NoError(t, os.WriteFile(path, []byte(text), 0o600))
}

func text(t testkit.T, path string) string { return string(testkit.File(t, path).Data) }

func TestFaultsDirectory(t *testing.T) {
	t.Parallel()
	const comment = "# somebody's comment\n"
	faults.Sweep(t, func(t *testing.T) faults.World[map[string]string] {
		d := inspector.Directory{Path: write(t, threeFiles)}
		approved := plan(t, d, cloudprovider.SetupOptions{})
		return faults.World[map[string]string]{
			Run: func(ctx context.Context, wrap faults.Wrap) error {
				err := d.Through(ctx, wrap).Apply(ctx, approved)
				if err != nil {
					now, run := state(t, d.Path), testkit.ErrorAs[*daytwo.ApplyError](t, err)
					for name, before := range threeFiles {
						if strings.HasSuffix(now[name], before) {
							testkit.Lacks(t, fmt.Sprint(run.Done), name+" ")
						} else {
							testkit.Lacks(t, fmt.Sprint(run.Left), name+" ")
						}
					}
				}
				return err
			},
			State: func() map[string]string {
				files := state(t, d.Path)
				for name := range files {
					files[name] = strings.Replace(files[name], comment, "", 1)
				}
				return files
			},
			Meddle: func(write faults.Request) func() error {
				save(t, write.URI, comment+text(t, write.URI))
				return func() error {
					if now := text(t, write.URI); !strings.Contains(now, comment) {
						return fmt.Errorf("%s is %q", write.URI, now)
					}
					return nil
				}
			},
		}
	})
}

func TestAFailedApplySaysWhatItLeft(t *testing.T) {
	d := inspector.Directory{Path: write(t, threeFiles)}
	approved, dropIns := plan(t, d, cloudprovider.SetupOptions{}), filepath.Join(d.Path, "config.yaml.d")
	broken := d
	broken.Progress = func(e daytwo.Event) {
		if e.Phase == daytwo.Started && e.Object == approved.Steps[1].Object {
			testkit.NoError(t, os.Rename(dropIns, dropIns+".away"))
			save(t, dropIns, "")
		}
	}
	err := broken.Apply(t.Context(), approved)
	run := testkit.ErrorAs[*daytwo.ApplyError](t, err)
	testkit.Equal(t, run.Done, approved.Steps[:1])
	testkit.Contains(t, err.Error(), "not a directory", "do not restart the node's service")
	testkit.Contains(t, run.Undo, "- disable-cloud-controller: true")
	testkit.Equal(t, append(run.InDoubt, run.Left...), approved.Steps[1:])
}

func TestAWriterThatUndoesTheEditEndsTheRun(t *testing.T) {
	d := inspector.Directory{Path: write(t, map[string]string{"config.yaml": "token: t\n"})}
	approved := plan(t, d, cloudprovider.SetupOptions{})
	d.Progress = func(daytwo.Event) { save(t, filepath.Join(d.Path, "config.yaml"), "token: t\n") }
	testkit.Contains(t, fmt.Sprint(d.Apply(t.Context(), approved)), "does not last")
}

func TestAnEditThatIsNoLongerNeededIsNoSuccess(t *testing.T) {
	d := inspector.Directory{Path: write(t, threeFiles)}
	approved := plan(t, d, cloudprovider.SetupOptions{})
	other := inspector.Directory{Path: write(t, threeFiles)}
	testkit.NoError(t, other.Apply(t.Context(), plan(t, other, cloudprovider.SetupOptions{})))
	testkit.ErrorIs(t, other.Apply(t.Context(), approved), daytwo.ErrPlanChanged, "is not done")

	// A later file now hides the entry that the plan removes.
	save(t, filepath.Join(d.Path, "config.yaml.d/30.yaml"), "kubelet-arg: v=4\n")
	before := state(t, d.Path)
	testkit.ErrorIs(t, d.Apply(t.Context(), approved), daytwo.ErrPlanChanged, "CSIMigrationAWS", "is not done")
	testkit.Equal(t, state(t, d.Path), before)
}

// The last of the two entries wins, and that decides what the drop-in needs.
func TestAResumeKnowsTheOrderThatAListHad(t *testing.T) {
	d := inspector.Directory{Path: write(t, map[string]string{
		"config.yaml":           "kube-controller-manager-arg: [cloud-provider=external, cloud-provider=aws]\n",
		"config.yaml.d/10.yaml": "kubelet-arg+: []\n",
	})}
	approved := plan(t, d, cloudprovider.SetupOptions{})
	testkit.NoError(t, d.Apply(t.Context(), approved))
	testkit.NoError(t, d.Apply(t.Context(), approved))
}

func TestAnEntryThatComesToLightIsNoSuccess(t *testing.T) {
	d := inspector.Directory{Path: write(t, map[string]string{
		"config.yaml":           "cloud-provider-name: external\nkubelet-arg: feature-gates=CSIMigrationAWS=false\n",
		"config.yaml.d/10.yaml": "kubelet-arg: cloud-provider=aws\n",
	})}
	approved := plan(t, d, cloudprovider.SetupOptions{})
	testkit.NoError(t, d.Apply(t.Context(), approved))
	save(t, filepath.Join(d.Path, "config.yaml.d/10.yaml"), "")
	testkit.ErrorIs(t, d.Apply(t.Context(), approved), daytwo.ErrPlanChanged, "CSIMigrationAWS")
}

func TestAHiddenValueBinds(t *testing.T) {
	const file = "cloud-provider-name: azure\ncloud-provider-config: 'password = %s'\n"
	d := inspector.Directory{Path: write(t, map[string]string{"config.yaml": fmt.Sprintf(file, "hunter2")})}
	path := filepath.Join(d.Path, "config.yaml")
	config, err := d.Observe(t.Context())
	testkit.NoError(t, err)
	config.Version = "1.23"
	approved, err := cloudprovider.PlanSetup(config, cloudprovider.SetupOptions{
		Cloud: cloudprovider.Azure, InTree: true, Values: cloudprovider.Values{CloudConfig: "/etc/azure.json"},
	})
	testkit.NoError(t, err)

	save(t, path, fmt.Sprintf(file, "hunter3"))
	err = d.Apply(t.Context(), testkit.ViaJSON(t, approved))
	testkit.ErrorIs(t, err, daytwo.ErrPlanChanged, "cloud-provider-config")
	testkit.Lacks(t, testkit.JSON(t, approved)+err.Error(), "hunter")
	testkit.Equal(t, text(t, path), fmt.Sprintf(file, "hunter3"))

	save(t, path, fmt.Sprintf(file, "hunter2")+"token: added since\n")
	testkit.NoError(t, d.Apply(t.Context(), approved))
	testkit.Contains(t, text(t, path), "/etc/azure.json")
}

func TestPlansOfTheFirstRelease(t *testing.T) {
	dir := t.TempDir()
	testkit.NoError(t, os.CopyFS(dir, os.DirFS("testdata/v1")))
	t.Chdir(dir)
	applyStored := func(name, path string) error {
		var stored cloudprovider.SetupPlan
		testkit.NoError(t, json.Unmarshal(testkit.File(t, name).Data, &stored))
		return inspector.Directory{Path: path}.Apply(t.Context(), stored)
	}
	before := state(t, ".")
	testkit.ErrorIs(t, applyStored("setup-hidden.json", "secret"), daytwo.ErrPlanChanged, "review a new plan")
	testkit.Equal(t, state(t, "."), before)

	testkit.NoError(t, applyStored("setup.json", "rke2"))
	testkit.Equal(t, text(t, "rke2/config.yaml.d/10-gates.yaml"), "kubelet-arg: [v=2]\n")
}

func drawFile(t *rapid.T) string {
	entries := rapid.SliceOfN(rapid.SampledFrom([]string{
		"v=2", "cloud-provider=aws", "cloud-provider=external", "feature-gates=RotateKubeletServerCertificate=true", "feature-gates=CSIMigrationAWS=true",
		"feature-gates=CSIMigrationAWS=false", `"feature-gates=RotateKubeletServerCertificate=true,DisableKubeletCloudCredentialProviders=false"`,
	}), 0, 3)
	var file strings.Builder
	file.WriteString(rapid.SampledFrom([]string{"", "cloud-provider-name: aws\n", "cloud-provider-name: external\n", "node-name: a\n"}).Draw(t, "name"))
	for _, key := range []string{"kubelet-arg", "kube-controller-manager-arg"} {
		if form := rapid.SampledFrom([]string{"", "%s: [%s]\n", "%s+: [%s]\n"}).Draw(t, "form"); form != "" {
			fmt.Fprintf(&file, form, key, strings.Join(entries.Draw(t, key), ", "))
		}
	}
	return file.String()
}

// Whatever happens to the files after the review, an apply writes nothing or only what was
// approved. If nothing happens to them, it finishes, wherever an earlier run has stopped.
func TestAPlanBinds(t *testing.T) {
	t.Parallel()
	d, outcomes := inspector.Directory{Path: write(t, map[string]string{"config.yaml.d/10.yaml": ""})}, map[string]int{}
	paths := []string{filepath.Join(d.Path, "config.yaml"), filepath.Join(d.Path, "config.yaml.d/10.yaml")}
	rapid.Check(t, func(t *rapid.T) {
		outcomes["drawn"]++
		if err := os.Remove(filepath.Join(d.Path, "config.yaml.d/60.yaml")); !errors.Is(err, fs.ErrNotExist) {
			testkit.NoError(t, err)
		}
		for _, path := range paths {
			backups, _ := filepath.Glob(path + ".*.bak")
			for _, backup := range backups {
				testkit.NoError(t, os.Remove(backup))
			}
			save(t, path, drawFile(t))
		}
		version := rapid.SampledFrom([]string{"1.22", "1.24", "1.26", "1.29", "1.32", "1.28+k3s"}).Draw(t, "version")
		o := cloudprovider.SetupOptions{
			Cloud: cloudprovider.AWS, InTree: version < "1.27" && rapid.Bool().Draw(t, "in-tree"),
			DropIn: rapid.SampledFrom([]string{"", "60.yaml"}).Draw(t, "drop-in"), Allow: []daytwo.Allowance{{Code: cloudprovider.CodeMigrationNeeded}},
		}
		planNow := func() cloudprovider.SetupPlan {
			config, err := d.Observe(t.Context())
			testkit.NoError(t, err)
			config.Version = version
			plan, err := cloudprovider.PlanSetup(config, o)
			testkit.NoError(t, err)
			return plan
		}
		approved := planNow()
		if approved.Err() != nil {
			return
		}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		stopped, writes := d, rapid.IntRange(0, 2).Draw(t, "writes of an earlier run")
		stopped.Progress = func(e daytwo.Event) {
			if e.Phase == daytwo.Done && e.Action == cloudprovider.ActionConfigure {
				if writes--; writes == 0 {
					cancel()
				}
			}
		}
		if writes > 0 {
			if err := stopped.Apply(ctx, approved); err != nil {
				testkit.ErrorIs(t, err, context.Canceled)
				outcomes["half way"]++
			}
		}
		meddled := rapid.Bool().Draw(t, "meddled")
		if meddled {
			save(t, rapid.SampledFrom(paths).Draw(t, "file"), drawFile(t))
		}
		before := state(t, d.Path)
		err := d.Apply(t.Context(), approved)
		if meddled && err != nil {
			if !errors.Is(err, daytwo.ErrBlocked) {
				testkit.ErrorIs(t, err, daytwo.ErrPlanChanged)
			}
			testkit.Equal(t, state(t, d.Path), before)
			outcomes["refused"]++
			return
		}
		testkit.NoError(t, err)
		outcomes["applied"]++
		testkit.Equal(t, cloudprovider.Diff(planNow().Changes), "")
		after := state(t, d.Path)
		for name := range after {
			onlyApproved(t, approved, filepath.Join(d.Path, name), before[name], after[name])
		}
		testkit.NoError(t, d.Apply(t.Context(), approved))
		testkit.Equal(t, state(t, d.Path), after)
	})
	t.Log(outcomes)
	for outcome, share := range map[string]int{"applied": 4, "refused": 10, "half way": 20} {
		testkit.Between(t, outcomes[outcome], outcomes["drawn"]/share, outcomes["drawn"])
	}
}

// onlyApproved requires that each entry that a file has lost or gained is in the plan.
func onlyApproved(t testkit.T, approved cloudprovider.SetupPlan, path, before, after string) {
	gained := map[[2]string]int{}
	for by, modeAndText := range map[int]string{-1: before, 1: after} {
		_, text, _ := strings.Cut(modeAndText, " ")
		config, err := cloudprovider.DecodeConfig(daytwo.File{Name: path, Data: []byte(text)})
		testkit.NoError(t, err)
		for key, entries := range config.Layers[0].Settings {
			for _, entry := range entries {
				gained[[2]string{key, entry}] += by
			}
		}
	}
	var shown []cloudprovider.Change
	for _, change := range approved.Changes {
		if change.Layer == path {
			shown = append(shown, change)
		}
	}
	for entry, by := range gained {
		if by != 0 {
			testkit.Contains(t, cloudprovider.Diff(shown), fmt.Sprintf("%s %s: %s\n", map[bool]string{true: "+", false: "-"}[by > 0], entry[0], entry[1]))
		}
	}
}
