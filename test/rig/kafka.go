package rig

import (
	"net"
	"path/filepath"
	"slices"
)

// Kafka sets up Apache Kafka as one broker that is its own controller, to be run by a command that takes the file of its settings.
// The caller must format its store, with that file.
func (r *Rig) Kafka(command []string, settings Settings) (_ *Server, conf string, _ error) {
	s, p, err := r.newServer("kafka")
	if err != nil {
		return nil, "", err
	}
	s.BrokerAddr, s.StoreDir = address(p.broker), filepath.Join(s.dir, "store")
	conf, err = s.writeSettings("server.properties", Settings{
		"process.roles": "broker,controller", "node.id": "1", "log.dirs": s.StoreDir,
		"listeners":                 "PLAINTEXT://" + s.BrokerAddr + ",CONTROLLER://" + address(p.replication),
		"controller.listener.names": "CONTROLLER", "controller.quorum.bootstrap.servers": address(p.replication),
	}.With(settings))
	s.command = append(slices.Clip(command), conf)
	s.ready = func() error {
		conn, err := net.Dial("tcp", s.BrokerAddr)
		if err != nil {
			return err
		}
		return conn.Close()
	}
	return s, conf, err
}
