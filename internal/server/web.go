package server

import (
	"context"
	"fmt"
	"log/slog"
	"net"
	"net/http"
	"time"

	"golang.org/x/net/netutil"

	"github.com/escrowmq/escrowmq/client/admin"
	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/console"
	"github.com/escrowmq/escrowmq/internal/metrics"
)

// RunConsole runs the console by itself until ctx ends, for when no broker's will do. It never uses the client's credentials.
func RunConsole(ctx context.Context, settings config.Console, client *admin.Client, log *slog.Logger) error {
	accounts := &console.ClusterAccounts{Cluster: client.Config()}
	hasAccounts := accounts.Exist(ctx)
	listener, err := settings.Listen(hasAccounts)
	if !hasAccounts {
		if silence := accounts.Check(ctx, auth.Credentials{}); silence != nil && err != nil {
			return fmt.Errorf("%w\nWhether the cluster has accounts is not known: %w", err, silence)
		} else if silence != nil {
			log.Warn("the cluster cannot be reached", "error", silence)
		}
	}
	if err != nil {
		return err
	}
	defer func() { _ = listener.Close() }()
	return guarded(ctx, settings.TLS, log, func(guard *auth.Guard) error {
		handler := console.New(console.Options{Cluster: client.Config, Accounts: accounts, Hosts: settings.Web.Hosts, Log: log})
		url, stop := serveHTTP(listener, guard, handler, log)
		defer stop()
		log.Info("ready", "console", url)
		<-ctx.Done()
		return nil
	})
}

// startWeb serves a broker's console, metrics and health checks until stop is called. url is empty if it does not.
func startWeb(settings *config.Broker, guard *auth.Guard, figures *metrics.Broker, log *slog.Logger) (url string, stop func(), err error) {
	if settings.Web.Off {
		return "", func() {}, nil
	}
	client, err := admin.New(admin.Config{NameServers: settings.NameServers, Cluster: settings.Cluster})
	if err != nil {
		return "", nil, err
	}
	cluster := func() admin.Config {
		config := client.Config()
		config.TLS = guard.Dialer().TLS // It changes with the cluster's secret.
		return config
	}
	listener, err := settings.Web.Listener.Listen()
	if err != nil && settings.Web.Chosen {
		return "", nil, fmt.Errorf("httpPort: %w", err)
	} else if err != nil { // The default port is a popular one, and messages matter more.
		log.Warn("running without the console and the metrics: set httpPort to a free port", "error", err)
		return "", func() {}, nil
	}
	mux := http.NewServeMux()
	mux.Handle("/", console.New(console.Options{Cluster: cluster, Accounts: console.GuardAccounts{Guard: guard}, Hosts: settings.Web.Hosts, Log: log}))
	figures.Handle(mux)
	url, stop = serveHTTP(listener, guard, guardMetrics(guard, mux), log)
	return url, stop, nil
}

// maxHTTPConnections keeps this port from taking the descriptors that the store needs.
const maxHTTPConnections = 128

func serveHTTP(listener net.Listener, guard *auth.Guard, handler http.Handler, log *slog.Logger) (url string, stop func()) {
	if url = "http://" + listener.Addr().String(); guard.HasCertificate() {
		url = "https://" + listener.Addr().String()
	} else if guard.HasAccounts() && !listener.Addr().(*net.TCPAddr).IP.IsLoopback() {
		log.Warn("signing in to the console or the metrics sends a secret as plain text: set tls.server.certPath and tls.server.keyPath")
	}
	server := &http.Server{
		Handler: guardPlain(guard, handler), ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
		ReadTimeout: 10 * time.Second, WriteTimeout: 2 * time.Minute, IdleTimeout: 2 * time.Minute, MaxHeaderBytes: 64 << 10,
	}
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		_ = server.Serve(guard.Listen(netutil.LimitListener(listener, maxHTTPConnections))) // It ends only when it is closed.
	}()
	return url, func() {
		_ = server.Close()
		<-stopped
	}
}
