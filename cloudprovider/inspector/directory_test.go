package inspector_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/cloudprovider/inspector"
	"github.com/daytwo/daytwo/internal/testkit"
)

func write(t *testing.T, files map[string]string) string {
	dir := t.TempDir()
	for name, text := range files {
		path := filepath.Join(dir, name)
		testkit.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		testkit.NoError(t, os.WriteFile(path, []byte(text), 0o600))
		testkit.NoError(t, os.Chmod(path, 0o640))
	}
	return dir
}

// state holds the mode and text of each file but the backups.
func state(t testkit.T, dir string) map[string]string {
	files := map[string]string{}
	testkit.NoError(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && filepath.Ext(name) != ".bak" {
			info, _ := entry.Info()
			files[name] = fmt.Sprint(info.Mode(), " ", string(testkit.File(t, filepath.Join(dir, name)).Data))
		}
		return err
	}))
	return files
}

func plan(t *testing.T, d inspector.Directory, o cloudprovider.SetupOptions) cloudprovider.SetupPlan {
	t.Helper()
	config, err := d.Observe(t.Context())
	testkit.NoError(t, err)
	config.Version, o.Cloud = "v1.32.5+rke2r1", cloudprovider.AWS
	plan, err := cloudprovider.PlanSetup(config, o)
	testkit.NoError(t, err)
	return testkit.ViaJSON(t, plan)
}

// threeFiles needs an edit in each, and the name of the node depends on their order.
var threeFiles = map[string]string{
	"config.yaml":             "token: t # keep\nwrite-kubeconfig-mode: 0644\n",
	"config.yaml.d/10-a.yaml": "cloud-provider-name: aws\r\n",
	"config.yaml.d/20-b.YML":  `{"kubelet-arg": ["feature-gates=CSIMigrationAWS=true", "v=2"]}`,
}

func TestObserveFindsWhatTheDistributionReads(t *testing.T) {
	dir := write(t, map[string]string{
		"config.yaml.d/b.yml": "", "config.yaml.d/a.YAML": "", "config.yaml.d/c.bak": "[", "config.yaml.d/d.yaml/e.yaml": "[",
	})
	for _, path := range []string{"", "config.yaml", "config.yaml.d"} {
		config, err := inspector.Directory{Path: filepath.Join(dir, path)}.Observe(t.Context())
		testkit.NoError(t, err)
		var names []string
		for _, layer := range config.Layers {
			names = append(names, filepath.Base(layer.Name))
		}
		testkit.Equal(t, names, []string{"config.yaml", "a.YAML", "b.yml"})
	}
	empty := t.TempDir()
	for _, d := range []inspector.Directory{{Path: empty}, {Path: empty + "/rke", Create: true}, {Path: empty + "/a/config.yaml", Create: true}} {
		if _, err := d.Observe(t.Context()); !errors.Is(err, daytwo.ErrInvalidInput) {
			t.Errorf("%+v: got %v", d, err)
		}
	}
}

func TestApplyKeepsModesAndEverythingElse(t *testing.T) {
	d := inspector.Directory{Path: write(t, threeFiles)}
	before := state(t, d.Path)
	approved := plan(t, d, cloudprovider.SetupOptions{})
	testkit.Equal(t, state(t, d.Path), before)
	testkit.NoError(t, d.Apply(t.Context(), approved))
	testkit.Equal(t, state(t, d.Path), map[string]string{
		"config.yaml": "-rw-r----- token: t # keep\nwrite-kubeconfig-mode: 0644\n" +
			"node-name-from-cloud-provider-metadata: true\ndisable-cloud-controller: true\n",
		"config.yaml.d/10-a.yaml": "-rw-r----- cloud-provider-name: external\r\n",
		"config.yaml.d/20-b.YML":  `-rw-r----- {"kubelet-arg": ["v=2"]}`,
	})
	testkit.Equal(t, plan(t, d, cloudprovider.SetupOptions{}).Steps, []daytwo.Step{})
	testkit.NoError(t, d.Apply(t.Context(), approved))
}

