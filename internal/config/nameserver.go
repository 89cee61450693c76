package config

// NameServer is a NameServer's settings.
type NameServer struct {
	Listener Listener
	Security Security
	Capacity Capacity
}

// LoadNameServer returns a NameServer's settings, and lines for its log. The error names every bad setting.
func LoadNameServer(settings Settings) (n NameServer, warnings []string, err error) {
	n.Listener = Listener{Host: loopback, Port: 9876}
	v := settings.apply(merged(n.Listener.settings(), n.Security.settings(), n.Capacity.settings()))
	n.Listener.isProtected = n.Security.complete(&v)
	v.refuse(n.Listener.check())
	return n, v.warnings, v.err()
}

// NameServerBeside returns where the NameServer in a broker's process listens, unless bindAddress or listenPort says otherwise.
func (b *Broker) NameServerBeside(settings Settings) (Listener, error) {
	l := b.Listener.on(b.Listener.Host, 9876)
	v := settings.apply(l.settings())
	v.refuse(l.check())
	return l, v.err()
}
