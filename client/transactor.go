package client

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// DefaultCheckWorkers is as many checks as one broker group asks for at a time.
const DefaultCheckWorkers = 32

// Verdict is what is known of a local transaction.
type Verdict uint8

// The verdicts.
const (
	// Unknown has the broker ask again later.
	Unknown Verdict = iota
	// Commit has the messages delivered.
	Commit
	// NotFound says that there is no trace of a commit. The transaction may still be open, so the
	// broker asks again after a grace period, and drops the message only on a second NotFound.
	NotFound
	// Rollback drops the messages. It says that the transaction can never commit.
	Rollback
)

// TransactorConfig sets up a Transactor.
type TransactorConfig struct {
	// Group names the producers that can answer for each other's transactions: the instances of one service.
	Group string
	// Check is asked about a half message whose decision has not come, perhaps one that another instance sent long ago.
	// With an error, the verdict is Unknown.
	Check func(ctx context.Context, half *Delivery) (Verdict, error)
	// CheckWorkers is how many checks may run at once.
	CheckWorkers int
}

// Transactor sends messages that are delivered only if a local transaction commits.
type Transactor struct {
	config    TransactorConfig
	publisher *publisher
	decisions lanes[protocol.Decision]
	checks    chan check
	working   sync.WaitGroup
}

// NewTransactor returns a Transactor once a broker group can ask it about open transactions. It
// connects to all the others too, now or as they come. The caller must Close it.
func (c *Client) NewTransactor(ctx context.Context, config TransactorConfig) (*Transactor, error) {
	if config.Check == nil || config.CheckWorkers < 0 {
		return nil, errors.New("a Transactor needs a Check, and a number of CheckWorkers that is not negative")
	}
	if err := protocol.CheckProducerGroup(config.Group); err != nil {
		return nil, err
	}
	t := &Transactor{config: config, checks: make(chan check, maxWaitingChecks)}
	beat := protocol.HeartbeatBody{ClientID: newClientID(), Producers: []protocol.Producer{{Group: config.Group}}}
	t.publisher = newPublisher(newLinks(c, beat, t.takeCheck), config.Group)
	t.decisions.open = func(broker string) *lane[protocol.Decision] {
		return &lane[protocol.Decision]{link: t.publisher.to(broker), encode: t.encodeDecisions}
	}
	for range cmp.Or(config.CheckWorkers, DefaultCheckWorkers) {
		t.working.Go(t.answerChecks)
	}
	t.working.Go(t.watchForBrokers)
	if err := persist(ctx, t.connectToAll); err != nil {
		return nil, errors.Join(err, t.Close(ctx))
	}
	return t, nil
}

// connectToAll fails only if it reaches none. A link that has been made keeps itself up.
func (t *Transactor) connectToAll(ctx context.Context) error {
	live, err := t.publisher.client.refreshAddresses(ctx)
	failures := make(chan error, len(live))
	for broker := range live {
		go func() {
			_, err := t.publisher.to(broker).connect(ctx)
			failures <- err
		}()
	}
	reached := false
	for range live {
		failure := <-failures
		reached, err = reached || failure == nil, cmp.Or(failure, err)
	}
	if reached {
		return nil
	}
	return cmp.Or(err, errNoBroker)
}

func (t *Transactor) watchForBrokers() {
	for ctx := t.publisher.ctx; ; {
		select {
		case <-time.After(routeLife):
			live, _ := t.publisher.client.refreshAddresses(ctx) // The next look may fare better.
			for broker := range live {
				t.publisher.to(broker)
			}
		case <-ctx.Done():
			return
		}
	}
}

// Close waits for the halves and decisions that are under way, until ctx ends, and then disconnects.
// What is left open is put to the group's other members, or to the next that starts.
func (t *Transactor) Close(ctx context.Context) error {
	defer t.working.Wait()
	defer t.publisher.close()
	t.publisher.closing.Store(true)
	return cmp.Or(t.publisher.lanes.flush(ctx), t.decisions.flush(ctx))
}

// Transaction is some half messages that are stored, and wait for one decision.
type Transaction struct {
	// Receipts has one for each message, and for a Cancellation one for each broker group, which come first.
	Receipts   []Receipt
	transactor *Transactor
	positions  []int64
}

