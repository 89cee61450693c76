//go:build !unix

package cli

import "os"

// keepOwner has nothing to do where a file takes its rights from its folder.
func keepOwner(*os.File, os.FileInfo) error { return nil }
