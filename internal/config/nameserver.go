package config

// LoadNameServer returns where a NameServer listens, and lines for its log. The error names every bad setting.
func LoadNameServer(settings Settings) (listener Listener, warnings []string, err error) {
	listener = Listener{Host: loopback, Port: 9876}
	v := settings.apply(listener.settings())
	v.refuse(listener.check())
	return listener, v.warnings, v.err()
}
