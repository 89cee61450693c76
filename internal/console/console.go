// Package console is the web console. Its pages are rendered on the server from what client/admin returns,
// so whatever a message holds is escaped as text, and the binary needs no other files.
//
// A page is a function in pages.go and a template. A form posts to the page that it is on, naming one of actions.go.
package console

import (
	"embed"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/client/admin"
)

//go:embed static templates
var files embed.FS

const maxFormBytes = 64 << 10

type console struct {
	config admin.Config
	hosts  []string
}

// New returns the console of a cluster. Browsers may know it as localhost, by a numeric address, or by one of hosts.
func New(client *admin.Client, hosts []string) http.Handler {
	c, mux := &console{config: client.Config(), hosts: append(slices.Clip(hosts), "localhost")}, http.NewServeMux()
	mux.Handle("GET /static/", http.FileServerFS(files))
	for _, p := range pages {
		mux.Handle("GET "+p.pattern(), c.show(p))
		mux.HandleFunc("POST "+p.pattern(), c.act)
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
		if _, err := netip.ParseAddr(host); err != nil && !slices.ContainsFunc(c.hosts, func(own string) bool { return strings.EqualFold(own, host) }) {
			http.Error(w, "The console is not known by this name. Use its address, or add the name to the broker's consoleHosts.", http.StatusMisdirectedRequest)
			return
		}
		next.ServeHTTP(w, r)
	})
}

// clientFor returns a client that acts in the name of whoever is at the browser.
func (c *console) clientFor(r *http.Request, leftOut func(brokerName string)) *admin.Client {
	config := c.config
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	config.Operator, config.LeftOut = "console@"+host, leftOut
	client, _ := admin.New(config) // The settings are those of a client that exists.
	return client
}
