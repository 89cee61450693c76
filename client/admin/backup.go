package admin

import (
	"context"
	"fmt"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Snapshot is a broker group's log as its master had it at one moment, to be read for a backup.
// It holds nothing back: reads fail once retention has taken a file, or the master has changed.
type Snapshot struct {
	protocol.BackupPlan

	client *Client
	master Master
	conn   *remoting.Conn
}

// Snapshot returns one that has every write acknowledged so far, and nothing uncommitted. It must be closed.
func (c *Client) Snapshot(ctx context.Context, name string) (*Snapshot, error) {
	group, err := c.BrokerGroup(ctx, name)
	if err != nil {
		return nil, err
	}
	s := &Snapshot{client: c, master: group.master()}
	ctx, cancel := context.WithTimeout(ctx, c.config.Timeout)
	defer cancel()
	_, err = onEach([]Master{s.master}, func(m Master) (err error) {
		if s.conn, err = c.dial(ctx, m.Address); err != nil {
			return err
		}
		if err = protocol.Ask(ctx, s.conn, backupRequest(nil), &s.BackupPlan); err != nil {
			s.Close()
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return s, nil
}

// Read returns up to 2 MiB of the one of the Files that has a position.
func (s *Snapshot) Read(ctx context.Context, position, offset int64, size int) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, s.client.config.Timeout)
	defer cancel()
	reply, err := s.conn.Call(ctx, backupRequest(&protocol.BackupPart{Source: s.Source, Position: position, Offset: offset, Size: size}))
	if err == nil {
		err = protocol.Refusal(reply)
	}
	if err == nil && len(reply.Body) != size {
		err = fmt.Errorf("it sent %d bytes instead of %d", len(reply.Body), size)
	}
	if err != nil {
		return nil, &BrokerError{Broker: s.master.Name, Address: s.master.Address, Err: err}
	}
	return reply.Body, nil
}

// Close closes the connection.
func (s *Snapshot) Close() {
	s.conn.Close()
	<-s.conn.Done()
}

func backupRequest(part *protocol.BackupPart) *remoting.Command {
	return remoting.NewRequest(protocol.Backup, protocol.EncodeBody(protocol.BackupRequest{Part: part}))
}
