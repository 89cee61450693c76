// Command bench drives EscrowMQ and Apache RocketMQ with the same loads at the same durability,
// one after the other in each row, and prints a Markdown table. It needs Linux. "make bench" runs it.
//
// Progress goes to standard error. The exit code says whether every load ran and passed
// its checks, and never depends on speed. The servers inherit the environment.
package main

import (
	"context"
	"errors"
	"log"
	"os"
	"os/signal"
	"syscall"
)

func main() {
	log.SetFlags(log.Ltime)
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	if len(os.Args) > 2 && os.Args[1] == nothingFlag {
		return serveNothing(os.Args[2])
	}
	settings, err := parseFlags(os.Args[1:])
	if err != nil {
		return err
	}
	for _, system := range settings.systems {
		if system.install == nil {
			continue
		}
		if err := system.install(); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	trials, failure := runTrials(ctx, settings)
	_, err = os.Stdout.WriteString(report(settings, trials))
	if err == nil && settings.chart != "" {
		err = os.WriteFile(settings.chart, []byte(chart(settings.rows, trials)), 0o644)
	}
	return errors.Join(failure, err)
}
