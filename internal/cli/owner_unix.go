//go:build unix

package cli

import (
	"os"
	"syscall"
)

func keepOwner(file *os.File, old os.FileInfo) error {
	owner := old.Sys().(*syscall.Stat_t)
	return file.Chown(int(owner.Uid), int(owner.Gid))
}
