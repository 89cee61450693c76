// Package console is the web console. Its pages are rendered on the server from what client/admin returns,
// so whatever a message holds is escaped as text, and the binary needs no other files.
//
// A page is a function in pages.go and a template. A form posts to the page that it is on, naming one of actions.go.
// Both are reached only through login.go.
package console

import (
	"cmp"
	"embed"
	"log/slog"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/auth"
)

//go:embed static templates
var files embed.FS

const maxFormBytes = 64 << 10

// Options say which cluster a console shows, and to whom.
type Options struct {
	// Cluster says how to reach it at present. The console puts in the credentials of whoever has signed in.
	Cluster  func() admin.Config
	Accounts Accounts
	// Hosts are the names by which browsers may know the console, besides localhost and numeric addresses.
	Hosts []string
	Log   *slog.Logger
}

type console struct {
	Options
	sessions sessions
	attempts auth.Attempts
}

// New returns the console of a cluster.
func New(options Options) http.Handler {
	options.Hosts = append(slices.Clip(options.Hosts), "localhost")
	c, mux := &console{Options: options, sessions: sessions{byToken: map[string]session{}}}, http.NewServeMux()
	mux.Handle("GET /static/", http.FileServerFS(files))
	for _, p := range pages {
		mux.Handle("GET "+p.pattern(), c.admit(c.show(p)))
		mux.Handle("POST "+p.pattern(), c.admit(c.act))
	}
	return c.guard(http.NewCrossOriginProtection().Handler(http.MaxBytesHandler(mux, maxFormBytes)))
}

// guard refuses names that are not the console's own. Otherwise any site could point its name here, and be the same origin.
func (c *console) guard(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		header := w.Header()
		header.Set("Content-Security-Policy", "default-src 'self'; frame-ancestors 'none'; form-action 'self'; base-uri 'none'")
		header.Set("X-Content-Type-Options", "nosniff")
		header.Set("Referrer-Policy", "same-origin")
		header.Set("Cache-Control", "no-store")
		host := (&url.URL{Host: r.Host}).Hostname()
		if _, err := netip.ParseAddr(host); err != nil && !slices.ContainsFunc(c.Hosts, func(own string) bool { return strings.EqualFold(own, host) }) {
			http.Error(w, "The console is not known by this name. Use its address, or add the name to consoleHosts.", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// stranger signs for whoever uses a console without accounts. Unsigned, on a connection that proves the cluster's secret,
// their requests would pass for a server's wherever there are accounts. No account can have this name.
var stranger = auth.Credentials{AccessKey: "not signed in", SecretKey: "none"}

// clientFor returns a client that acts in the name of whoever is at the browser.
func (c *console) clientFor(r *http.Request, user auth.Credentials, leftOut func(brokerName string)) *admin.Client {
	config := c.Cluster()
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	config.Credentials, config.Operator, config.LeftOut = cmp.Or(user, stranger), "console@"+host, leftOut
	client, _ := admin.New(config) // The settings are those of a client that exists.
	return client
}
