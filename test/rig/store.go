package rig

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

// Segments returns the paths of the CommitLog's files, oldest first.
func (s *Server) Segments(t testing.TB) []string {
	t.Helper()
	paths, err := filepath.Glob(filepath.Join(s.StoreDir, "commitlog", "*.log"))
	Must(t, err)
	return paths
}

// Flip changes one bit of the text where it lies in the log, and returns that segment's path.
func (s *Server) Flip(t testing.TB, text string) string {
	t.Helper()
	for _, path := range s.Segments(t) {
		data, err := os.ReadFile(path)
		Must(t, err)
		if at := bytes.Index(data, []byte(text)); at >= 0 {
			data[at] ^= 0x08
			Must(t, os.WriteFile(path, data, 0o644))
			return path
		}
	}
	t.Fatalf("no segment holds %q", text)
	return ""
}
