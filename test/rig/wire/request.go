package wire

import (
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

// Request returns a request that is all in its header. Its fields are given as keys and values in turn.
func Request(code int32, fields ...any) *remoting.Command {
	return With(remoting.NewRequest(code, nil), fields...)
}

// With returns a copy of a request with some fields set. A value of nil leaves its field out.
func With(request *remoting.Command, fields ...any) *remoting.Command {
	changed := request.Clone()
	for pair := range slices.Chunk(fields, 2) {
		key := pair[0].(string)
		changed.Fields = slices.DeleteFunc(changed.Fields, func(f remoting.Field) bool { return f.Key == key })
		if pair[1] != nil {
			changed.Fields = append(changed.Fields, remoting.Text(key, fmt.Sprint(pair[1])))
		}
	}
	return changed
}

// JSON returns a request that is all in its body.
func JSON(code int32, body any) *remoting.Command {
	return remoting.NewRequest(code, protocol.EncodeBody(body))
}

// Ask sends a request that must succeed, and returns the JSON body of its reply.
func Ask[Reply any](c *Client, request *remoting.Command) (reply Reply) {
	c.t.Helper()
	rig.Must(c.t, protocol.DecodeBody(c.Do(request), &reply))
	return reply
}

// queueAsKey matches an object that Java's serializer has made the key of another, which JSON does not allow.
var queueAsKey = regexp.MustCompile(`\{[^{}]*"queueId":(\d+)[^{}]*\}:`)

// AskByQueue is Ask for a reply with an "offsetTable" of one topic, which it returns by queue id.
func AskByQueue[Value any](c *Client, request *remoting.Command) map[int32]Value {
	c.t.Helper()
	var reply struct{ OffsetTable map[int32]Value }
	body := c.Do(request).Body
	if err := json.Unmarshal(queueAsKey.ReplaceAll(body, []byte(`"$1":`)), &reply); err != nil {
		c.t.Fatalf("the reply to request %d is %s: %v", request.Code, body, err)
	}
	return reply.OffsetTable
}
