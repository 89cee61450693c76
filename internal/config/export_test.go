package config

import (
	"maps"
	"slices"
)

// Reread gives a broker one setting, and returns it as the broker would show it. Unlike LoadBroker it looks up no host.
func Reread(key, value string) (shown string, err error) {
	b := defaultBroker()
	own := b.settings()
	if v := (Settings{key: value}).apply(own); v.err() != nil || own[key].show == nil {
		return "", v.err()
	}
	return own[key].show(), nil
}

// BrokerKeys returns the keys of a broker's own settings, sorted.
func BrokerKeys() []string { return slices.Sorted(maps.Keys(new(Broker).settings())) }
