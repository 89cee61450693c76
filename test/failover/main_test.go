package failover

import (
	"log"
	"os"
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
)

func TestMain(m *testing.M) {
	if spec := os.Getenv(orderlyEnv); spec != "" {
		if err := runOrderly(spec); err != nil {
			log.Fatal(err)
		}
		return
	}
	rig.DefaultParallel(6)
	m.Run()
}

func soaking() bool { return os.Getenv("ESCROWMQ_SOAK") != "" }

func skipUnlessSoaking(t *testing.T) {
	t.Helper()
	if !soaking() {
		t.Skip("waits for the stock client's 30 s cycles: set ESCROWMQ_SOAK=1")
	}
}