func TestApplyCreatesPrivateFilesAndFollowsLinks(t *testing.T) {
	d := inspector.Directory{Path: t.TempDir(), Create: true}
	testkit.NoError(t, d.Apply(t.Context(), plan(t, d, cloudprovider.SetupOptions{DropIn: "60-cloud.yaml"})))
	files := state(t, d.Path)
	testkit.Equal(t, len(files), 1)
	testkit.Contains(t, files["config.yaml.d/60-cloud.yaml"], "-rw------- ")

	d.Path = write(t, map[string]string{"real.txt": "token: t\n"})
	testkit.NoError(t, os.Symlink("real.txt", filepath.Join(d.Path, "config.yaml")))
	testkit.NoError(t, d.Apply(t.Context(), plan(t, d, cloudprovider.SetupOptions{})))
	files = state(t, d.Path)
	testkit.Equal(t, files["config.yaml"][:1], "L")
	testkit.Contains(t, files["real.txt"], "cloud-provider-name: external")
}

func TestApplyRefusesWhatWasNotApproved(t *testing.T) {
	d := inspector.Directory{Path: write(t, threeFiles)}
	before, main := state(t, d.Path), filepath.Join(d.Path, "config.yaml")
	testkit.ErrorIs(t, d.Apply(t.Context(), plan(t, d, cloudprovider.SetupOptions{InTree: true})), daytwo.ErrBlocked)
	testkit.Equal(t, state(t, d.Path), before)

	approved := plan(t, d, cloudprovider.SetupOptions{})
	testkit.NoError(t, os.WriteFile(main, []byte("kube-scheduler-arg: feature-gates=CSIMigration=true\n"), 0o600))
	before = state(t, d.Path)
	testkit.ErrorIs(t, d.Apply(t.Context(), approved), daytwo.ErrPlanChanged)
	testkit.Equal(t, state(t, d.Path), before)
}

func TestAnEditLeavesAPrivateBackupThatIsNotLoaded(t *testing.T) {
	elsewhere := write(t, map[string]string{"real.yaml": "token: first\n"})
	target, d := filepath.Join(elsewhere, "real.yaml"), inspector.Directory{Path: write(t, map[string]string{"config.yaml.d/1.yaml": "kubelet-arg: cloud-provider=aws\n"})}
	testkit.NoError(t, os.Symlink(target, filepath.Join(d.Path, "config.yaml")))
	var events []daytwo.Event
	d.Progress = func(e daytwo.Event) { events = append(events, e) }
	for _, token := range []string{"first", "second", "second"} {
		save(t, target, "token: "+token+"\n")
		testkit.NoError(t, d.Apply(t.Context(), plan(t, d, cloudprovider.SetupOptions{})))
	}
	backups, err := filepath.Glob(filepath.Join(elsewhere, "*.bak"))
	testkit.NoError(t, err)
	testkit.Equal(t, backups, []string{target + ".daytwo-1.bak", target + ".daytwo-2.bak"})
	testkit.Equal(t, text(t, backups[0])+text(t, backups[1]), "token: first\ntoken: second\n")
	info, err := os.Stat(backups[0])
	testkit.NoError(t, err)
	testkit.Equal(t, info.Mode(), 0o640)
	testkit.Contains(t, fmt.Sprint(events), "the old content is in", "real.yaml.daytwo-1.bak", "1.yaml.daytwo-1.bak")

	config, err := d.Observe(t.Context())
	testkit.NoError(t, err)
	testkit.Equal(t, len(config.Layers), 2)
}

func TestADanglingLinkIsRefused(t *testing.T) {
	for _, name := range []string{"config.yaml", "config.yaml.d", "config.yaml.d/60.yaml"} {
		d := inspector.Directory{Path: t.TempDir(), Create: true}
		approved, link := plan(t, d, cloudprovider.SetupOptions{DropIn: "60.yaml"}), filepath.Join(d.Path, name)
		testkit.NoError(t, os.MkdirAll(filepath.Dir(link), 0o755))
		testkit.NoError(t, os.Symlink("unmounted", link))
		testkit.ErrorIs(t, d.Apply(t.Context(), approved), daytwo.ErrInvalidInput, name+" is a link to unmounted")
		target, err := os.Readlink(link)
		testkit.NoError(t, err)
		testkit.Equal(t, target, "unmounted")
	}
}
