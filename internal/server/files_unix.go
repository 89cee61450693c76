//go:build unix

package server

import (
	"math"
	"syscall"
)

// maxFiles returns how many descriptors the process may have. Go has raised the soft limit to the hard one.
func maxFiles() int64 {
	var limit syscall.Rlimit
	if syscall.Getrlimit(syscall.RLIMIT_NOFILE, &limit) != nil {
		return math.MaxInt32
	}
	return int64(min(limit.Cur, math.MaxInt32))
}
