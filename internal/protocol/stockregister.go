package protocol

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// stockLease is how long one of RocketMQ's brokers stays in the routes unheard, unless it asks otherwise. It registers every 30 s.
	stockLease = 2 * time.Minute
	// maxInflatedBytes is the most that a compressed registration may expand to.
	maxInflatedBytes = 64 << 20
	zlibStart        = 0x78
)

// StockBroker is what one of RocketMQ's brokers says of itself.
type StockBroker struct {
	Cluster, Name               string
	ID                          int64
	Address, ReplicationAddress string
	Epoch                       int64 // rises with each automatic change of master
	Lease                       time.Duration
}

// StockRegistration is a StockRegister request. It may have all of the broker's topics, or only some.
type StockRegistration struct {
	StockBroker
	Topics       []Topic
	StaticTopics int // how many have queues that are mapped to other brokers'
}

// StockMembersBody is the reply to StockMembers.
type StockMembersBody struct {
	Group RouteBroker `json:"brokerMemberGroup"`
}

type stockVersion struct {
	Epoch int64 `json:"stateVersion"`
}

// ReadStockRegistration reads a StockRegister request.
func ReadStockRegistration(c *remoting.Command) (StockRegistration, error) {
	header := ReadHeader(c)
	r := StockRegistration{StockBroker: StockBroker{
		Cluster: header.Text("clusterName"), Name: header.Text("brokerName"), ID: header.Int64("brokerId"),
		Address: header.Text("brokerAddr"), ReplicationAddress: header.OptionalText("haServerAddr"),
		Lease: time.Duration(header.Int32Or("heartbeatTimeoutMillis", int32(stockLease.Milliseconds()))) * time.Millisecond,
	}}
	switch checksum := header.Int64Or("bodyCrc32", 0); {
	case header.Err() != nil:
		return r, header.Err()
	case checksum != 0 && checksum != int64(message.BodyCRC(c.Body)):
		return r, Errorf(BadParameter, "the body does not match its checksum")
	case bytes.HasPrefix(c.Body, []byte{zlibStart}): // The field "compressed" is false even so.
		if err := r.readCompressed(c.Body); err != nil {
			return r, Errorf(BadParameter, "the body is not a compressed registration: %v", err)
		}
		return r, nil
	default:
		err := r.readJSON(c)
		return r, err
	}
}

func (r *StockRegistration) readJSON(c *remoting.Command) error {
	var body struct {
		Table struct {
			Version stockVersion        `json:"dataVersion"`
			Topics  map[string]Topic    `json:"topicConfigTable"`
			Static  map[string]struct{} `json:"topicQueueMappingInfoMap"`
		} `json:"topicConfigSerializeWrapper"`
	}
	err := DecodeLooseBody(c, &body)
	r.Epoch, r.Topics, r.StaticTopics = body.Table.Version.Epoch, slices.Collect(maps.Values(body.Table.Topics)), len(body.Table.Static)
	return err
}

// readCompressed reads a zlib stream of counts, each an i32, and texts, each after its length:
//
//	the version, as JSON
//	a count, and so many topics as "name readQueues writeQueues perm ..."
//	the filter servers, as JSON
//	from 5.0 on, a count of static topics, and so many
func (r *StockRegistration) readCompressed(body []byte) error {
	inflated, err := zlib.NewReader(bytes.NewReader(body))
	if err != nil {
		return err
	}
	stream := io.LimitReader(inflated, maxInflatedBytes)
	count := func() (n int32) {
		err = cmp.Or(err, binary.Read(stream, binary.BigEndian, &n))
		return n
	}
	text := func() *bytes.Buffer {
		var text bytes.Buffer
		_, failure := io.CopyN(&text, stream, int64(count()))
		err = cmp.Or(err, failure)
		return &text
	}

	var version stockVersion
	failure := json.NewDecoder(text()).Decode(&version)
	r.Epoch, err = version.Epoch, cmp.Or(err, failure)
	topics := int(count())
	if topics > len(body) { // Names that differ do not compress so far.
		return fmt.Errorf("it claims %d topics in %d bytes", topics, len(body))
	}
	for ; topics > 0 && err == nil; topics-- {
		var t Topic
		_, failure := fmt.Fscan(text(), &t.Name, &t.ReadQueues, &t.WriteQueues, &t.Perm)
		r.Topics, err = append(r.Topics, t), cmp.Or(err, failure)
	}
	if text(); err != nil {
		return err
	}
	r.StaticTopics = int(count())
	return nil
}
