// Package sim runs real replicas (CommitLog, Raft and state machine) on simulated disks, clocks and
// networks, in one goroutine. A seed fixes the load and the faults, so a failure can be replayed:
//
//	go test ./test/sim -run 'TestGroups/seed=17$'
//
// SIM_SEEDS says how many seeds each test runs, and SIM_LOG=1 shows the replicas' logs.
package sim
