package rig

import (
	"errors"
	"strings"
)

var errNoNameServer = errors.New("a broker needs the address of a NameServer")

// Serve sets up "escrowmq serve": a NameServer and a broker in one process.
func (r *Rig) Serve(settings Settings) (*Server, error) {
	s, p, err := r.newEscrowMQ("serve")
	if err != nil {
		return nil, err
	}
	conf, err := s.configureBroker(p, settings)
	s.NameServerAddr = address(p.nameServer)
	s.command = append(s.command, "-c", conf, "--listen", s.NameServerAddr)
	return s, err
}

// NameServer sets up "escrowmq nameserver".
func (r *Rig) NameServer() (*Server, error) { return r.NameServerWith(nil) }

// NameServerWith is NameServer with a namesrv.conf.
func (r *Rig) NameServerWith(settings Settings) (*Server, error) {
	s, p, err := r.newEscrowMQ("nameserver")
	if err != nil {
		return nil, err
	}
	s.NameServerAddr = address(p.nameServer)
	conf, err := s.writeSettings("namesrv.conf", settings)
	s.command = append(s.command, "-c", conf, "--listen", s.NameServerAddr)
	return s, err
}

// Broker sets up "escrowmq broker", to register with the NameServers at the given addresses.
func (r *Rig) Broker(settings Settings, nameServers ...string) (*Server, error) {
	if len(nameServers) == 0 {
		return nil, errNoNameServer
	}
	s, p, err := r.newEscrowMQ("broker")
	if err != nil {
		return nil, err
	}
	conf, err := s.configureBroker(p, settings)
	s.command = append(s.command, "-c", conf, "-n", strings.Join(nameServers, ";"))
	return s, err
}

func (r *Rig) newEscrowMQ(subcommand string) (*Server, ports, error) {
	binary, err := Binary()
	if err != nil {
		return nil, ports{}, err
	}
	s, p, err := r.newServer(subcommand)
	if err != nil {
		return nil, ports{}, err
	}
	s.command = []string{binary, subcommand}
	s.ready = func() error { return s.logged("msg=ready") }
	return s, p, nil
}
