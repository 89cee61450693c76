// Package scale fills real brokers to the sizes that EscrowMQ is built for, checks that they still answer rightly, and
// logs how fast and in how much memory. It asserts no speed. "make scale" runs it, and it needs 15 GiB of disk.
package scale
