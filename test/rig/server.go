package rig

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// BrokerName is the brokerName of a broker whose Settings give none.
const BrokerName = "broker-a"

// Server is a NameServer, a broker or both, in one process. It does not run until Start.
type Server struct {
	process

	NameServerAddr string // empty for a broker alone
	BrokerAddr     string // empty for a NameServer alone
	PeerAddr       string // where an EscrowMQ broker listens for the rest of its group
	HTTPAddr       string // where it has its console and its metrics
	StoreDir       string // the broker's storePathRootDir
}

// Settings are the keys and values of a broker.conf.
type Settings map[string]string

// With returns a copy of s in which more overrides what s says.
func (s Settings) With(more Settings) Settings {
	merged := Settings{}
	maps.Copy(merged, s)
	maps.Copy(merged, more)
	return merged
}

// configureBroker writes s's broker.conf and returns its path.
func (s *Server) configureBroker(p ports, settings Settings) (string, error) {
	settings = Settings{
		"brokerName":       BrokerName,
		"listenPort":       strconv.Itoa(p.broker),
		"httpPort":         strconv.Itoa(p.http),
		"storePathRootDir": filepath.Join(s.dir, "store"),
	}.With(settings)
	s.BrokerAddr, s.StoreDir = loopback+":"+settings["listenPort"], settings["storePathRootDir"]
	s.PeerAddr, s.HTTPAddr = address(p.replication), loopback+":"+settings["httpPort"]
	return s.writeSettings("broker.conf", settings)
}

func (s *Server) writeSettings(name string, settings Settings) (string, error) {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(settings)) {
		fmt.Fprintf(&text, "%s=%s\n", key, settings[key])
	}
	path := filepath.Join(s.dir, name)
	return path, os.WriteFile(path, []byte(text.String()), 0o644)
}
