package security

import (
	"os"
	"strings"
	"testing"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/test/rig"
	"github.com/escrowmq/escrowmq/test/rig/wire"
)

// The tenant alice has this topic and these groups, and bob the like.
const (
	orders  = "alice-orders"
	billing = "alice-billing"
	shop    = "alice-shop"
)

func TestMain(m *testing.M) {
	rig.DefaultParallel(8)
	os.Exit(m.Run())
}

// scene is a server with the tenants alice and bob, and eve, who has no rights.
type scene struct {
	*rig.Server
	t        *testing.T
	accounts string
}

func start(t *testing.T, settings rig.Settings) *scene {
	t.Helper()
	t.Parallel()
	settings = rig.Accounts(t, rig.Tenant("alice"), rig.Tenant("bob"), auth.Entry{AccessKey: "eve"}).With(settings)
	s := &scene{Server: serve(t, settings), t: t, accounts: settings["aclFile"]}
	root := s.as("root")
	root.CreateTopic(orders, 1, protocol.PermReadWrite)
	root.CreateTopic("bob-orders", 1, protocol.PermReadWrite)
	return s
}

func serve(t *testing.T, settings rig.Settings) *rig.Server {
	t.Helper()
	server, err := rig.ForTest(t).Serve(settings)
	return started(t, server, err)
}

// started also sees to it that the server logs no secret, whatever the test does.
func started(t *testing.T, server *rig.Server, err error) *rig.Server {
	t.Helper()
	rig.Must(t, err)
	rig.Must(t, server.Start())
	t.Cleanup(func() { wantNoSecret(t, server.Log()) })
	return server
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, "the-secret-of") {
		t.Errorf("there is a secret in: %s", text)
	}
}

func (s *scene) as(name string) *wire.Client {
	s.t.Helper()
	return wire.DialWith(s.t, rig.As(name).Dialer(nil), s.BrokerAddr)
}

// isKeptOut reports whether a reply refuses its request, or one of the SDK's operations in it, and gives a reason.
func isKeptOut(reply *remoting.Command, reason string) bool {
	return reply.Code == protocol.NoPermission && strings.Contains(reply.Remark, reason) && len(reply.Body) == 0 ||
		reply.Code == protocol.Success && strings.Contains(string(reply.Body), reason)
}

func wantKeptOut(t *testing.T, c *wire.Client, request *remoting.Command, reason string) {
	t.Helper()
	if reply := c.Call(request); !isKeptOut(reply, reason) {
		t.Errorf("request %d got %d %q %q, want a refusal with %q", request.Code, reply.Code, reply.Remark, reply.Body, reason)
	}
}

func packed(code int32, body protocol.Packed) *remoting.Command {
	return remoting.NewRequest(code, protocol.Pack(nil, body))
}

func decision(h wire.Half, verdict int32) *remoting.Command {
	return packed(protocol.Decide, &protocol.Decisions{Group: h.Group, Decisions: []protocol.Decision{{Position: h.Position, MessageID: h.ID, Verdict: verdict}}})
}
