package inspector

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/input"
	"github.com/daytwo/daytwo/internal/progress"
)

// Directory is a node's configuration files.
type Directory struct {
	// Path is a directory such as /etc/rancher/rke2, or a config file. Drop-ins are
	// read from beside the file, as the distribution reads them.
	Path string
	// Create accepts that there is no file yet. The directory must exist.
	Create   bool
	Progress daytwo.Progress
}

// Observe reads config.yaml and its drop-ins. Set the result's Version and Role.
func (d Directory) Observe(context.Context) (cloudprovider.Config, error) {
	files, err := d.read()
	if err != nil {
		return cloudprovider.Config{}, err
	}
	return cloudprovider.DecodeConfig(files...)
}

func (d Directory) mainFile() string {
	path := filepath.Clean(d.Path)
	if info, err := os.Stat(path); err != nil || !info.IsDir() {
		return path
	}
	if file, isDropIns := strings.CutSuffix(path, ".yaml.d"); isDropIns {
		return file + ".yaml"
	}
	return filepath.Join(path, "config.yaml")
}

// read returns the main file first, even if only drop-ins exist.
func (d Directory) read() ([]daytwo.File, error) {
	path := d.mainFile()
	main, err := daytwo.ReadFile(path)
	missing := errors.Is(err, fs.ErrNotExist)
	if missing {
		main.Name = path
	} else if err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(path + ".d")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := []daytwo.File{main}
	for _, entry := range entries {
		if !entry.IsDir() && isYAML(entry.Name()) {
			file, err := daytwo.ReadFile(filepath.Join(path+".d", entry.Name()))
			if err != nil {
				return nil, err
			}
			files = append(files, file)
		}
	}
	if missing && len(files) == 1 {
		// A mistyped directory must not become a file.
		if _, err := os.Stat(filepath.Dir(path)); err != nil || !d.Create || !isYAML(path) {
			return nil, input.Errorf("there is no %s, and no drop-in beside it", path)
		}
	}
	return files, nil
}

func isYAML(name string) bool {
	return slices.Contains([]string{".yaml", ".yml"}, strings.ToLower(filepath.Ext(name)))
}

// Apply makes a plan's changes. Each file is replaced atomically and keeps its mode
// and owner. Nothing is restarted, and the plan's manifests are not installed.
func (d Directory) Apply(ctx context.Context, plan cloudprovider.SetupPlan) error {
	if err := plan.Err(); err != nil {
		return err
	}
	files, fresh, err := d.planAgain(plan)
	if err != nil {
		return err
	}
	if err := progress.Within(fresh.Plan, plan.Plan); err != nil {
		return err
	}
	for _, change := range fresh.Changes {
		if !slices.Contains(plan.Changes, change) {
			return fmt.Errorf("%w: %s in %s is no longer as it was", daytwo.ErrPlanChanged, change.Key, change.Layer)
		}
	}
	// Every edit is worked out before the first file is written.
	var writes []func() error
	for _, step := range fresh.Steps {
		_, name, _ := strings.Cut(step.Object, "/")
		file := daytwo.File{Name: name}
		if i := slices.IndexFunc(files, func(f daytwo.File) bool { return f.Name == name }); i >= 0 {
			file = files[i]
		}
		edited, err := cloudprovider.EditFile(file, fresh.Changes)
		if err != nil {
			return err
		}
		writes = append(writes, func() error { return replace(file, edited) })
	}
	for i, write := range writes {
		if err := ctx.Err(); err != nil {
			return err
		}
		if err := progress.Do(d.Progress, fresh.Steps[i], write); err != nil {
			return err
		}
	}
	if _, fresh, err = d.planAgain(plan); err == nil && !fresh.Empty() {
		return fmt.Errorf("%w: the files were changed meanwhile", daytwo.ErrPlanChanged)
	}
	return err
}

func (d Directory) planAgain(plan cloudprovider.SetupPlan) ([]daytwo.File, cloudprovider.SetupPlan, error) {
	if d.Path == "-" {
		return nil, plan, input.Errorf("standard input cannot be edited; give the file's path")
	}
	files, err := d.read()
	if err != nil {
		return nil, plan, err
	}
	config, err := cloudprovider.DecodeConfig(files...)
	if err != nil {
		return nil, plan, err
	}
	config.Version, config.Role = plan.Version, plan.Role
	fresh, err := cloudprovider.PlanSetup(config, plan.Options)
	return files, fresh, err
}
