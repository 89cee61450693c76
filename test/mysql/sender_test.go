package mysql

import (
	"bufio"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"testing"
	"time"

	"github.com/apache/rocketmq-client-go/v2"
	"github.com/apache/rocketmq-client-go/v2/consumer"
	"github.com/apache/rocketmq-client-go/v2/primitive"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/sqltx"
	"github.com/escrowmq/escrowmq/test/rig"
)

// senderVariable makes the test program a sender, and holds its senderSpec.
const senderVariable = "ESCROWMQ_TEST_SENDER"

type senderSpec struct {
	NameServers   []string
	DSN           string
	Way           way
	ConsumerFirst bool
	Isolation     sql.IsolationLevel
}

// What a sender is told, and what it says, a line each.
const (
	doPlace  = "place"
	doLinger = "linger" // as doPlace, but it stays inside the transaction

	saidOpen       = "open"
	saidInside     = "inside"
	saidCommitted  = "committed"
	saidRolledBack = "rolled back"
	saidUnknown    = "unknown"
)

// The transaction of a sender has three halves: the order, its timeout, and the cancellation of a reminder.
const (
	senderHalves = 3
	reminder     = "reminder"
	orderTimeout = 30 * time.Minute
)

// runSender is a service. It answers checks until its input ends.
func runSender(text string) error {
	var spec senderSpec
	if err := json.Unmarshal([]byte(text), &spec); err != nil {
		return err
	}
	if spec.ConsumerFirst {
		if err := startDefaultConsumer(spec.NameServers); err != nil {
			return err
		}
	}
	ctx := context.Background()
	mq, err := client.New(client.Config{NameServers: spec.NameServers})
	if err != nil {
		return err
	}
	db, err := spec.Way.open(ctx, mq, spec.DSN, sqltx.Config{Isolation: spec.Isolation})
	if err != nil {
		return err
	}
	fmt.Println(saidOpen)
	for input := bufio.NewScanner(os.Stdin); input.Scan(); {
		switch err := db.Run(ctx, func(tx *sqltx.Tx) error {
			id, err := insertOrder(ctx, tx, "book")
			tx.Publish(placed(fmt.Sprint(id)), client.Message{Topic: timeoutTopic, Body: fmt.Append(nil, id), Delay: orderTimeout})
			tx.CancelDelayed(timeoutTopic, reminder)
			if input.Text() == doLinger {
				fmt.Println(saidInside)
				input.Scan()
			}
			return err
		}); {
		case err == nil:
			fmt.Println(saidCommitted)
		case errors.Is(err, sqltx.ErrUnknown):
			fmt.Println(saidUnknown)
		default:
			fmt.Println(saidRolledBack)
		}
	}
	return db.Close(ctx)
}

// startDefaultConsumer takes the instance name that all the stock clients of a process share by default.
func startDefaultConsumer(nameServers []string) error {
	c, err := rocketmq.NewPushConsumer(consumer.WithNsResolver(primitive.NewPassthroughResolver(nameServers)), consumer.WithGroupName("first"))
	if err != nil {
		return err
	}
	err = c.Subscribe(placedTopic, consumer.MessageSelector{}, func(context.Context, ...*primitive.MessageExt) (consumer.ConsumeResult, error) {
		return consumer.ConsumeSuccess, nil
	})
	return errors.Join(err, c.Start())
}

// sender is a process that is in runSender.
type sender struct {
	t     *testing.T
	input io.Writer
	lines chan string
	kill  func() // with SIGKILL
}

func startSender(t *testing.T, spec senderSpec) *sender {
	t.Helper()
	text, err := json.Marshal(spec)
	rig.Must(t, err)
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), senderVariable+"="+string(text), "NAMESRV_ADDR="), t.Output()
	input, err := cmd.StdinPipe()
	rig.Must(t, err)
	output, err := cmd.StdoutPipe()
	rig.Must(t, err)
	rig.Must(t, cmd.Start())
	s := &sender{t: t, input: input, lines: make(chan string, 16)}
	s.kill = sync.OnceFunc(func() {
		rig.Must(t, cmd.Process.Kill())
		wantMention(t, cmd.Wait(), "killed")
	})
	t.Cleanup(s.kill)
	go func() {
		defer close(s.lines)
		for lines := bufio.NewScanner(output); lines.Scan(); {
			s.lines <- lines.Text()
		}
	}()
	s.says(saidOpen)
	return s
}

func (s *sender) tell(line string) {
	s.t.Helper()
	_, err := fmt.Fprintln(s.input, line)
	rig.Must(s.t, err)
}

func (s *sender) says(line string) {
	s.t.Helper()
	want(s.t, "what the sender says", await(s.t, s.lines), line)
}
