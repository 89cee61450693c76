// Package fault tests a real escrowmq process through what can befall it: signals, kills under
// load, deleted and damaged files, and set-ups that it must refuse.
//
// A killed process leaves the page cache intact, so nothing here can show a missing sync.
package fault
