package protocol

import (
	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// SendRequest is a send in any of its forms.
type SendRequest struct {
	message.Message
	Group         string // the producer's
	DefaultQueues int32  // how many queues the topic should get, if this send creates it
	MaxRetries    int32  // on a send to a retry topic; negative if it is not said
	IsBatch       bool   // the body is a series of message.BatchEntry
}

// sendKeys are the names of a send's fields.
type sendKeys struct {
	group, topic, defaultQueues, queueID, sysFlag, bornAt, flag, properties, reconsumes, maxRetries, batch string
}

var (
	longSendKeys = sendKeys{
		"producerGroup", "topic", "defaultTopicQueueNums", "queueId", "sysFlag", "bornTimestamp",
		"flag", "properties", "reconsumeTimes", "maxReconsumeTimes", "batch",
	}
	shortSendKeys = sendKeys{"a", "b", "d", "e", "f", "g", "h", "i", "j", "l", "m"}
)

func sendKeysOf(c *remoting.Command) *sendKeys {
	if c.Code == Send || c.Code == SendReply {
		return &longSendKeys
	}
	return &shortSendKeys
}

// ProducerGroupOf returns the group of a send's producer.
func ProducerGroupOf(c *remoting.Command) string { return c.Fields.Get(sendKeysOf(c).group) }

// Decode reads a request that sends a message, a batch or a reply. The body points into c's.
func (s *SendRequest) Decode(c *remoting.Command) error {
	keys, header := sendKeysOf(c), ReadHeader(c)
	*s = SendRequest{
		Group:         header.Text(keys.group),
		DefaultQueues: header.Int32Or(keys.defaultQueues, DefaultQueues),
		MaxRetries:    header.Int32Or(keys.maxRetries, -1),
		IsBatch:       c.Code == SendBatch || header.Bool(keys.batch),
		Message: message.Message{
			Topic:      header.Text(keys.topic),
			QueueID:    header.Int32Or(keys.queueID, -1),
			SysFlag:    message.SysFlag(header.Int32Or(keys.sysFlag, 0)),
			BornAt:     header.Int64Or(keys.bornAt, 0),
			Flag:       header.Int32Or(keys.flag, 0),
			Properties: message.Properties(header.OptionalText(keys.properties)),
			Reconsumes: header.Int32Or(keys.reconsumes, 0),
			Body:       c.Body,
		},
	}
	if c.FromStockGo() { // It always says 0.
		s.MaxRetries = -1
	}
	return header.Err()
}
