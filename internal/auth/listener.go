package auth

import (
	"context"
	"crypto/tls"
	"errors"
	"io"
	"net"
	"time"

	"github.com/escrowmq/escrowmq/internal/remoting"
)

const (
	// tlsHandshake is the first byte of TLS. That of a frame is 0 or 1, and that of HTTP a letter.
	tlsHandshake = 0x16
	// greetingTimeout is how long a new connection may take over its first byte and its handshake.
	greetingTimeout = 30 * time.Second
)

// Listen returns a listener that takes TLS and plain connections on one port, as RocketMQ does. It hands over
// each once its handshake is done. Whether a plain one may be served is for Meet to say, so that its client can be told.
func (g *Guard) Listen(inner net.Listener) net.Listener {
	if g.cluster.Load() == nil && !g.HasCertificate() {
		return inner
	}
	return g.listen(inner, false)
}

// ListenToServers is Listen for a port that only the cluster's servers may use.
func (g *Guard) ListenToServers(inner net.Listener) net.Listener {
	if g.cluster.Load() == nil {
		return inner
	}
	return g.listen(inner, true)
}

type listener struct {
	net.Listener
	greeted chan greeted
	closed  context.Context
	close   func()
}

type greeted struct {
	conn net.Conn
	err  error
}

func (g *Guard) listen(inner net.Listener, onlyServers bool) net.Listener {
	l := &listener{Listener: inner, greeted: make(chan greeted)}
	l.closed, l.close = context.WithCancel(context.Background())
	go func() {
		for l.closed.Err() == nil {
			socket, err := inner.Accept()
			if err != nil {
				l.handOver(greeted{err: err})
				continue
			}
			go func() {
				keep := context.AfterFunc(l.closed, func() { _ = socket.Close() })
				if conn := g.greet(socket, onlyServers); conn == nil || !keep() || !l.handOver(greeted{conn: conn}) {
					keep()
					_ = socket.Close()
				}
			}()
		}
	}()
	return l
}

func (l *listener) handOver(next greeted) bool {
	select {
	case l.greeted <- next:
		return true
	case <-l.closed.Done():
		return false
	}
}

func (l *listener) Accept() (net.Conn, error) {
	select {
	case next := <-l.greeted:
		return next.conn, next.err
	case <-l.closed.Done():
		return nil, net.ErrClosed
	}
}

func (l *listener) Close() error {
	l.close()
	return l.Listener.Close()
}

// greet returns nil for a connection that is not to be served.
func (g *Guard) greet(socket net.Conn, onlyServers bool) (conn net.Conn) {
	_ = socket.SetDeadline(time.Now().Add(greetingTimeout)) // It fails only on a closed socket, as the read then does.
	defer func() { _ = socket.SetDeadline(time.Time{}) }()
	first := make([]byte, 1)
	if _, err := io.ReadFull(socket, first); err != nil {
		return nil
	}
	var err error
	if conn = (&peeked{Conn: socket, first: first}); first[0] == tlsHandshake {
		encrypted := tls.Server(conn, &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
			return g.configFor(hello.ServerName, onlyServers)
		}})
		conn, err = encrypted, encrypted.Handshake()
	} else if onlyServers {
		err = errOtherSecret
	}
	if err != nil {
		g.refusals.Do(func() { g.log.Warn("refused a connection", "client", socket.RemoteAddr().String(), "error", err) })
		return nil
	}
	return conn
}

func (g *Guard) configFor(serverName string, onlyServers bool) (*tls.Config, error) {
	switch cluster, public := g.cluster.Load(), g.public.Load(); {
	case serverName == clusterName && cluster != nil:
		return cluster, nil
	case serverName == clusterName || onlyServers:
		return nil, errOtherSecret
	case public == nil:
		return nil, errors.New("the client wants TLS, and there is no tls.server.certPath")
	default:
		return public, nil
	}
}

// peeked is a connection whose first byte has been looked at.
type peeked struct {
	net.Conn
	first []byte
}

func (p *peeked) Read(data []byte) (int, error) {
	if n := copy(data, p.first); n > 0 {
		p.first = nil
		return n, nil
	}
	return p.Conn.Read(data)
}

// CloseWrite lets a server that stops wait for its client to close first.
func (p *peeked) CloseWrite() error { return remoting.CloseWrite(p.Conn) }
