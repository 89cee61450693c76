// Package sim runs the real store (CommitLog, Raft and state machine) on a simulated disk and
// clock, in one goroutine. A seed fixes the load and the faults, so a failure can be replayed:
//
//	go test ./test/sim -run 'TestPowerCuts/seed=17$'
//
// SIM_SEEDS says how many seeds to run.
package sim
