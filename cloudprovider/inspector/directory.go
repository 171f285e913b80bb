package inspector

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/cloudprovider"
	"github.com/daytwo/daytwo/internal/input"
)

// Directory is a node's configuration files.
type Directory struct {
	// Path is a directory such as /etc/rancher/rke2, or a config file. Drop-ins are
	// read from beside the file, as the distribution reads them.
	Path string
	// Create accepts that there is no file yet. The directory must exist.
	Create   bool
	Progress daytwo.Progress

	// storage is nil, except in tests that break it.
	storage storage
}

// Observe reads config.yaml and its drop-ins. Set the result's Version and Role.
func (d Directory) Observe(context.Context) (cloudprovider.Config, error) {
	files, err := d.read()
	if err != nil {
		return cloudprovider.Config{}, err
	}
	return cloudprovider.DecodeConfig(files...)
}

func (d Directory) disk() storage { return cmp.Or[storage](d.storage, disk{}) }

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
	if err := refuseDangling(path, path+".d"); err != nil {
		return nil, err
	}
	main, err := d.disk().ReadFile(path)
	missing := errors.Is(err, fs.ErrNotExist)
	if missing {
		main.Name = path
	} else if err != nil {
		return nil, err
	}
	entries, err := d.disk().ReadDir(path + ".d")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	files := []daytwo.File{main}
	for _, entry := range entries {
		if !entry.IsDir() && isYAML(entry.Name()) {
			name := filepath.Join(path+".d", entry.Name())
			file, err := d.disk().ReadFile(name)
			if err != nil {
				return nil, cmp.Or(refuseDangling(name), err)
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
