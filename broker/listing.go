package broker

import "github.com/escrowmq/escrowmq/internal/protocol"

func (b *Broker) listMessages(r request) error { return protocol.ErrUnsupported(r.Code) }

func (b *Broker) listTimers(r request) error { return protocol.ErrUnsupported(r.Code) }
