package console

import (
	"context"
	"crypto/rand"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
)

const (
	sessionTime  = 12 * time.Hour
	mostSessions = 1000
)

// session is an administrator who has signed in. It keeps the secret, with which each request to the cluster is signed.
type session struct {
	token       string
	credentials auth.Credentials
	isAdmin     func(context.Context) bool
	ends        time.Time
}

// sessions are kept only in memory.
type sessions struct {
	mu      sync.Mutex
	byToken map[string]session
}

// begin makes room, if need be, by ending the oldest session.
func (all *sessions) begin(credentials auth.Credentials, isAdmin func(context.Context) bool) (token string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	if len(all.byToken) >= mostSessions {
		oldest := slices.MinFunc(slices.Collect(maps.Values(all.byToken)), func(a, b session) int { return a.ends.Compare(b.ends) })
		delete(all.byToken, oldest.token)
	}
	s := session{token: rand.Text(), credentials: credentials, isAdmin: isAdmin, ends: time.Now().Add(sessionTime)}
	all.byToken[s.token] = s
	return s.token
}

// find returns a session that still holds, and ends one that does not.
func (all *sessions) find(ctx context.Context, token string) (_ session, found bool) {
	all.mu.Lock()
	s, found := all.byToken[token]
	all.mu.Unlock()
	if found && time.Now().Before(s.ends) && s.isAdmin(ctx) {
		return s, true
	}
	all.end(token)
	return session{}, false
}

func (all *sessions) end(token string) {
	all.mu.Lock()
	defer all.mu.Unlock()
	delete(all.byToken, token)
}
