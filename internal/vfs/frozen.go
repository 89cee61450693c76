package vfs

import "os"

// Frozen reads the real file system, and takes every change to it for done without making it.
// So code that recovers or rebuilds as it goes can be run on files that must stay as they are.
var Frozen FS = frozenFS{}

type frozenFS struct {
	osFS
}

func (frozenFS) Create(string) (File, error) { return frozenFS{}.Open(os.DevNull) }
func (frozenFS) Remove(string) error         { return nil }
func (frozenFS) Rename(string, string) error { return nil }
func (frozenFS) MakeDir(string) error        { return nil }
func (frozenFS) SyncDir(string) error        { return nil }

func (frozenFS) Open(path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	return frozenFile{osFile{file}}, nil
}

type frozenFile struct {
	osFile
}

func (frozenFile) WriteAt(data []byte, _ int64) (int, error) { return len(data), nil }
func (frozenFile) Truncate(int64) error                      { return nil }
func (frozenFile) Sync() error                               { return nil }
