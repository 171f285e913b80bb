//go:build !unix

package diskfile

import (
	"io/fs"
	"os"
)

// On Windows a new file takes its access from its directory.
func copyOwner(fs.FileInfo, *os.File) error { return nil }
