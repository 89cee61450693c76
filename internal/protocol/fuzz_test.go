package protocol

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"math/bits"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/fuzzing"
)

const looseRegistration = `{"topicConfigSerializeWrapper":{"dataVersion":{"stateVersion":2},` +
	`"topicConfigTable":{"t":{"topicName":"t","readQueueNums":4,"writeQueueNums":4,"perm":6}},"topicQueueMappingInfoMap":{0:{}}}}`

func FuzzRequestBodies(f *testing.F) {
	fuzzing.Parsers(f,
		packed(&Publication{Group: "g", Number: 1, Messages: []message.Message{{Topic: "t", Properties: "a\x01b", Body: []byte("body")}}}),
		packed(&Decisions{Group: "g", Decisions: []Decision{{Position: 1 << 40, MessageID: "id", Verdict: 8, AnswersCheck: true}}}),
		packed(&Settlements{Group: "g", Settlements: []Settlement{{Action: Fail, Topic: "t", Offsets: []int64{1, 2}, Error: "e"}}}),
		packed(&Results{{Position: 1, Offset: 2}, {Refusal: &Error{Code: BadParameter, Remark: "no"}}}),
		fuzzing.Parser{Check: checkHandles, Seeds: [][]byte{
			[]byte(RecallHandle{Topic: "t", Broker: "b", Due: 1, MessageID: "id", Position: 2}.String()), []byte("0 1700000000000 60000 0 0 b 1 2"),
		}},
		fuzzing.Parser{Check: checkAckBatch, Seeds: [][]byte{EncodeBody(AckBatchBody{Acks: []BatchedAck{{Group: "g", First: 5, Bits: []byte{5, 128}}}})}},
		fuzzing.Parser{Check: checkLooseJSON, Seeds: [][]byte{[]byte(`{"a":{0:"b\"",{"c":[1,{2:3}]}:4}}`), []byte(`{"a": [1, {"b": ":"}]}`)}},
		fuzzing.Parser{Check: checkRegistration, Seeds: [][]byte{[]byte(looseRegistration), registrationToCompress(2)}},
	)
}

func packed[T any, P interface {
	*T
	Packed
}](seed P) fuzzing.Parser {
	return fuzzing.Parser{Seeds: [][]byte{Pack(nil, seed)}, Check: func(t *testing.T, data []byte) {
		var (
			first, again P = new(T), new(T)
			err          error
		)
		if fuzzing.InProportion(t, len(data), func() { err = Unpack(&remoting.Command{Body: data}, first) }); err != nil {
			return
		}
		if err := Unpack(&remoting.Command{Body: Pack(nil, first)}, again); err != nil || !reflect.DeepEqual(again, first) {
			t.Fatalf("%+v comes back as %+v, %v", first, again, err)
		}
	}}
}

func checkHandles(t *testing.T, data []byte) {
	if h, err := ParseRecallHandle(string(data)); err == nil {
		if again, err := ParseRecallHandle(h.String()); err != nil || again != h {
			t.Fatalf("%+v comes back as %+v, %v", h, again, err)
		}
	}
	if at, err := PoppedAt(string(data)); err == nil && !bytes.Contains(data, bytes.TrimPrefix(EncodeBody(at), []byte("-"))) {
		t.Fatalf("it was popped at %d", at)
	}
}

func checkAckBatch(t *testing.T, data []byte) {
	var (
		body AckBatchBody
		err  error
	)
	if fuzzing.InProportion(t, len(data), func() { err = DecodeBody(&remoting.Command{Body: data}, &body) }); err != nil {
		return
	}
	for _, ack := range body.Acks {
		marked := 0
		for _, b := range ack.Bits {
			marked += bits.OnesCount8(b)
		}
		offsets := ack.Offsets(MaxPopped)
		if len(offsets) != min(marked, MaxPopped) || slices.ContainsFunc(offsets, func(offset int64) bool {
			bit := offset - ack.First
			return ack.Bits[bit/8]>>(bit%8)&1 == 0
		}) {
			t.Fatalf("%+v acknowledges %d", ack, offsets)
		}
	}
}

func checkLooseJSON(t *testing.T, data []byte) {
	var strict []byte
	fuzzing.InProportion(t, len(data), func() { strict = quoteKeys(data) })
	if json.Valid(data) && !bytes.Equal(strict, data) || len(strict) > 16*len(data) {
		t.Fatalf("it becomes %s", strict)
	}
}

// checkRegistration also compresses its input, since few changes to a zlib stream leave it whole.
func checkRegistration(t *testing.T, data []byte) {
	for _, body := range [][]byte{data, message.Zlib(data)} {
		fuzzing.InProportion(t, len(data), func() {
			if r, err := readRegistration(body); err == nil && len(r.Topics) > len(body) {
				t.Fatalf("%d bytes register %d topics", len(body), len(r.Topics))
			}
		})
	}
}

func readRegistration(body []byte) (StockRegistration, error) {
	return ReadStockRegistration(remoting.NewRequest(0, body, remoting.Text("clusterName", "c"),
		remoting.Text("brokerName", "b"), remoting.Int("brokerId", 0), remoting.Text("brokerAddr", "127.0.0.1:10911")))
}

func registrationToCompress(topics int) []byte {
	count := func(n int) []byte { return binary.BigEndian.AppendUint32(nil, uint32(n)) }
	text := func(s string) []byte { return append(count(len(s)), s...) }
	return slices.Concat(text(`{"stateVersion":2}`), count(topics), bytes.Repeat(text("t 4 4 6"), topics), text("[]"), count(0))
}

func TestASmallRegistrationCannotClaimAMillionTopics(t *testing.T) {
	if r, err := readRegistration(message.Zlib(registrationToCompress(2))); err != nil || len(r.Topics) != 2 {
		t.Fatalf("got %+v, %v", r, err)
	}
	bomb := message.Zlib(registrationToCompress(1 << 20))
	fuzzing.Within(t, len(bomb), func() {
		if _, err := readRegistration(bomb); err == nil {
			t.Error("it is taken")
		}
	})
}

// Were a key read again at each colon, either of these would take hours.
func TestLooseJSONIsReadInLinearTime(t *testing.T) {
	const n = 1 << 20
	for _, loose := range []string{
		strings.Repeat(" ", n) + `"a"` + strings.Repeat(":", n),
		strings.Repeat("[", n) + strings.Repeat("]:", n),
	} {
		if DecodeLooseBody(&remoting.Command{Body: []byte(loose)}, new(any)) == nil {
			t.Errorf("%.10q is taken", loose)
		}
	}
}
