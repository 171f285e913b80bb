package inspector

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/daytwo/daytwo"
	"github.com/daytwo/daytwo/internal/diskfile"
	"github.com/daytwo/daytwo/internal/input"
)

// storage is every read and write of a [Directory].
type storage interface {
	ReadFile(path string) (daytwo.File, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	Replace(old daytwo.File, data []byte) (backup string, err error)
}

type disk struct{}

func (disk) ReadFile(path string) (daytwo.File, error) { return daytwo.ReadFile(path) }

func (disk) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

// Replace swaps a file's content in one step, if it is still as it was read, and leaves
// the old content beside it. It follows links. A new file is private, since these files
// come to hold tokens.
func (disk) Replace(old daytwo.File, data []byte) (backup string, err error) {
	path, err := filepath.EvalSymlinks(old.Name)
	isNew := errors.Is(err, fs.ErrNotExist)
	if isNew {
		if path, err = old.Name, refuseDangling(old.Name); err == nil {
			err = os.MkdirAll(filepath.Dir(path), 0o755)
		}
	}
	if err != nil {
		return "", err
	}
	err = diskfile.Replace(path, old.Data, data, func() (err error) {
		if !isNew {
			backup, err = backUp(path, old.Data)
		}
		return err
	})
	return backup, err
}

// backUp never replaces an earlier backup, and makes no second one of the same content. The
// name does not end in .yaml, so neither RKE2 nor K3s loads it.
func backUp(path string, data []byte) (string, error) {
	for number := 1; ; number++ {
		name := fmt.Sprintf("%s.daytwo-%d.bak", path, number)
		switch info, err := os.Lstat(name); {
		case errors.Is(err, fs.ErrNotExist):
			return name, diskfile.WriteBeside(path, data, func(temporary string) error { return os.Rename(temporary, name) })
		case err != nil:
			return "", err
		case info.Mode().IsRegular():
			if earlier, err := os.ReadFile(name); err == nil && bytes.Equal(earlier, data) {
				return name, nil
			}
		}
	}
}

// refuseDangling tells a link to nothing, as to a disk that is not mounted, from a missing file.
func refuseDangling(paths ...string) error {
	for _, path := range paths {
		target, notLink := os.Readlink(path)
		if _, err := os.Stat(path); notLink == nil && errors.Is(err, fs.ErrNotExist) {
			return input.Errorf("%s is a link to %s, which does not exist; restore that, or remove the link", path, target)
		}
	}
	return nil
}
