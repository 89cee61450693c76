package broker

import "github.com/escrowmq/escrowmq/internal/protocol"

func (b *Broker) getOverview(r request) error { return protocol.ErrUnsupported(r.Code) }
