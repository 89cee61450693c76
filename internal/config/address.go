package config

import (
	"fmt"
	"net"
	"net/netip"
	"strconv"
)

const (
	loopback = "127.0.0.1"

	// DefaultNameServer is where a NameServer listens unless it is told otherwise.
	DefaultNameServer = loopback + ":9876"
	// NameServerVariable is the environment variable that lists NameServers.
	NameServerVariable = "NAMESRV_ADDR"
)

// Listener says where a server listens, and whether strangers may come in.
type Listener struct {
	Host           string
	Port           int // 0 picks a free one
	AllowAnonymous bool

	isProtected bool              // by accounts and a cluster secret
	held        chan net.Listener // from FixPort to the next Listen
}

func (l *Listener) settings() table {
	return table{
		"bindAddress":    text(&l.Host, checkHost),
		"listenPort":     port(&l.Port),
		"allowAnonymous": boolean(&l.AllowAnonymous),
	}
}

// on returns a Listener that lets in the same callers somewhere else.
func (l Listener) on(host string, port int) Listener {
	l.Host, l.Port, l.held = host, port, nil
	return l
}

// check returns the error that Resolve will, so that it can be reported with the others.
func (l Listener) check() error {
	_, err := l.Resolve()
	return err
}

// Resolve returns the address to listen on. It refuses any but a loopback one unless the server is protected, or AllowAnonymous is set.
func (l Listener) Resolve() (*net.TCPAddr, error) {
	address, err := net.ResolveTCPAddr("tcp", net.JoinHostPort(l.Host, strconv.Itoa(l.Port)))
	if err == nil && !address.IP.IsLoopback() && !l.isProtected && !l.AllowAnonymous {
		return nil, fmt.Errorf("refusing to listen on %s without accounts and a clusterSecret, since other hosts could then do anything: "+
			"set up both with 'escrowmq user add NAME --admin', or set allowAnonymous=true if the network is trusted", address)
	}
	return address, err
}

// Listen opens the port that Resolve gives.
func (l Listener) Listen() (net.Listener, error) {
	select {
	case listener := <-l.held:
		return listener, nil
	default:
	}
	address, err := l.Resolve()
	if err != nil {
		return nil, err
	}
	return net.ListenTCP("tcp", address)
}

// FixPort replaces the port 0 with a free one, which it holds until Listen so that nothing else is given it meanwhile.
func (l *Listener) FixPort() error {
	if err := l.check(); err != nil || l.Port != 0 {
		return err
	}
	listener, err := l.Listen()
	if err != nil {
		return err
	}
	l.Port, l.held = listener.Addr().(*net.TCPAddr).Port, make(chan net.Listener, 1)
	l.held <- listener
	return nil
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}

func isUnspecified(host string) bool {
	address, _ := netip.ParseAddr(host)
	return address.IsUnspecified()
}

// ownAddress returns an IPv4 address by which other hosts may know this one.
func ownAddress() (string, error) {
	addresses, err := net.InterfaceAddrs()
	for _, address := range addresses {
		if network, ok := address.(*net.IPNet); ok && network.IP.To4() != nil && network.IP.IsGlobalUnicast() {
			return network.IP.String(), nil
		}
	}
	return loopback, err
}
