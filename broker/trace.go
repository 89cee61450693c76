package broker

import "github.com/escrowmq/escrowmq/internal/protocol"

func (b *Broker) trace(r request) error { return protocol.ErrUnsupported(r.Code) }
