package protocol

import (
	"strings"
	"time"

	"github.com/escrowmq/escrowmq/internal/message"
)

// Limits on topics and groups.
const (
	MaxQueues = 1024 // of one topic on one broker group

	// MaxConsumerGroupBytes leaves room for the name of the group's retry topic.
	MaxConsumerGroupBytes = message.MaxTopicBytes - len(RetryPrefix)
	MaxProducerGroupBytes = 255
)

// MaxDelay is the longest that a message can be delayed: a year, even a leap one.
const MaxDelay = 366 * 24 * time.Hour

// IsGroupTopic reports whether a topic holds a group's retries or dead letters. Such a topic has one queue.
func IsGroupTopic(name string) bool {
	_, is := GroupOfTopic(name)
	return is
}

// GroupOfTopic returns the group whose retries or dead letters a topic holds, if it is such a topic.
func GroupOfTopic(name string) (group string, is bool) {
	if group, is = strings.CutPrefix(name, RetryPrefix); is {
		return group, true
	}
	return strings.CutPrefix(name, DeadLetterPrefix)
}

// CheckTopicName returns a BadParameter error unless stock clients accept the name too.
func CheckTopicName(name string) error { return checkName("topic", name, message.MaxTopicBytes) }

// CheckConsumerGroup returns a BadParameter error unless the name is fit for a consumer group.
func CheckConsumerGroup(name string) error {
	return checkName("consumer group", name, MaxConsumerGroupBytes)
}

// CheckProducerGroup returns a BadParameter error unless the name is fit for a producer group.
// Stock clients allow any characters in one.
func CheckProducerGroup(name string) error {
	return checkLength("producer group", name, MaxProducerGroupBytes)
}

func checkName(kind, name string, maxBytes int) error {
	if err := checkLength(kind, name, maxBytes); err != nil {
		return err
	}
	if strings.ContainsFunc(name, isForbiddenInNames) {
		return Errorf(BadParameter, "the %s name %q may have only letters a-z and A-Z, digits and _ - %% |", kind, name)
	}
	return nil
}

func checkLength(kind, name string, maxBytes int) error {
	if name == "" || len(name) > maxBytes {
		return Errorf(BadParameter, "the %s name %.40q has %d bytes, but must have 1 to %d", kind, name, len(name), maxBytes)
	}
	return nil
}

func isForbiddenInNames(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && !strings.ContainsRune("_-%|", r)
}
