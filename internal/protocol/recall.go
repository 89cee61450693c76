package protocol

import (
	"encoding/base64"
	"fmt"
	"strconv"
	"strings"
)

// RecallHandle is what the sender of a timer gets, to cancel it with. Java clients decode its first five words.
type RecallHandle struct {
	Topic, Broker string
	Due           int64
	MessageID     string
	Position      int64 // EscrowMQ's addition; 0 if the handle lacks it
}

// String returns the handle as it travels.
func (h RecallHandle) String() string {
	// An id is the client's own text, and must stay one word.
	words := fmt.Appendf(nil, "v1 %s %s %d %s %d", h.Topic, h.Broker, h.Due, strings.ReplaceAll(h.MessageID, " ", "_"), h.Position)
	return base64.URLEncoding.EncodeToString(words)
}

// ParseRecallHandle is the reverse of RecallHandle.String.
func ParseRecallHandle(text string) (RecallHandle, error) {
	decoded, err := base64.RawURLEncoding.DecodeString(strings.TrimRight(text, "="))
	if words := append(strings.Split(string(decoded), " "), "0"); err == nil && len(words) > 5 && words[0] == "v1" {
		due, dueErr := strconv.ParseInt(words[3], 10, 64)
		position, positionErr := strconv.ParseInt(words[5], 10, 64)
		if dueErr == nil && positionErr == nil {
			return RecallHandle{Topic: words[1], Broker: words[2], Due: due, MessageID: words[4], Position: position}, nil
		}
	}
	return RecallHandle{}, Errorf(IllegalOperation, "%.100q is not a recall handle", text)
}
