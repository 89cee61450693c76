package nameserver

import (
	"context"
	"errors"
	"sync"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// ListBrokers returns what all the NameServers that can be reached know of the brokers of a name.
// It fails if none can be, or if one that can be does not answer.
func ListBrokers(ctx context.Context, dialer remoting.Dialer, nameServers []string, name string) (all protocol.BrokerList, err error) {
	ctx, cancel := context.WithTimeout(ctx, WarmUp+callTimeout)
	defer cancel()
	var (
		calls               sync.WaitGroup
		mu                  sync.Mutex
		unreached, failures []error
	)
	for _, address := range nameServers {
		calls.Go(func() {
			var list protocol.BrokerList
			conn, err := dialer.Dial(ctx, address)
			if err == nil {
				defer conn.Close()
				err = protocol.Ask(ctx, conn, remoting.NewRequest(protocol.ListBrokers, nil, remoting.Text("brokerName", name)), &list)
			}
			mu.Lock()
			defer mu.Unlock()
			if all.Brokers = append(all.Brokers, list.Brokers...); conn == nil {
				unreached = append(unreached, err)
			} else {
				failures = append(failures, err)
			}
		})
	}
	if calls.Wait(); len(unreached) == len(nameServers) {
		failures = unreached
	}
	return all, errors.Join(failures...)
}
