// Package diskfile replaces a user's file in one step, and keeps its mode and owner.
package diskfile

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// ErrConflict means that the file is no longer as it was read. It has been left alone.
var ErrConflict = errors.New("somebody else saved the file meanwhile")

// temporaries must not end in .yaml, or RKE2 and K3s would read one as a drop-in.
const temporaries = ".daytwo-*.tmp"

// Replace puts data in the place of old. The path must not be a link. If first is not nil,
// it is called once the file is known to be unchanged.
func Replace(path string, old, data []byte, first func() error) error {
	// A run that was killed has left a copy, tokens and all.
	leftovers, _ := fs.Glob(os.DirFS(filepath.Dir(path)), temporaries) // the pattern is valid
	for _, name := range leftovers {
		_ = os.Remove(filepath.Join(filepath.Dir(path), name)) // what prevents this prevents the write too
	}
	return WriteBeside(path, data, func(temporary string) error {
		now, err := os.ReadFile(path)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if !bytes.Equal(now, old) {
			return ErrConflict
		}
		if first != nil {
			if err := first(); err != nil {
				return err
			}
		}
		return os.Rename(temporary, path)
	})
}

// WriteBeside writes a temporary file with the mode and owner of the one at path, for place to rename.
func WriteBeside(path string, data []byte, place func(temporary string) error) error {
	temporary, err := os.CreateTemp(filepath.Dir(path), temporaries)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(temporary.Name()) }() // it is gone after the rename
	_, err = temporary.Write(data)
	if err := errors.Join(err, copyAccess(path, temporary), temporary.Sync(), temporary.Close()); err != nil {
		return err
	}
	return place(temporary.Name())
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
