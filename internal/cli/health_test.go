package cli

import (
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/nameserver"
)

func startNameServer(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	routes := nameserver.New(new(auth.Guard), slog.New(slog.DiscardHandler))
	routes.Open()
	var serving sync.WaitGroup
	serving.Go(func() { routes.Serve(t.Context(), listener) })
	t.Cleanup(serving.Wait)
	return listener.Addr().String()
}

func TestHealth(t *testing.T) {
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/readyz" {
			http.Error(w, "no master", http.StatusServiceUnavailable)
		}
	}))
	defer web.Close()
	nameServer := startNameServer(t)
	gone := httptest.NewServer(nil)
	gone.Close()

	for target, want := range map[string]string{
		web.URL + "/healthz": "is ready", web.URL + "/readyz": "503 Service Unavailable: no master", nameServer: "is ready",
		gone.URL: "nothing listens", gone.Listener.Addr().String(): "nothing listens", "broker": "neither a URL",
	} {
		var printed strings.Builder
		cmd := newHealthCommand()
		cmd.SetOut(&printed)
		cmd.SetErr(&printed)
		cmd.SetArgs([]string{target})
		if err := cmd.ExecuteContext(t.Context()); (err == nil) != (want == "is ready") || !strings.Contains(printed.String(), want) {
			t.Errorf("%s gave %v, and printed %q", target, err, &printed)
		}
	}
	if got, err := probeFirst(t.Context(), remoting.Dialer{}, []string{gone.URL, web.URL + "/readyz", nameServer}); err == nil || got != web.URL+"/readyz" {
		t.Errorf("the first that listens did not decide: got %s, %v", got, err)
	}
}
