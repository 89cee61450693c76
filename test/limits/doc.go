// Package limits takes real processes to their limits: of counts, of memory and of their disks.
package limits
