package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"github.com/escrowmq/escrowmq/internal/bench"
	"github.com/escrowmq/escrowmq/test/rig"
)

// cliCommand needs escrowMQ to have been installed.
func cliCommand(topic *bench.Topic, verb string, flags ...string) *exec.Cmd {
	binary, _ := rig.Binary() // Without one, the command fails to start.
	cmd := exec.Command(binary, append([]string{verb, topic.Topic, "-n", strings.Join(topic.NameServers, ";")}, flags...)...)
	cmd.Stderr = os.Stderr
	return cmd
}

// cliSends is "escrowmq send" with a pipe of lines.
func cliSends(ctx context.Context, topic *bench.Topic) (bench.Load, error) {
	const lines = 64
	chunk := bytes.Repeat(append(base64.StdEncoding.AppendEncode(nil, topic.NewBody())[:topic.BodyBytes], '\n'), lines)
	return topic.Committing(ctx, func(ctx context.Context, meter *bench.Meter) error {
		cmd := cliCommand(topic, "send")
		input, err := cmd.StdinPipe()
		if err := errors.Join(err, cmd.Start()); err != nil {
			return err
		}
		for ; ctx.Err() == nil && err == nil; meter.Count(lines) {
			_, err = input.Write(chunk)
		}
		return errors.Join(err, input.Close(), cmd.Wait())
	})
}

// cliConsumer is "escrowmq consume --json", again and again. It needs a topic that holds only the backlog.
func cliConsumer(ctx context.Context, topic *bench.Topic) (bench.Load, error) {
	backlog, err := topic.Backlog(ctx)
	return bench.Load{Run: func(ctx context.Context, meter *bench.Meter) (err error) {
		for ctx.Err() == nil && err == nil {
			err = printBacklog(topic, newPass(backlog, meter).left.Load(), meter)
		}
		return err
	}}, err
}

func printBacklog(topic *bench.Topic, left int64, meter *bench.Meter) error {
	cmd := cliCommand(topic, "consume", "--to-end", "--json")
	output, err := cmd.StdoutPipe()
	if err := errors.Join(err, cmd.Start()); err != nil {
		return err
	}
	lines := bufio.NewScanner(output)
	for lines.Buffer(make([]byte, 64<<10), 16<<20); lines.Scan(); left-- {
		meter.Count(1)
	}
	if left != 0 {
		err = fmt.Errorf("%d messages of the backlog were not printed", left)
	}
	return errors.Join(err, lines.Err(), cmd.Wait())
}
