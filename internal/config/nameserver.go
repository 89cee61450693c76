package config

// LoadNameServer returns where a NameServer listens, and the keys that mean nothing to it.
func LoadNameServer(settings Settings) (listener Listener, unknown []string, err error) {
	listener = Listener{Host: loopback, Port: 9876}
	unknown, err = settings.apply(listener.parsers())
	return listener, unknown, err
}
