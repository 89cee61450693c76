package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/commitlog/consumequeue"
	"github.com/escrowmq/escrowmq/internal/held"
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/record"
	"github.com/escrowmq/escrowmq/internal/replica"
	"github.com/escrowmq/escrowmq/internal/state"
	"github.com/escrowmq/escrowmq/test/history"
	"github.com/escrowmq/escrowmq/txn"
)

const (
	group = "shop"
	grace = 5 * time.Second
)

// clients is what producers and consumers remember across the broker's crashes.
type clients struct {
	history      *history.History
	sent         int
	transactions []*transaction // those whose half was acknowledged
	asked        map[string]bool

	due    map[string]int64 // of every delayed message
	timers []*sentTimer

	copied      map[string]bool
	retries     []string          // that were acknowledged
	deadLetters map[string][]byte // likewise

	offsets  map[consumequeue.ID]int64
	consumed map[history.Place]history.Entry
	observed []history.Entry // by senders or consumers

	publisher publisher
	poppers
	grants      []grant
	leasesEnded map[record.Lease]int
}

type transaction struct {
	id       string
	position int64
}

func newClients() clients {
	return clients{
		history: new(history.History), asked: map[string]bool{}, due: map[string]int64{},
		copied: map[string]bool{}, deadLetters: map[string][]byte{},
		offsets: map[consumequeue.ID]int64{}, consumed: map[history.Place]history.Entry{},
		poppers:     poppers{resets: map[int32][]*reset{}, received: map[history.Place]int64{}, ackSent: map[history.Place]bool{}},
		leasesEnded: map[record.Lease]int{},
	}
}

func entryOf(m *record.Message, place history.Place) history.Entry {
	return history.Entry{ID: strings.Clone(m.Properties.Get(message.PropertyID)), Place: place, Body: slices.Clone(m.Body)}
}

// act is one thing that some client does.
func (w *world) act() {
	actions := []func(){
		w.send, w.send, w.sendHalf, w.sendHalf, w.decide, w.decide, w.decide, w.answerCheck,
		w.sendTimer, w.cancelTimer, w.fireTimers, w.consume, w.consume, w.consume, w.replayDeadLetters,
	}
	if !w.asyncFlush || w.brokers > 2 { // Under ASYNC_FLUSH, offsets go backwards and jump, and contents could not be pieced together.
		actions = append(actions, w.retain)
		sideline := []func(){w.pop, w.pop, w.answerPops, w.answerPops, w.resetPoppers, w.contest, w.publish}
		sideline[w.random.IntN(len(sideline))]()
	}
	actions[w.random.IntN(len(actions))]()
}

func (w *world) someQueue() history.Queue {
	return history.Queue{Topic: topics[w.random.IntN(len(topics))], ID: w.random.Int32N(queues)}
}

func (w *world) newMessage() (string, *record.Message) {
	w.sent++
	id, queue := fmt.Sprint("m", w.sent), w.someQueue()
	for queue.Topic == retryTopic {
		queue = w.someQueue()
	}
	body := make([]byte, w.random.IntN(1<<w.random.IntN(12)))
	for i := range body {
		body[i] = byte(w.random.Uint32())
	}
	return id, &record.Message{Message: message.Message{
		Topic: queue.Topic, QueueID: queue.ID, Body: body, Properties: message.Properties("").With(message.PropertyID, id),
	}}
}

func (w *world) send() {
	id, m := w.newMessage()
	w.history.Send(id, m.Body)
	w.submit(m, func(o state.Outcome) {
		place := history.Place{Queue: history.Queue{Topic: m.Topic, ID: o.QueueID}, Offset: o.Offset}
		w.history.Acknowledge(id, place)
		w.observed = append(w.observed, entryOf(m, place))
		w.stats["sends"]++
	}, func() { w.history.Refuse(id) })
}

// sendHalf sometimes sends its half twice, as a client does whose first try timed out.
func (w *world) sendHalf() {
	id, m := w.newMessage()
	m.Half = record.Half{Group: group, Identity: txn.Identity(group, id), Fingerprint: txn.Fingerprint(&m.Message)}
	w.history.SendHalf(id, m.Body)
	if w.random.IntN(4) == 0 {
		w.delay(id, m)
	}
	if w.random.IntN(4) == 0 {
		w.submit(m, func(state.Outcome) {})
		m.QueueID = w.random.Int32N(queues)
	}
	w.submit(m, func(o state.Outcome) {
		w.transactions = append(w.transactions, &transaction{id: id, position: o.Position})
	})
}

