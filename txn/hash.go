package txn

import (
	"github.com/zeebo/xxh3"

	"github.com/escrowmq/escrowmq/internal/message"
)

// Identity returns what a half and its decisions must agree on, besides the position.
func Identity(group, messageID string) uint64 {
	return xxh3.HashStringSeed(messageID, xxh3.HashString(group))
}

// Fingerprint returns 128 bits that are equal for a half message and a client's retry of it.
// A retry may pick another queue, and may list the same properties in another order.
// The group and the id are among the properties.
func Fingerprint(m *message.Message) [2]uint64 {
	sum := xxh3.Hash128Seed(m.Body, xxh3.HashStringSeed(m.Topic, uint64(m.Flag)))
	for name, value := range m.Properties.All() {
		pair := xxh3.HashString128Seed(value, xxh3.HashString(name))
		sum.Hi, sum.Lo = sum.Hi+pair.Hi, sum.Lo+pair.Lo
	}
	return [2]uint64{sum.Hi, sum.Lo}
}
