package peer

import (
	"context"
	"errors"
	"io"
	"net"
	"time"

	"github.com/cloudwego/gopkg/bufiox"
	"github.com/cloudwego/kitex/client"
	"github.com/cloudwego/kitex/client/callopt"
	"github.com/cloudwego/kitex/pkg/connpool"
	longpool "github.com/cloudwego/kitex/pkg/remote/connpool"
	"github.com/cloudwego/kitex/pkg/remote/trans/gonet"
	"github.com/cloudwego/kitex/pkg/stats"
	"github.com/cloudwego/kitex/transport"

	"github.com/escrowmq/escrowmq/internal/auth"
	service "github.com/escrowmq/escrowmq/internal/peer/kitex_gen/wire/peer"
)

const (
	connectTimeout = time.Second
	deliverTimeout = 2 * time.Second
	copyTimeout    = 30 * time.Second
)

// Client calls peers. It is safe for concurrent use.
type Client struct {
	group Group
	kitex service.Client
	pool  io.Closer
}

// NewClient returns a Client that speaks for a group.
func NewClient(group Group, guard *auth.Guard) (*Client, error) {
	options := []client.Option{
		client.WithTransportProtocol(transport.Framed),
		client.WithDialer(dialer{guard}),
		client.WithTransHandlerFactory(gonet.NewCliTransHandlerFactory()),
		client.WithConnectTimeout(connectTimeout),
		client.WithStatsLevel(stats.LevelDisabled),
	}
	pool := longpool.NewLongPool("peer", connpool.IdleConfig{MaxIdlePerAddress: 2, MaxIdleGlobal: 64, MaxIdleTimeout: time.Minute})
	kitex, err := service.NewClient("peer", append(options, client.WithConnPool(pool))...)
	return &Client{group: group, kitex: kitex, pool: pool}, err
}

// dialer connects as one of the cluster's servers.
type dialer struct{ guard *auth.Guard }

func (d dialer) DialTimeout(_, address string, timeout time.Duration) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(context.Background(), timeout)
	defer cancel()
	conn, err := d.guard.Dialer().Socket(ctx, address)
	if err != nil {
		return nil, err
	}
	return &bufferedConn{Conn: conn, reader: bufiox.NewDefaultReader(conn), writer: bufiox.NewDefaultWriter(conn)}, nil
}

// bufferedConn is a connection as Kitex wants it.
type bufferedConn struct {
	net.Conn
	reader *bufiox.DefaultReader
	writer *bufiox.DefaultWriter
}

func (c *bufferedConn) Reader() *bufiox.DefaultReader { return c.reader }
func (c *bufferedConn) Writer() *bufiox.DefaultWriter { return c.writer }

func (c *bufferedConn) Read(data []byte) (int, error) { return c.reader.Read(data) }

// Close closes the idle connections.
func (c *Client) Close() { _ = c.pool.Close() }

func at(address string, timeout time.Duration) []callopt.Option {
	return []callopt.Option{callopt.WithHostPort(address), callopt.WithRPCTimeout(timeout)}
}

// Join asks a peer for a place in the group.
func (c *Client) Join(ctx context.Context, address string, application []byte) ([]byte, error) {
	return c.kitex.Join(ctx, &c.group, application, at(address, deliverTimeout)...)
}

// Read returns a part of one of a peer's files.
func (c *Client) Read(ctx context.Context, address, name string, offset int64, size int) ([]byte, error) {
	data, err := c.kitex.Read(ctx, &c.group, name, offset, int32(size), at(address, copyTimeout)...)
	if err == nil && len(data) != size {
		return nil, errors.New("the peer sent less than was asked for")
	}
	return data, err
}
