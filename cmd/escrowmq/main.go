// Command escrowmq runs and manages EscrowMQ's servers.
package main

import (
	"os"

	"github.com/escrowmq/escrowmq/internal/cli"
)

func main() { os.Exit(cli.Main()) }
