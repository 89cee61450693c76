// Package auth says who is behind a connection and a request, and what they may do. docs/security.md is the operator's view.
//
// A server has one Guard. Each connection comes through its Listen, and each request through its Verify, on every
// server that the request passes. Handlers then ask the Account about the topics and groups that the request touches.
package auth

import (
	"cmp"
	"crypto/sha256"
	"crypto/subtle"
	"crypto/tls"
	"log/slog"
	"net"
	"net/netip"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"

	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
)

// Settings say how a server is protected. With the zero Settings, it is not.
type Settings struct {
	AccountsFile  string
	ClusterSecret string // overrides the file's
	// Alone means that there are no other servers, so that it can make up a secret for itself.
	Alone bool

	CertificateFile, KeyFile string
	AllowPlain               bool   // although there is a certificate
	ClientCAFile             string // for clients' certificates
	ClientAuth               tls.ClientAuthType
}

// Guard applies a server's Settings, and follows their files. It is safe for concurrent use.
type Guard struct {
	settings Settings
	log      *slog.Logger
	refusals rate.Sometimes

	roster  atomic.Pointer[roster]     // nil if there are no accounts
	cluster atomic.Pointer[tls.Config] // nil if there is no secret
	public  atomic.Pointer[tls.Config] // nil if there is no certificate
	secret  string                     // that cluster was made from
	watches []*watch
}

// Caller is the far end of a connection.
type Caller struct {
	Address netip.AddrPort `json:"client"`
	// IsServer means that it has proved the cluster's secret.
	IsServer bool `json:"isServer"`
}

// ErrNoRule refuses a request for which nobody has said who may make it.
var ErrNoRule = protocol.Errorf(protocol.NoPermission, "nobody may make this request")

var (
	errPlain    = protocol.Errorf(protocol.NoPermission, "this server takes only TLS: switch it on in the client, or set tls.server.mode=permissive")
	errUnsigned = protocol.Errorf(protocol.NoPermission, "this server has accounts, and the request is not signed: give the client an access key and a secret key")
	// Which of the two is wrong is not told.
	errCredentials = protocol.Errorf(protocol.NoPermission, "the access key or the secret key is wrong")
	errOutsider    = protocol.Errorf(protocol.NoPermission, "only a server with the cluster's secret may ask this: give every server the same clusterSecret")
)

// HasAccounts reports whether clients must sign their requests.
func (g *Guard) HasAccounts() bool { return g.roster.Load() != nil }

// HasCertificate reports whether clients can use TLS.
func (g *Guard) HasCertificate() bool { return g.public.Load() != nil }

// NeedsTLS reports whether they must.
func (g *Guard) NeedsTLS() bool { return g.HasCertificate() && !g.settings.AllowPlain }

// Meet says who is at the far end of a connection from Listen. With an error, none of its requests may be served.
func (g *Guard) Meet(socket net.Conn) (c Caller, err error) {
	c.Address, _ = netip.ParseAddrPort(socket.RemoteAddr().String()) // Not every listener is TCP.
	if encrypted, is := socket.(*tls.Conn); is {
		c.IsServer = encrypted.ConnectionState().ServerName == clusterName
	} else if g.NeedsTLS() {
		err = errPlain
	}
	return c, err
}

// CheckServer refuses a caller that may not act as one of the cluster's servers.
func (g *Guard) CheckServer(c Caller) error {
	if !c.IsServer && g.cluster.Load() != nil {
		return errOutsider
	}
	return nil
}

// Lookup returns the account that a caller claims by an access key, or nil. It is for what Verify has passed.
func (g *Guard) Lookup(c Caller, accessKey string) *Account {
	switch r := g.roster.Load(); {
	case r == nil:
		return Anonymous
	case c.IsServer && accessKey == "":
		return server
	case !c.IsServer && r.trusted.has(c.Address.Addr()):
		return trusted
	default:
		return r.accounts[accessKey]
	}
}

// Verify returns the account that has signed a request.
func (g *Guard) Verify(c Caller, request *remoting.Command) (*Account, error) {
	if !g.HasAccounts() {
		return Anonymous, nil
	}
	accessKey := request.Fields.Get(FieldAccessKey)
	switch a := g.Lookup(c, accessKey); {
	case a == nil && accessKey == "":
		return nil, errUnsigned
	case a != nil && (a.key == nil || a.key.hasSigned(request) || !c.IsServer && a.now().trusted.has(c.Address.Addr())):
		return a, nil
	default:
		return nil, errCredentials
	}
}

// SignIn returns the account that has some credentials, or nil.
func (g *Guard) SignIn(c Credentials) *Account {
	if !g.HasAccounts() {
		return Anonymous
	}
	a := g.roster.Load().accounts[c.AccessKey]
	given, right := sha256.Sum256([]byte(c.SecretKey)), sha256.Sum256([]byte(cmp.Or(a, Anonymous).secret))
	if subtle.ConstantTimeCompare(given[:], right[:]) == 0 {
		return nil
	}
	return a
}

// NoteRefusal logs that a request was kept out. A flood of them makes only a line a second.
func (g *Guard) NoteRefusal(c Caller, request *remoting.Command, err error) {
	g.refusals.Do(func() {
		var known string // An access key that is not may be a secret in the wrong place.
		if a := g.Lookup(c, request.Fields.Get(FieldAccessKey)); a != nil {
			known = a.Name
		}
		g.log.Warn("refused a request", "code", request.Code, "client", c.Address, "account", known, "error", err)
	})
}

// Dialer returns the way to the cluster's other servers.
func (g *Guard) Dialer() remoting.Dialer { return remoting.Dialer{TLS: g.cluster.Load()} }

// NewGuard reads the files that settings name.
func NewGuard(settings Settings, log *slog.Logger) (*Guard, error) {
	g := &Guard{settings: settings, log: log, refusals: rate.Sometimes{First: 10, Interval: time.Second}}
	return g, g.load()
}
