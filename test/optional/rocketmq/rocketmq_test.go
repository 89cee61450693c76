// Package rocketmq runs the compatibility suite against Apache RocketMQ, which shows that the suite asks
// for RocketMQ's behaviour and not just for EscrowMQ's.
package rocketmq

import (
	"testing"

	"github.com/escrowmq/escrowmq/test/optional"
)

func TestMain(m *testing.M) { optional.Main(m, "Java, Maven and a network namespace") }

func TestCompatibility(t *testing.T) {
	runCompat(t, "-skip=^TestJava")
}

func TestJavaCompatibility(t *testing.T) {
	optional.Run(t, "test/java/install.sh")
	t.Setenv("ESCROWMQ_TEST_JAVA", "1")
	runCompat(t, "-run=^TestJava")
}

func runCompat(t *testing.T, selection string) {
	t.Helper()
	optional.Run(t, "test/rig/rocketmq/install.sh")
	t.Setenv("ESCROWMQ_TEST_PEER", "rocketmq")
	t.Log(optional.Run(t, "test/rig/isolated.sh", "go", "test", "-count=1", "-timeout=20m", selection, "./test/compat"))
}
