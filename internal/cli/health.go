package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/escrowmq/escrowmq/internal/config"
	"github.com/escrowmq/escrowmq/internal/protocol"
	"github.com/escrowmq/escrowmq/internal/remoting"
	"github.com/escrowmq/escrowmq/nameserver"
)

const healthTimeout = 3 * time.Second

func newHealthCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "health [URL | NAMESERVER]",
		Short: "Fail unless a server is ready, as a container's health check",
		Long: "Fail unless a broker's URL answers 200, or a NameServer's host:port answers a lookup.\n" +
			"With no argument, ask whichever of serve, broker and nameserver listens on its default port on this host.\n" +
			"Neither needs an account, nor TLS: a NameServer that refuses the lookup has answered.",
		Example: "  escrowmq health http://127.0.0.1:5557/readyz\n  escrowmq health 127.0.0.1:9876",
		Args:    withUsage(cobra.MaximumNArgs(1)),
	}
	credentials, encryption := credentialFlags(cmd), tlsFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, targets []string) error {
		if len(targets) == 0 {
			targets = []string{localReadyURL(config.ServeHTTPPort), localReadyURL(config.BrokerHTTPPort), config.DefaultNameServer}
		}
		account, accountErr := credentials(targets)
		tlsConfig, tlsErr := encryption()
		if err := cmp.Or(accountErr, tlsErr); err != nil {
			return err
		}
		ctx, cancel := context.WithTimeout(cmd.Context(), healthTimeout)
		defer cancel()
		target, err := probeFirst(ctx, account.Dialer(tlsConfig), targets)
		if err != nil {
			return withAdvice(err, tlsConfig)
		}
		return output{to: cmd.OutOrStdout()}.sentence(nil, "%s is ready.", target)
	}
	return cmd
}

func localReadyURL(port int) string { return fmt.Sprintf("http://127.0.0.1:%d/readyz", port) }

// probeFirst probes the first of the targets at which something listens.
func probeFirst(ctx context.Context, dialer remoting.Dialer, targets []string) (string, error) {
	for _, target := range targets {
		if err := probe(ctx, dialer, target); !errors.Is(err, syscall.ECONNREFUSED) {
			return target, err
		}
	}
	return "", fmt.Errorf("nothing listens at %s: start the server, or name its URL or port", strings.Join(targets, " or "))
}

func probe(ctx context.Context, dialer remoting.Dialer, target string) error {
	switch {
	case strings.Contains(target, "://"):
		return probeURL(ctx, dialer.TLS, target)
	case protocol.IsHostAndPort(target):
		_, err := nameserver.ListBrokers(ctx, dialer, []string{target}, "health-check")
		if refusal, refused := errors.AsType[*protocol.Error](err); err != nil && (!refused || refusal.Code != protocol.NoPermission) {
			return fmt.Errorf("%s does not answer as a NameServer: %w", target, err)
		}
		return nil
	default:
		return fmt.Errorf("%q is neither a URL nor a NameServer's host:port", target)
	}
}

func probeURL(ctx context.Context, encryption *tls.Config, url string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	client := http.Client{Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, TLSClientConfig: encryption, DisableKeepAlives: true}}
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer func() { _ = response.Body.Close() }()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(io.LimitReader(response.Body, 200))
		return fmt.Errorf("%s answers %s: %s", url, response.Status, strings.TrimSpace(string(reason)))
	}
	return nil
}
