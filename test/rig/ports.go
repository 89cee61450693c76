package rig

import (
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"strconv"
)

const loopback = "127.0.0.1"

// Ports come in blocks from below the range that systems use for outgoing connections,
// so that no client is given a server's port while that server restarts.
const (
	firstPort  = 12000
	blockPorts = 5
	blocks     = 4000
)

// ports are those of one server. RocketMQ takes the one for HTTP as its second for clients.
type ports struct {
	http, nameServer, broker, replication int
}

// claimPorts finds a free block. Its first port stays bound until claim is closed,
// which keeps every other Rig, in any process, away from the rest.
func claimPorts() (_ ports, claim io.Closer, _ error) {
	for range 100 {
		first := firstPort + blockPorts*rand.IntN(blocks)
		claim, err := net.Listen("tcp", address(first))
		if err != nil {
			continue
		}
		if allFree(first+1, first+blockPorts) {
			return ports{http: first + 1, nameServer: first + 2, broker: first + 3, replication: first + 4}, claim, nil
		}
		_ = claim.Close()
	}
	return ports{}, nil, errors.New("found no free ports on loopback")
}

func allFree(from, to int) bool {
	for port := from; port < to; port++ {
		probe, err := net.Listen("tcp", address(port))
		if err != nil {
			return false
		}
		_ = probe.Close()
	}
	return true
}

func address(port int) string { return net.JoinHostPort(loopback, strconv.Itoa(port)) }
