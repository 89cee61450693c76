// Package compat tests what RocketMQ's clients see of a real escrowmq process. It uses the
// unmodified rocketmq-client-go, and single frames where that client cannot say or show enough.
//
// The environment chooses what is tested:
//
//	(nothing)                      EscrowMQ, built from this checkout or named by ESCROWMQ_BINARY
//	ESCROWMQ_TEST_PEER=rocketmq    Apache RocketMQ, which the suite starts; needs ../rig/isolated.sh
//	ESCROWMQ_TEST_NAMESERVER=ADDR  a running cluster of either kind, on which topics are left behind
//
// On a running cluster, tests that need their own settings or processes are skipped. On RocketMQ,
// so are those that it fails by design, each with its reason; ESCROWMQ_TEST_FORCE=1 runs them.
//
// The tests named TestJava use the Java clients, 4.9 and 5.5, and the Spring starter, through ../java.
// They need a JDK and Maven, and are skipped unless ESCROWMQ_TEST_JAVA=1.
//
// The stock client has data races of its own, so the suite does not pass under -race.
package compat
