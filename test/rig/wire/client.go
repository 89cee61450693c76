// Package wire is a client for tests that choose each frame themselves: to repeat a request,
// leave one out, or look at a reply that a stock client would hide.
//
// It presents itself as a Java client, does nothing unasked, and works against RocketMQ too.
// Its methods end the test when something unexpected happens, so only Go, Checks and Notices
// may be called from other goroutines than the test's own.
package wire

import (
	"context"
	"crypto/rand"
	"sync"
	"testing"

	"github.com/escrowmq/escrowmq/internal/message"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
)

// Client is one connection to a broker or a NameServer.
type Client struct {
	ID       string            // the client id in its heartbeats
	Encoding remoting.Encoding // of its requests' headers
	Language remoting.Language // that they claim

	t    testing.TB
	conn *remoting.Conn

	mu      sync.Mutex
	checks  []Check
	notices map[string]int
	replies []*remoting.Command
}

// Dial returns a Client that is closed when the test ends.
func Dial(t testing.TB, address string) *Client {
	t.Helper()
	return DialWith(t, remoting.Dialer{}, address)
}

// DialWith is Dial with credentials or TLS.
func DialWith(t testing.TB, dialer remoting.Dialer, address string) *Client {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
	defer cancel()
	conn, err := dialer.Connect(ctx, address)
	rig.Must(t, err)
	c := &Client{ID: "wire@" + rand.Text(), t: t, conn: conn, notices: map[string]int{}}
	go c.conn.Run(c.receive) //nolint:errcheck // The calls in flight are given the error.
	t.Cleanup(c.Close)
	return c
}

// Close writes what is queued and ends the connection.
func (c *Client) Close() {
	c.conn.Close()
	<-c.conn.Done()
}

// Go sends a request, and returns a function that waits for the reply.
func (c *Client) Go(request *remoting.Command) (await func() *remoting.Command) {
	var reply *remoting.Command
	failure := make(chan error, 1)
	c.conn.Go(c.own(request), func(borrowed *remoting.Command, err error) {
		if err == nil {
			reply = borrowed.Clone()
		}
		failure <- err
	})
	return func() *remoting.Command {
		c.t.Helper()
		ctx, cancel := context.WithTimeout(context.Background(), rig.Patience)
		defer cancel()
		select {
		case err := <-failure:
			rig.Must(c.t, err)
			return reply
		case <-ctx.Done():
			c.t.Fatalf("request %d got no reply", request.Code)
			return nil
		}
	}
}

// Call sends a request and returns the reply, whatever its code.
func (c *Client) Call(request *remoting.Command) *remoting.Command {
	c.t.Helper()
	return c.Go(request)()
}

// Do sends a request that must succeed.
func (c *Client) Do(request *remoting.Command) *remoting.Command {
	c.t.Helper()
	reply := c.Call(request)
	if err := protocol.Refusal(reply); err != nil {
		c.t.Fatalf("request %d was refused: %v", request.Code, err)
	}
	return reply
}

// Notify sends a one-way request.
func (c *Client) Notify(request *remoting.Command) { c.conn.Notify(c.own(request)) }

func (c *Client) own(request *remoting.Command) *remoting.Command {
	own := *request
	own.Language, own.Encoding = c.Language, c.Encoding
	return &own
}

func (c *Client) receive(request *remoting.Command) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch request.Code {
	case protocol.CheckTransaction:
		check, err := readCheck(request.Clone())
		if err != nil {
			c.t.Errorf("a check cannot be read: %v", err)
		}
		c.checks = append(c.checks, check)
	case protocol.MembersChanged:
		c.notices[request.Fields.Get("consumerGroup")]++
	case protocol.PushReply:
		c.replies = append(c.replies, request.Clone())
		c.conn.Responder(request).Reply(protocol.Success, "", nil)
	}
}

// messages reads the body of a reply that holds messages.
func (c *Client) messages(reply *remoting.Command) (messages []message.Message) {
	c.t.Helper()
	for rest := reply.Body; len(rest) > 0; {
		var m message.Message
		var err error
		rest, err = m.Decode(rest)
		rig.Must(c.t, err)
		messages = append(messages, m)
	}
	return messages
}

// number returns a field that a reply must have.
func (c *Client) number(reply *remoting.Command, key string) int64 {
	c.t.Helper()
	header := protocol.ReadHeader(reply)
	n := header.Int64(key)
	if header.Err() != nil {
		c.t.Fatalf("a reply with code %d has no number %q: %v", reply.Code, key, reply.Fields)
	}
	return n
}
