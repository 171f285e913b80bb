//go:build unix

package diskfile

import (
	"io/fs"
	"os"
	"syscall"
)

func copyOwner(from fs.FileInfo, to *os.File) error {
	stat := from.Sys().(*syscall.Stat_t)
	return to.Chown(int(stat.Uid), int(stat.Gid))
}
