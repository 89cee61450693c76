package message

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/xxh3"
)

// The properties that mean something to a broker.
const (
	PropertyTag           = "TAGS"
	PropertyKeys          = "KEYS"
	PropertyID            = "UNIQ_KEY" // what applications call the message id; not always unique
	PropertyCluster       = "CLUSTER"
	PropertyRegion        = "MSG_REGION"
	PropertyTraceOn       = "TRACE_ON"
	PropertyHalf          = "TRAN_MSG"
	PropertyProducerGroup = "PGROUP"
	PropertyCheckImmunity = "CHECK_IMMUNITY_TIME_IN_SECONDS"
	PropertyCheckCount    = "TRANSACTION_CHECK_TIMES"
	PropertyPopHandle     = "POP_CK"

	PropertyDelayLevel   = "DELAY"
	PropertyDelaySeconds = "TIMER_DELAY_SEC"
	PropertyDelayMillis  = "TIMER_DELAY_MS"
	PropertyDeliverAt    = "TIMER_DELIVER_MS"
	PropertyDueAt        = "TIMER_OUT_MS"
	PropertyCancelsID    = "TIMER_DEL_UNIQKEY"
	PropertyRealTopic    = "REAL_TOPIC"
	PropertyRealQueueID  = "REAL_QID"

	PropertyRetryTopic = "RETRY_TOPIC" // on a retry or a dead letter, the topic that it was sent to
	PropertyOriginID   = "ORIGIN_MESSAGE_ID"

	PropertySQLTx         = "SQLTX"           // a database's id, a hyphen, and the key of a transaction in it
	PropertyReplyTo       = "REPLY_TO_CLIENT" // the client id of whoever waits for a reply
	PropertyReplyPushedAt = "PUSH_REPLY_TIME"

	// EscrowMQ's own.
	PropertyDedupKey = "DEDUP_KEY"
	PropertyExpiry   = "EXPIRE_AFTER_MS"
	// PropertyCancelsKey makes a half cancel, when it is committed, the timers with that business key or id.
	PropertyCancelsKey = "TIMER_DEL_KEY"
	PropertyLastError  = "LAST_ERROR" // on a message that is popped again, why it failed
)

// IsReserved reports whether a property is one that brokers or client libraries set, rather than an application's own.
func IsReserved(name string) bool {
	switch name {
	case PropertyTag, PropertyKeys, PropertyID, PropertyCluster, PropertyRegion, PropertyTraceOn, PropertyHalf, PropertyProducerGroup,
		PropertyCheckImmunity, PropertyCheckCount, PropertyPopHandle, PropertyDelayLevel, PropertyDelaySeconds, PropertyDelayMillis,
		PropertyDeliverAt, PropertyDueAt, PropertyCancelsID, PropertyRealTopic, PropertyRealQueueID, PropertyRetryTopic, PropertyOriginID,
		PropertyReplyTo, PropertyDedupKey, PropertyExpiry, PropertyCancelsKey, PropertyLastError, "WAIT":
		return true
	}
	return false
}

// AppendProperty appends a property in wire form. It fails if the name or the value could be taken for more than one.
func AppendProperty(dst []byte, name, value string) (_ []byte, ok bool) {
	ends := func(s string) bool { return strings.IndexByte(s, nameEnd) >= 0 || strings.IndexByte(s, valueEnd) >= 0 }
	return append(append(append(append(dst, name...), nameEnd), value...), valueEnd), name != "" && !ends(name) && !ends(value)
}

const (
	nameEnd  = '\x01'
	valueEnd = '\x02'
)

// Properties are a message's properties in wire form: name, 0x01, value, 0x02, repeated,
// with the last 0x02 optional. They are searched in place, never parsed into a map.
type Properties string

// All yields each name and value. Like the stock clients, it passes over a pair with no name.
func (p Properties) All() iter.Seq2[string, string] {
	return func(yield func(name, value string) bool) {
		for rest := string(p); rest != ""; {
			pair := rest
			if end := strings.IndexByte(rest, valueEnd); end >= 0 {
				pair, rest = rest[:end], rest[end+1:]
			} else {
				rest = ""
			}
			if end := strings.IndexByte(pair, nameEnd); end > 0 && !yield(pair[:end], pair[end+1:]) {
				return
			}
		}
	}
}

// Get returns the value of a property, or "" if there is none.
func (p Properties) Get(name string) string {
	for n, value := range p.All() {
		if n == name {
			return value
		}
	}
	return ""
}

// Map returns the properties by name.
func (p Properties) Map() map[string]string { return maps.Collect(p.All()) }

// With returns p with a property set to value, in place of any that it had.
func (p Properties) With(name, value string) Properties {
	return p.Without(name).Join(Properties(name + string(nameEnd) + value + string(valueEnd)))
}

// Join returns p followed by more, which must not repeat any of p's names.
func (p Properties) Join(more Properties) Properties {
	if p != "" && p[len(p)-1] != valueEnd {
		return p + Properties(valueEnd) + more
	}
	return p + more
}

// Without returns p less some properties. It allocates only if p may have one of them.
func (p Properties) Without(names ...string) Properties {
	if !slices.ContainsFunc(names, func(name string) bool { return strings.Contains(string(p), name) }) {
		return p
	}
	kept := make([]byte, 0, len(p)+1)
	for name, value := range p.All() {
		if !slices.Contains(names, name) {
			kept = append(append(kept, name...), nameEnd)
			kept = append(append(kept, value...), valueEnd)
		}
	}
	return Properties(kept)
}

// TagHash returns the hash of a tag that consume queues keep, so that most messages
// with other tags are passed over unread.
func TagHash(tag string) uint32 { return uint32(xxh3.HashString(tag)) }
