// Package scale fills real brokers to the sizes that EscrowMQ is built for, checks that they still answer rightly, and
// logs how fast and in how much memory. It asserts no speed. "make scale" runs it, and it needs 20 GiB of disk.
//
// ESCROWMQ_SCALE_DURATION, such as 5m, shortens the hour of mixed load. It needs three minutes to level off.
package scale
