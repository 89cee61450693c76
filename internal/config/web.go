package config

import "strings"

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

func (w *Web) parsers() map[string]parser {
	return map[string]parser{
		"httpPort": func(value string) error {
			if w.Chosen, w.Off = true, strings.EqualFold(value, "off"); w.Off {
				return nil
			}
			return port(&w.Listener.Port)(value)
		},
		"consoleHosts": func(value string) error {
			w.Hosts = strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune(",; ", r) })
			return nil
		},
	}
}

func (w *Web) complete(clients Listener, advertisedHost string) {
	port := w.Listener.Port
	if !w.Chosen && clients.Port != 0 {
		port = BrokerHTTPPort
	}
	w.Listener, w.Hosts = clients, append(w.Hosts, advertisedHost)
	w.Listener.Port = port
}
