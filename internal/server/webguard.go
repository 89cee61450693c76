package server

import (
	"errors"
	"net/http"

	"github.com/escrowmq/escrowmq/internal/auth"
)

// guardPlain keeps plain HTTP to the health checks where TLS is needed, or could hide the secrets of those who sign in.
// Those tell nothing, and probes seldom have a certificate to trust.
func guardPlain(guard *auth.Guard, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.TLS == nil && (guard.NeedsTLS() || guard.HasCertificate() && guard.HasAccounts()) && r.URL.Path != "/healthz" && r.URL.Path != "/readyz" {
			http.Error(w, "This server takes only TLS: use https://", http.StatusForbidden)
			return
		}
		next.ServeHTTP(w, r)
	})
}

var errNoScraper = errors.New("the metrics need HTTP Basic credentials of an account that may read them: 'escrowmq user add NAME --metrics' makes one")

// guardMetrics asks for an account's credentials at /metrics, if there are accounts.
func guardMetrics(guard *auth.Guard, next http.Handler) http.Handler {
	var attempts auth.Attempts
	check := func(r *http.Request) error {
		name, secret, given := r.BasicAuth()
		if !given {
			return errNoScraper
		}
		return attempts.Try(r.RemoteAddr, func() error {
			if !guard.SignIn(auth.Credentials{AccessKey: name, SecretKey: secret}).MayScrape() {
				return errNoScraper
			}
			return nil
		})
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/metrics" || !guard.HasAccounts() {
			next.ServeHTTP(w, r)
			return
		}
		switch err := check(r); {
		case errors.Is(err, auth.ErrTooManyAttempts):
			http.Error(w, err.Error(), http.StatusTooManyRequests)
		case err != nil:
			w.Header().Set("WWW-Authenticate", `Basic realm="EscrowMQ metrics", charset="UTF-8"`)
			http.Error(w, err.Error(), http.StatusUnauthorized)
		default:
			next.ServeHTTP(w, r)
		}
	})
}
