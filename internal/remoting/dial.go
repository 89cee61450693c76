package remoting

import (
	"context"
	"crypto/tls"
	"net"
)

// Dialer makes connections. The zero Dialer makes plain ones, and signs nothing.
type Dialer struct {
	// TLS, if it is set, encrypts them.
	TLS *tls.Config
	// Sign, if it is set, gives a copy of each request new Fields.
	Sign func(*Command)
}

// Socket connects to address, and is done with any handshake when it returns.
func (d Dialer) Socket(ctx context.Context, address string) (net.Conn, error) {
	if d.TLS == nil {
		return new(net.Dialer).DialContext(ctx, "tcp", address)
	}
	return (&tls.Dialer{Config: d.TLS}).DialContext(ctx, "tcp", address)
}

// Connect returns a connection on which the caller must call Run.
func (d Dialer) Connect(ctx context.Context, address string) (*Conn, error) {
	socket, err := d.Socket(ctx, address)
	if err != nil {
		return nil, err
	}
	c := NewConn(socket)
	c.sign = d.Sign
	return c, nil
}

// Dial is Connect for a caller that only asks: the peer's requests are dropped. The connection runs until Close.
func (d Dialer) Dial(ctx context.Context, address string) (*Conn, error) {
	c, err := d.Connect(ctx, address)
	if err == nil {
		go c.Run(func(*Command) {}) //nolint:errcheck // The calls in flight are given the error.
	}
	return c, err
}
