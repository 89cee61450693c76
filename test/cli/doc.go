// Package cli tests the commands that look after a cluster, the scripts over them, and client/admin through both.
// Each test runs the real binary against servers of its own.
package cli