// Prepare stores messages as halves. Only once it has returned may the local transaction commit.
// After an error it must not: the halves are rolled back, now or when they are asked about.
func (t *Transactor) Prepare(ctx context.Context, messages ...Message) (*Transaction, error) {
	tx := &Transaction{transactor: t}
	// Cancellations go first, or one could take in a delayed message of its own transaction.
	if slices.ContainsFunc(messages, Message.IsCancellation) {
		if err := tx.prepareCancellations(ctx, messages); err != nil {
			return nil, err
		}
	}
	pending := make([]*Pending, 0, len(messages))
	for i := range messages {
		if !messages[i].IsCancellation() {
			pending = append(pending, t.publisher.publish(ctx, &messages[i], message.Prepared, ""))
		}
	}
	if err := tx.collect(pending); err != nil {
		return nil, err
	}
	return tx, nil
}

func (tx *Transaction) prepareCancellations(ctx context.Context, messages []Message) error {
	var pending []*Pending
	for _, m := range messages {
		if !m.IsCancellation() {
			continue
		}
		r, err := tx.transactor.publisher.routeOf(ctx, m.Topic)
		if err != nil {
			return tx.collect(append(pending, &Pending{failure: err}))
		}
		for _, broker := range r.brokers {
			pending = append(pending, tx.transactor.publisher.publish(ctx, &m, message.Prepared, broker))
		}
	}
	return tx.collect(pending)
}

// collect waits for halves. If any fails, it rolls back all that are known to be stored.
func (tx *Transaction) collect(pending []*Pending) (failure error) {
	for _, p := range pending {
		if receipt, position, err := p.wait(); err == nil {
			tx.Receipts, tx.positions = append(tx.Receipts, receipt), append(tx.positions, position)
		} else if failure == nil || errors.Is(err, ErrUnknown) {
			failure = err
		}
	}
	if failure != nil {
		tx.DecideAsync(Rollback)
	}
	return failure
}

// Commit returns once the decision is stored. After an error, a check makes the same decision later.
func (tx *Transaction) Commit(ctx context.Context) error { return awaitAll(tx.decide(ctx, Commit)) }

// Rollback is Commit for a local transaction that has not committed and never will.
func (tx *Transaction) Rollback(ctx context.Context) error { return awaitAll(tx.decide(ctx, Rollback)) }

// DecideAsync is Commit or Rollback for a caller that need not know when the decision is stored. Other verdicts leave it to a check.
func (tx *Transaction) DecideAsync(verdict Verdict) {
	if verdict == Commit || verdict == Rollback {
		tx.decide(context.Background(), verdict)
	}
}

func (tx *Transaction) decide(ctx context.Context, verdict Verdict) []*call[protocol.Decision] {
	calls := make([]*call[protocol.Decision], len(tx.Receipts))
	for i, receipt := range tx.Receipts {
		calls[i] = tx.transactor.decide(ctx, receipt.Broker, tx.positions[i], receipt.ID, verdict)
	}
	return calls
}

func awaitAll(calls []*call[protocol.Decision]) (failure error) {
	noneStored := true
	for _, c := range calls {
		_, err := c.wait()
		failure, noneStored = cmp.Or(failure, err), noneStored && errors.Is(err, ErrNotStored)
	}
	if !noneStored && errors.Is(failure, ErrNotStored) {
		return unknown(errors.New("only part of the decision may be stored: " + failure.Error()))
	}
	return failure
}

func (t *Transactor) decide(ctx context.Context, broker string, position int64, id string, verdict Verdict) *call[protocol.Decision] {
	d := protocol.Decision{Position: position, MessageID: id, AnswersCheck: verdict == Unknown || verdict == NotFound}
	switch verdict {
	case Commit:
		d.Verdict = protocol.TransactionCommit
	case NotFound, Rollback:
		d.Verdict = protocol.TransactionRollback
	}
	c := (&call[protocol.Decision]{item: d}).start(ctx, 1, len(id))
	t.decisions.to(broker, 0).add(c)
	return c
}

func (t *Transactor) encodeDecisions(calls []*call[protocol.Decision]) *remoting.Command {
	body := protocol.Decisions{Group: t.config.Group, Decisions: make([]protocol.Decision, len(calls))}
	for i, c := range calls {
		body.Decisions[i] = c.item
	}
	return packed(protocol.Decide, &body)
}
