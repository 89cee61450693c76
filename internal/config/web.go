package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strings"

	"github.com/escrowmq/escrowmq/internal/auth"
	"github.com/escrowmq/escrowmq/internal/protocol"
)

// The ports for HTTP, unless httpPort names another.
const (
	ServeHTTPPort  = 8080
	BrokerHTTPPort = 5557 // where RocketMQ has its metrics
)

// Web says where the console, the metrics and the health checks are served.
type Web struct {
	Listener Listener
	Off      bool
	// Chosen means that the port was asked for, so that it is an error if it is taken.
	Chosen bool
	// Hosts are the names under which browsers may reach the console, besides localhost and numeric addresses.
	Hosts []string
}

func (w *Web) settings() table {
	return table{
		"httpPort":                w.port(),
		"metricsPromExporterPort": alias(w.port()),
		"metricsPromExporterHost": text(&w.Listener.Host, checkHost),
		"consoleHosts": list(&w.Hosts, func(value string) ([]string, error) {
			return strings.FieldsFunc(value, protocol.IsSeparator), nil
		}),
	}
}

func (w *Web) port() setting {
	const off = "off"
	numeric := port(&w.Listener.Port)
	return setting{
		parse: func(value string) error {
			if w.Chosen, w.Off = true, strings.EqualFold(value, off); w.Off {
				return nil
			}
			if err := numeric.parse(value); err != nil {
				return fmt.Errorf("%w, or %s", err, off)
			}
			return nil
		},
		show: func() string {
			if w.Off {
				return off
			}
			return numeric.show()
		},
	}
}

func (w *Web) complete(clients Listener, advertisedHost string) {
	if !w.Chosen && clients.Port != 0 {
		w.Listener.Port = BrokerHTTPPort
	}
	w.Listener = clients.on(cmp.Or(w.Listener.Host, clients.Host), w.Listener.Port)
	if !slices.Contains(w.Hosts, advertisedHost) {
		w.Hosts = append(w.Hosts, advertisedHost)
	}
}

// Console is the settings of a console that runs by itself.
type Console struct {
	Web Web
	TLS auth.Settings // It has no accounts of its own: the cluster checks whoever signs in.
}

// LoadConsole returns those, and lines for its log. The error names every bad setting.
func LoadConsole(settings Settings) (c Console, warnings []string, err error) {
	var security Security
	c.Web.Listener = Listener{Host: loopback, Port: ServeHTTPPort}
	own := merged(c.Web.Listener.settings(), c.Web.settings(), security.settings())
	delete(own, "listenPort")
	v := settings.apply(own)
	v.refuse(security.completeTLS())
	if c.Web.Off {
		v.refuse(errors.New("httpPort=off: the console needs a port"))
	}
	c.TLS = security.Settings
	c.TLS.AccountsFile, c.TLS.ClusterSecret, c.TLS.Alone = "", "", true
	return c, v.warnings, v.err()
}

// Listen opens the console's port. Beyond loopback, the cluster must have accounts, or AllowAnonymous be set.
func (c Console) Listen(clusterHasAccounts bool) (net.Listener, error) {
	c.Web.Listener.isProtected = clusterHasAccounts
	return c.Web.Listener.Listen()
}
