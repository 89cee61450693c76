// Command bench starts EscrowMQ and Apache RocketMQ in turn, drives both with the same loads
// at the same durability, and prints a Markdown table. It needs Linux:
//
//	test/rig/rocketmq/install.sh
//	test/rig/isolated.sh go run ./test/bench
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
	settings, err := parseFlags(os.Args[1:])
	if err != nil {
		return err
	}
	for _, system := range settings.systems {
		if err := system.install(); err != nil {
			return err
		}
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()

	var (
		trials   []*trial
		failures []error
	)
	for _, system := range settings.systems {
		t := newTrial(settings, system)
		trials, failures = append(trials, t), append(failures, t.run(ctx))
	}
	_, err = os.Stdout.WriteString(report(settings, trials))
	return errors.Join(append(failures, err)...)
}
