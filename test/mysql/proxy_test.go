package mysql

import (
	"bytes"
	"io"
	"net"
	"sync/atomic"
	"testing"

	"github.com/escrowmq/escrowmq/test/rig"
)

// proxy stands in front of a database, and can hold a COMMIT back.
type proxy struct {
	t    *testing.T
	dsn  string
	hold chan chan *commit
	// outboxAnswers counts the statements on the outbox that the server has answered, if only with an error.
	outboxAnswers atomic.Int32
}

// session is one connection through a proxy.
type session struct {
	client, server net.Conn
	onOutbox       atomic.Bool                   // whether the statement under way is
	swallowed      atomic.Pointer[chan struct{}] // if set, it is closed in place of the next answer
}

// commit is a COMMIT that the server has not been given. Its session stands still until pass or cut.
type commit struct {
	*session
	t       *testing.T
	packet  []byte
	resumed chan struct{}
}

func (d *database) startProxy() *proxy {
	d.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(d.t, err)
	d.t.Cleanup(func() { rig.Must(d.t, listener.Close()) })
	settings := d.settings()
	address := settings.Addr
	settings.Addr = listener.Addr().String()
	p := &proxy{t: d.t, dsn: settings.FormatDSN(), hold: make(chan chan *commit, 1)}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go p.serve(client, address)
		}
	}()
	return p
}

// holdCommit has the next COMMIT held back, and returns the function that waits for it.
func (p *proxy) holdCommit() (wait func() *commit) {
	held := make(chan *commit, 1)
	p.hold <- held
	return func() *commit { return await(p.t, held) }
}

func (p *proxy) serve(client net.Conn, address string) {
	defer client.Close()
	server, err := net.Dial("tcp", address)
	if err != nil {
		return
	}
	defer server.Close()
	s := &session{client: client, server: server}
	go p.passAnswers(s)
	for {
		packet, err := readPacket(client)
		if err != nil {
			return
		}
		if string(packet[packetHeader:]) == "\x03COMMIT" {
			p.holdIfAsked(s, packet)
		}
		s.onOutbox.Store(bytes.Contains(packet, []byte("escrowmq_outbox")))
		if _, err := server.Write(packet); err != nil {
			return
		}
	}
}

func (p *proxy) holdIfAsked(s *session, packet []byte) {
	select {
	case held := <-p.hold:
		c := &commit{session: s, t: p.t, packet: packet, resumed: make(chan struct{})}
		held <- c
		select {
		case <-c.resumed:
		case <-p.t.Context().Done():
		}
	default:
	}
}

func (p *proxy) passAnswers(s *session) {
	defer s.client.Close() //nolint:errcheck // It may have been cut already.
	for {
		packet, err := readPacket(s.server)
		if err != nil {
			return
		}
		if s.onOutbox.Swap(false) {
			p.outboxAnswers.Add(1)
		}
		if swallowed := s.swallowed.Swap(nil); swallowed != nil {
			close(*swallowed)
		} else if _, err := s.client.Write(packet); err != nil {
			return
		}
	}
}

// packetHeader is three bytes of length and one of sequence.
const packetHeader = 4

func readPacket(from io.Reader) ([]byte, error) {
	packet := make([]byte, packetHeader)
	if _, err := io.ReadFull(from, packet); err != nil {
		return nil, err
	}
	packet = append(packet, make([]byte, int(packet[0])|int(packet[1])<<8|int(packet[2])<<16)...)
	_, err := io.ReadFull(from, packet[packetHeader:])
	return packet, err
}

// pass lets the COMMIT and its answer through.
func (c *commit) pass() { close(c.resumed) }

// deliver has the server commit, and keeps its answer from the client.
func (c *commit) deliver() {
	c.t.Helper()
	answered := make(chan struct{})
	c.swallowed.Store(&answered)
	_, err := c.server.Write(c.packet)
	rig.Must(c.t, err)
	await(c.t, answered)
}

// cutClient ends the connection for the client alone. The server keeps the transaction open.
func (c *commit) cutClient() { _ = c.client.Close() }

func (c *commit) cut() {
	_ = c.server.Close()
	c.cutClient()
	close(c.resumed)
}
