package compat

import (
	"testing"
	"time"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

func (s *scene) wantPaused() {
	s.t.Helper()
	want(s.t, "the code of a pull", s.client.Pull(wire.Pull{Topic: s.topic, Group: s.group, Filter: "*"}).Code, protocol.NoPermission)
	want(s.t, "the code of a pop", s.client.Call(s.pop().Request()).Code, protocol.NoPermission)
}

func TestPausedGroupGetsNothingUntilItIsResumed(t *testing.T) {
	s := onAnyCluster(t)
	inbox := s.idleConsumer()
	s.client.Configure(wire.GroupConfig{Group: s.group, Enabled: false})
	s.fill("order")
	s.wantPaused()
	s.wantConsumed(s.consumer(newName("group"), "*"), "ready", "order")
	s.letTimePass(time.Second)
	s.wantConsumed(inbox, "ready")

	s.client.Configure(wire.GroupConfig{Group: s.group, Enabled: true})
	s.wantConsumed(inbox, "ready", "order")
}

func TestPauseOutlivesAKill(t *testing.T) {
	s := onOwnCluster(t, nil)
	s.client.Configure(wire.GroupConfig{Group: s.group, Enabled: false})
	s.restart((*rig.Server).Kill)
	s.wantPaused()
}
