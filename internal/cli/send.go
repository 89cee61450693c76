package cli

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/escrowmq/escrowmq/client"
	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/moment"
)

// maxLineBytes is the longest body that a broker can be set to take.
const maxLineBytes = 12 << 20

func newSendCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "send TOPIC [BODY]",
		Short: "Send a message, or one for each line of standard input",
		Example: `  escrowmq send orders '{"id": 1042}' --key order-1042 --tag paid
  escrowmq send reminders --file letter.html --delay 30m
  escrowmq send orders --order-key import < orders.jsonl`,
	}
	template, flags := messageFlags(cmd), cmd.Flags()
	file := flags.String("file", "", "send this `file` as one message")
	half := narrowingFlag(cmd, "half", "send a half message of this producer `group` and leave it undecided, to try out 'escrowmq txn'")
	asAdmin(cmd, 2, func(ctx context.Context, cluster *admin.Client, out output, args []string) error {
		m, err := template()
		group, groupErr := half()
		mq, clientErr := sdkFor(ctx, cluster)
		if err := cmp.Or(err, groupErr, clientErr); err != nil {
			return err
		}
		switch m.Topic = args[0]; {
		case len(args) == 2 && *file != "":
			return errors.New("give a BODY or --file, not both")
		case len(args) == 2:
			m.Body = []byte(args[1])
		case *file != "":
			if m.Body, err = os.ReadFile(*file); err != nil {
				return err
			}
		case group != "" || m.DedupKey != "":
			return errors.New("--half and --dedup-key are for one message: give a BODY or --file")
		default:
			return sendLines(ctx, mq, out, m, cmd.InOrStdin())
		}
		return sendOne(ctx, mq, out, m, group)
	})
	cmd.Args = withUsage(cobra.RangeArgs(1, 2))
	return cmd
}

// sdkFor returns a client of the cluster that an admin client looks after. It fails at once if it is kept out,
// which the SDK would go on trying for as long as it does in an outage.
func sdkFor(ctx context.Context, cluster *admin.Client) (*client.Client, error) {
	config := cluster.Config()
	if _, err := cluster.Brokers(ctx, ""); accessAdvice(err)+tlsAdvice(err, config.TLS) != "" {
		return nil, err
	}
	return client.New(client.Config{NameServers: config.NameServers, Credentials: config.Credentials, TLS: config.TLS})
}

// messageFlags adds the flags that describe a message, and returns the function that gives it.
func messageFlags(cmd *cobra.Command) func() (client.Message, error) {
	var m client.Message
	flags, properties := cmd.Flags(), propertiesFlag(cmd)
	flags.StringVar(&m.Tag, "tag", "", "the `tag`")
	flags.StringArrayVar(&m.Keys, "key", nil, "a business `key`; may be repeated")
	flags.StringVar(&m.OrderKey, "order-key", "", "keep the messages with this `key` in one queue, in order")
	flags.StringVar(&m.DedupKey, "dedup-key", "", "have it dropped if another lately had this `key`")
	delay := narrowingFlag(cmd, "delay", "keep it from consumers for this `time`")
	return func() (client.Message, error) {
		text, err := delay()
		if text != "" {
			if m.Delay, err = config.ParseDuration(text); err != nil {
				err = fmt.Errorf("--delay: %w", err)
			}
		}
		if err == nil {
			m.Properties, err = properties()
		}
		return m, err
	}
}

func propertiesFlag(cmd *cobra.Command) func() (map[string]string, error) {
	pairs := cmd.Flags().StringArrayP("property", "p", nil, "a property as `name=value`; may be repeated")
	return func() (map[string]string, error) {
		properties := map[string]string{}
		for _, pair := range *pairs {
			name, value, ok := strings.Cut(pair, "=")
			if !ok {
				return nil, fmt.Errorf("--property %s: must be name=value", pair)
			}
			properties[name] = value
		}
		return properties, nil
	}
}

func sendOne(ctx context.Context, mq *client.Client, out output, m client.Message, halfGroup string) error {
	send := storeMessage
	if halfGroup != "" {
		send = halfSender(halfGroup)
	}
	r, err := send(ctx, mq, m)
	if err != nil {
		return err
	}
	receipt := map[string]any{"messageId": r.ID, "broker": r.Broker, "queueId": r.QueueID}
	switch {
	case halfGroup != "":
		return out.sentence(receipt, "Stored the half message %s on %s.", r.ID, r.Broker)
	case !r.Due.IsZero():
		receipt["due"] = r.Due.UnixMilli()
		return out.sentence(receipt, "Stored %s on %s, due at %s.", r.ID, r.Broker, moment.Format(r.Due.UnixMilli()))
	default:
		receipt["offset"] = r.Offset
		return out.sentence(receipt, "Stored %s on %s, in queue %d at offset %d.", r.ID, r.Broker, r.QueueID, r.Offset)
	}
}

func storeMessage(ctx context.Context, mq *client.Client, m client.Message) (client.Receipt, error) {
	producer := mq.NewProducer()
	receipt, err := producer.Send(ctx, m)
	return receipt, errors.Join(err, producer.Close(ctx))
}

func halfSender(group string) func(context.Context, *client.Client, client.Message) (client.Receipt, error) {
	return func(ctx context.Context, mq *client.Client, m client.Message) (client.Receipt, error) {
		unknown := func(context.Context, *client.Delivery) (client.Verdict, error) { return client.Unknown, nil }
		transactor, err := mq.NewTransactor(ctx, client.TransactorConfig{Group: group, Check: unknown})
		if err != nil {
			return client.Receipt{}, err
		}
		tx, err := transactor.Prepare(ctx, m)
		if err := errors.Join(err, transactor.Close(ctx)); err != nil {
			return client.Receipt{}, err
		}
		return tx.Receipts[0], nil
	}
}

// sendLines sends each line that is not empty. It stops reading at the first failure, and names every line that failed.
func sendLines(ctx context.Context, mq *client.Client, out output, m client.Message, input io.Reader) error {
	type sending struct {
		line int
		*client.Pending
	}
	reading, stopReading := context.WithCancel(ctx)
	defer stopReading()
	producer, sent, read := mq.NewProducer(), make(chan sending, 1<<14), 0
	lines := bufio.NewScanner(transform.NewReader(input, unicode.BOMOverride(transform.Nop)))
	lines.Buffer(make([]byte, 64<<10), maxLineBytes)
	go func() { // A read cannot be interrupted, so this may last until the process ends.
		defer close(sent)
		for reading.Err() == nil && lines.Scan() {
			if read, m.Body = read+1, lines.Bytes(); len(m.Body) > 0 {
				sent <- sending{read, producer.SendAsync(ctx, m)}
			}
		}
	}()

	var failed []string
	stored, cause := 0, error(nil)
	for {
		select {
		case <-ctx.Done():
			return fmt.Errorf("interrupted after %s had been stored; some of the next may be too", counted(stored, "message"))
		case s, more := <-sent:
			if !more {
				if cause != nil {
					cause = fmt.Errorf("%w\nThese lines failed, and none after line %d was read: %s", cause, read, strings.Join(failed, " "))
				} else if lines.Err() != nil {
					cause = fmt.Errorf("line %d: %w", read+1, lines.Err())
				}
				return errors.Join(cause, producer.Close(ctx), out.sentence(map[string]int{"stored": stored}, "Stored %s.", counted(stored, "message")))
			}
			if _, err := s.Wait(); err != nil {
				stopReading()
				cause, failed = cmp.Or(cause, err), append(failed, strconv.Itoa(s.line))
			} else {
				stored++
			}
		}
	}
}
