package auth

import (
	"errors"
	"maps"
	"net/netip"
	"sync"
	"time"
)

// An address may fail freeFailures times at once, and then once in each failureCost.
const (
	freeFailures = 10
	failureCost  = 6 * time.Second
	mostDebtors  = 10_000
)

// ErrTooManyAttempts is the answer to an address that must wait.
var ErrTooManyAttempts = errors.New("too many failed attempts from this address: wait a minute")

// Attempts slows down the guessing of secrets. It counts by address, and not by account, so that nobody can lock
// another out. The zero Attempts is ready, and safe for concurrent use.
type Attempts struct {
	mu       sync.Mutex
	forgiven map[netip.Prefix]time.Time // when a network's failures are all paid for
}

// Try returns what check does, unless the caller at a host:port has failed too often.
func (a *Attempts) Try(caller string, check func() error) error {
	address, _ := netip.ParseAddrPort(caller)
	host := address.Addr().Unmap()
	network, _ := host.Prefix(min(host.BitLen(), 64)) // One IPv6 host may have a whole /64.
	// It pays first, or attempts made at the same time would all be free.
	if !a.charge(network, failureCost) {
		return ErrTooManyAttempts
	}
	err := check()
	if err == nil {
		a.charge(network, -failureCost)
	}
	return err
}

func (a *Attempts) charge(network netip.Prefix, cost time.Duration) (isAllowed bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	now := time.Now()
	debt := max(0, a.forgiven[network].Sub(now)) + cost
	if debt > freeFailures*failureCost {
		return false
	}
	if len(a.forgiven) >= mostDebtors {
		maps.DeleteFunc(a.forgiven, func(_ netip.Prefix, at time.Time) bool { return at.Before(now) || len(a.forgiven) > mostDebtors*9/10 })
	}
	if a.forgiven == nil {
		a.forgiven = map[netip.Prefix]time.Time{}
	}
	a.forgiven[network] = now.Add(debt)
	return true
}
