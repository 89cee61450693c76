package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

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
