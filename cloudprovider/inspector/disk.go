package inspector

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/daytwo/daytwo"
)

// storage is every read and write of a [Directory].
type storage interface {
	ReadFile(path string) (daytwo.File, error)
	ReadDir(path string) ([]fs.DirEntry, error)
	Replace(old daytwo.File, data []byte) error
}

type disk struct{}

func (disk) ReadFile(path string) (daytwo.File, error) { return daytwo.ReadFile(path) }

func (disk) ReadDir(path string) ([]fs.DirEntry, error) { return os.ReadDir(path) }

var errConflict = errors.New("the file was saved by somebody else meanwhile")

// temporaries must not end in .yaml, or a restart would read one as a drop-in.
const temporaries = ".daytwo-*.tmp"

// Replace swaps a file's content in one step, if it is still as it was read. A new
// file is private, since these files come to hold tokens.
func (disk) Replace(old daytwo.File, data []byte) error {
	path, err := filepath.EvalSymlinks(old.Name)
	if errors.Is(err, fs.ErrNotExist) {
		path, err = old.Name, os.MkdirAll(filepath.Dir(old.Name), 0o755)
	}
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	// A run that was killed has left a copy, tokens and all.
	leftovers, _ := fs.Glob(os.DirFS(dir), temporaries) // the pattern is valid
	for _, name := range leftovers {
		_ = os.Remove(filepath.Join(dir, name)) // what prevents this prevents the write too
	}
	temporary, err := os.CreateTemp(dir, temporaries)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temporary.Name()) }() // it is gone after the rename
	_, err = temporary.Write(data)
	if err := errors.Join(err, copyAccess(path, temporary), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	now, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if !bytes.Equal(now, old.Data) {
		return errConflict
	}
	return os.Rename(temporary.Name(), path)
}

func copyAccess(from string, to *os.File) error {
	info, err := os.Stat(from)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(copyOwner(info, to), to.Chmod(info.Mode()))
}
