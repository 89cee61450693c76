// Package failover tests groups of real escrowmq processes, with stock clients, through changes of
// master: planned, automatic and forced. It also covers how brokers join, heal and leave, and what
// becomes of leases, POP and resets.
//
// No test asserts a speed. Run with -v, on a quiet machine and with -parallel 1, they log the pauses
// that clients see. Those that must wait for the stock client's 30 s cycles need ESCROWMQ_SOAK=1.
package failover
