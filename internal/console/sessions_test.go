package console

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/escrowmq/escrowmq/internal/auth"
)

func TestSessionsAreBoundedInNumberAndTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		all := sessions{byToken: map[string]session{}}
		var tokens []string
		for range mostSessions + 1 {
			time.Sleep(time.Second)
			tokens = append(tokens, all.begin(auth.Credentials{}, func(context.Context) bool { return true }))
		}
		holds := func(i int) bool {
			_, found := all.find(t.Context(), tokens[i])
			return found
		}
		if holds(0) || !holds(1) {
			t.Error("it is not just the oldest that has made room")
		}
		if time.Sleep(sessionTime - time.Second); holds(mostSessions-1) || !holds(mostSessions) {
			t.Error("sessions do not end on time")
		}
	})
}
