package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/console"
	"github.com/escrowmq/escrowmq/internal/metrics"
)

// RunConsole runs the console by itself until ctx ends, for when no broker's will do.
func RunConsole(ctx context.Context, web config.Web, client *admin.Client, log *slog.Logger) error {
	listener, err := web.Listener.Listen()
	if err != nil {
		return err
	}
	defer serveHTTP(listener, console.New(client, web.Hosts), log)()
	log.Info("ready", "console", "http://"+listener.Addr().String())
	<-ctx.Done()
	return nil
}

// startWeb serves a broker's console, metrics and health checks until stop is called. url is empty if it does not.
func startWeb(settings *config.Broker, figures *metrics.Broker, log *slog.Logger) (url string, stop func(), err error) {
	if settings.Web.Off {
		return "", func() {}, nil
	}
	client, err := admin.New(admin.Config{NameServers: settings.NameServers, Cluster: settings.Cluster})
	if err != nil {
		return "", nil, err
	}
	listener, err := settings.Web.Listener.Listen()
	if err != nil && settings.Web.Chosen {
		return "", nil, fmt.Errorf("httpPort: %w", err)
	} else if err != nil { // The default port is a popular one, and messages matter more.
		log.Warn("running without the console and the metrics: set httpPort to a free port", "error", err)
		return "", func() {}, nil
	}
	mux := http.NewServeMux()
	mux.Handle("/", console.New(client, settings.Web.Hosts))
	figures.Handle(mux)
	return "http://" + listener.Addr().String(), serveHTTP(listener, mux, log), nil
}

func serveHTTP(listener net.Listener, handler http.Handler, log *slog.Logger) (stop func()) {
	server := &http.Server{
		Handler: handler, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_ = server.Serve(listener) // It ends only when it is closed.
	}()
	return func() {
		_ = server.Close()
		<-stopped
	}
}
