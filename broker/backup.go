package broker

import "github.com/escrowmq/escrowmq/internal/protocol"

func (b *Broker) backup(r request) error { return protocol.ErrUnsupported(r.Code) }
