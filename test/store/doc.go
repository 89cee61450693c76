// Package store tests backup, restore and the offline store commands, on real processes.
package store
