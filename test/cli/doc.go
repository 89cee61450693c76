// Package cli tests the commands that look after a cluster, and client/admin through them.
// Each test runs the real binary against two broker groups of its own.
package cli
