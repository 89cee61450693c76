//go:build !linux

package vfs

import "os"

func (osFS) OpenForReading(path string) (ReadableFile, error) {
	file, err := os.Open(path)
	return Plain{file}, err
}

func (osFS) Uncache(string, Extent) {}
