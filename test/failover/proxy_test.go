package failover

import (
	"bytes"
	"io"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/test/rig"
)

// accept serves each connection to a listener until the test ends.
func accept(t *testing.T, listener net.Listener, serve func(net.Conn)) {
	t.Cleanup(func() { rig.Must(t, listener.Close()) })
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				serve(conn)
			}()
		}
	}()
}

// splice joins a client, whose bytes are read from requests, to a server until that has no more to say.
// It passes a close on as a half-close, and lets the client finish.
func splice(client net.Conn, requests io.Reader, server net.Conn) {
	defer server.Close()
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		_, _ = io.Copy(server, requests) // However it ends, the server is told.
		_ = server.(*net.TCPConn).CloseWrite()
	}()
	_, _ = io.Copy(client, server)
	_ = client.(*net.TCPConn).CloseWrite()
	select {
	case <-finished:
	case <-time.After(time.Second):
	}
}

// balancer is a TCP load balancer: it gives each connection to the next broker that takes it.
type balancer struct {
	address string

	mu      sync.Mutex
	brokers []string
	conns   map[string][]net.Conn // by broker
}

func startBalancer(t *testing.T) *balancer {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Must(t, err)
	b := &balancer{address: listener.Addr().String(), conns: map[string][]net.Conn{}}
	accept(t, listener, func(client net.Conn) {
		if broker := b.dial(); broker != nil {
			splice(client, client, broker)
		}
	})
	return b
}

func (b *balancer) dial() net.Conn {
	b.mu.Lock()
	defer b.mu.Unlock()
	for range b.brokers {
		next := b.brokers[0]
		b.brokers = append(b.brokers[1:], next)
		if conn, err := net.Dial("tcp", next); err == nil {
			b.conns[next] = append(b.conns[next], conn)
			return conn
		}
	}
	return nil
}

func (b *balancer) add(broker string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.brokers = append(b.brokers, broker)
}

// remove is what a failed health check does: the broker's connections end, and it gets no more.
func (b *balancer) remove(broker string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.brokers = slices.DeleteFunc(b.brokers, func(address string) bool { return address == broker })
	for _, conn := range b.conns[broker] {
		_ = conn.Close() // It may have ended already.
	}
}

// peerHost is the brokerIP2 of brokers whose peers reach them through a partition.
const peerHost = "127.0.0.2"

// partition carries a group's peer traffic, and can hold up all that goes to or comes from one broker.
type partition struct {
	addresses []string     // as peers are told them, by brokerId
	isolated  atomic.Value // one of those, or ""
	cut       sync.RWMutex // locked while one is isolated
}

func startPartition(t *testing.T, brokers []*rig.Server) *partition {
	t.Helper()
	p := new(partition)
	for _, broker := range brokers {
		_, port, err := net.SplitHostPort(broker.PeerAddr)
		rig.Must(t, err)
		p.addresses = append(p.addresses, net.JoinHostPort(peerHost, port))
	}
	for id, broker := range brokers {
		listener, err := net.Listen("tcp", p.addresses[id])
		if err != nil {
			t.Skipf("needs a second loopback address: %v", err)
		}
		accept(t, listener, func(peer net.Conn) {
			if conn, err := net.Dial("tcp", broker.PeerAddr); err == nil {
				splice(peer, &crossing{Reader: peer, partition: p, to: p.addresses[id]}, conn)
			}
		})
	}
	return p
}

// isolate lasts until heal is called. What was held up then arrives, late.
func (p *partition) isolate(t *testing.T, id int) (heal func()) {
	p.cut.Lock()
	p.isolated.Store(p.addresses[id])
	heal = sync.OnceFunc(func() {
		p.isolated.Store("")
		p.cut.Unlock()
	})
	t.Cleanup(heal)
	return heal
}

// crossing is the calls on one connection between peers.
type crossing struct {
	io.Reader
	*partition
	from, to string
}

func (c *crossing) Read(buffer []byte) (int, error) {
	n, err := c.Reader.Read(buffer)
	// All connections come from one host, but the first address that a peer names is its own.
	if at := bytes.Index(buffer[:n], []byte(peerHost+":")); c.from == "" && at >= 0 {
		c.from = string(buffer[at:min(n, at+len(c.to))])
	}
	if isolated := c.isolated.Load(); isolated == c.to || c.from != "" && isolated == c.from {
		c.cut.RLock()
		defer c.cut.RUnlock()
	}
	return n, err
}
