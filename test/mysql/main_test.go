package mysql

import (
	"log"
	"os"
	"sync"
	"testing"

	"github.com/escrowmq/escrowmq/test/optional"
	"github.com/escrowmq/escrowmq/test/rig"
)

// databaseServer starts the server when a test first needs it.
var databaseServer func() (*rig.Database, error)

func TestMain(m *testing.M) {
	if spec := os.Getenv(senderVariable); spec != "" {
		if err := runSender(spec); err != nil {
			log.Fatal(err)
		}
		return
	}
	r, err := rig.New("")
	if err != nil {
		log.Fatal(err)
	}
	defer r.Close()
	databaseServer = sync.OnceValues(r.StartDatabase)
	rig.DefaultParallel(8)
	optional.Main(m, "MariaDB")
}
