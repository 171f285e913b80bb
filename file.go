package daytwo

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// MaxFileSize is the largest file that is read, in bytes. YAML, and files that people
// write, have lower limits.
const MaxFileSize = 1 << 30

// File is input for a decoder: a kubectl dump, a configuration or a manifest.
type File struct {
	// Name stands for the file in messages.
	Name string
	// Data is UTF-8, or UTF-16 with a byte order mark.
	Data []byte
}

// ReadFile reads a file of at most [MaxFileSize] bytes. The path "-" means
// standard input.
func ReadFile(path string) (File, error) {
	name, source := "standard input", os.Stdin
	if path != "-" {
		opened, err := os.Open(path)
		if err != nil {
			return File{}, err
		}
		defer opened.Close()
		name, source = path, opened
	}
	tooLarge := fmt.Errorf("%w: %s is larger than %d MiB; save only the kinds and the namespaces that the command needs, with kubectl get -o json",
		ErrInvalidInput, name, MaxFileSize>>20)
	var data []byte
	limited := io.LimitReader(source, MaxFileSize+1)
	info, err := source.Stat()
	switch {
	case err != nil || !info.Mode().IsRegular():
		data, err = io.ReadAll(limited)
	case info.Size() > MaxFileSize:
		return File{}, tooLarge
	default: // with room for all of it, nothing is copied
		buffer := bytes.NewBuffer(make([]byte, 0, info.Size()+bytes.MinRead))
		_, err = buffer.ReadFrom(limited)
		data = buffer.Bytes()
	}
	if err != nil {
		return File{}, err
	}
	if len(data) > MaxFileSize {
		return File{}, tooLarge
	}
	return File{Name: name, Data: data}, nil
}