// decide ends a recent local transaction, or repeats its decision. The decision may be lost.
func (w *world) decide() {
	if len(w.transactions) == 0 {
		return
	}
	tx := w.transactions[max(0, len(w.transactions)-1-w.random.IntN(10))]
	if w.history.Outcome(tx.id) == history.Undecided {
		if w.random.IntN(4) == 0 {
			w.history.RollBack(tx.id)
		} else {
			w.history.Commit(tx.id)
		}
	}
	if w.random.IntN(5) > 0 {
		w.submitDecision(tx.id, tx.position, 0)
	}
}

func (w *world) submitDecision(id string, position, graceEnd int64) {
	commit := w.history.Outcome(id) == history.Committed
	decision := &record.Decision{Half: position, Identity: txn.Identity(group, id), Commit: commit, GraceEnd: graceEnd}
	decision.By.At = w.now.UnixMilli()
	s := w.replica.State()
	half, open := s.Half(position)
	if decision.Queue = uint32(half.Queue); open && s.IsFar(half.Body) {
		carry, err := s.NewReader().AppendCarries(nil, held.Item{ID: position, Message: half.Message})
		w.must(err)
		w.replica.Submit(carry, replica.Prompt, nil)
	}
	w.submit(decision, func(state.Outcome) {
		if commit && w.due[id] == 0 {
			w.history.AcknowledgeCommit(id)
		}
	})
}

func (w *world) openHalves() []int64 {
	return slices.Sorted(maps.Keys(maps.Collect(w.replica.State().Halves)))
}

func (w *world) answerCheck() {
	if open := w.openHalves(); len(open) > 0 {
		w.answerCheckOf(open[w.random.IntN(len(open))])
	}
}

// answerCheckOf answers as a checker that only reads: a transaction that is still open looks
// rolled back. The second time that it is asked, the transaction has timed out for good.
func (w *world) answerCheckOf(position int64) {
	half, _ := w.replica.State().Half(position)
	m, err := w.replica.State().NewReader().Message(half.Body, half.Size)
	w.must(err)
	id := entryOf(m, history.Place{}).ID
	if w.history.Outcome(id) == history.Undecided {
		if half.Provisional {
			w.history.RollBack(id)
		} else if !w.firstCheckOf(id) {
			return
		}
	}
	w.submitDecision(id, position, w.now.Add(grace).UnixMilli())
}

// consume reads on in a queue, and hands some of the messages back.
func (w *world) consume() {
	queue := w.someQueue()
	w.storeOffset(queue, func(offset int64) int64 {
		for _, d := range w.read(queue, offset, 20) {
			w.history.Observe(d.Entry)
			w.observed, w.consumed[d.Place] = append(w.observed, d.Entry), d.Entry
			if w.random.IntN(20) == 0 {
				w.checkFound(d)
			}
			if w.random.IntN(3) == 0 && len(d.ID) < 12 {
				w.sendBack(d)
			}
			offset = d.Place.Offset + 1
		}
		return offset
	})
}

// peek reads the end of a queue on any broker, as a client does while there is no master.
func (w *world) peek() {
	queue := w.someQueue()
	if number, exists := w.replica.State().Topic(queue.Topic).Queue(queue.ID); exists {
		oldest, end := w.replica.State().Bounds(number)
		for _, d := range w.read(queue, max(oldest, end-3), 3) {
			w.history.Observe(d.Entry)
			w.observed = append(w.observed, d.Entry)
		}
	}
}

func (w *world) storeOffset(queue history.Queue, advance func(int64) int64) {
	number, _ := w.replica.State().Topic(queue.Topic).Queue(queue.ID)
	offset, _ := w.replica.State().Offset(group, number)
	offset = advance(offset)
	w.submit(&record.Offsets{Offsets: []record.Offset{{Group: group, Queue: uint32(number), Offset: offset}}},
		func(state.Outcome) { w.offsets[number] = offset })
}

// settle answers checks until no transaction is open, and lets every timer fire.
func (w *world) settle() {
	for range 4 {
		w.asked = map[string]bool{}
		for _, position := range w.openHalves() {
			w.answerCheckOf(position)
		}
		w.quiesce()
		w.now = w.now.Add(grace + 2*maxSkew)
	}
	if open := w.openHalves(); len(open) > 0 {
		w.t.Fatalf("the halves at %v are still open", open)
	}
	w.now = w.now.Add(maxDelayMillis*time.Millisecond + 2*maxSkew)
	w.fireTimers()
	w.quiesce()
}

// firstCheckOf keeps a second answer from being on its way while the transaction may still commit.
func (w *world) firstCheckOf(id string) bool {
	first := !w.asked[id]
	w.asked[id] = true
	return first
}
