// Package rig runs EscrowMQ and Apache RocketMQ as real processes, for tests and benchmarks.
//
// A Rig owns a scratch folder, free loopback ports and the servers made from it. A server
// is first set up, so that its folder and addresses are known, and then started:
//
//	r, err := rig.New("")
//	defer r.Close()
//	server, err := r.Serve(rig.Settings{"transactionTimeOut": "200"})
//	err = server.Start()
//
// A Rig is safe for concurrent use. Each of its servers is for one goroutine at a time.
package rig

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
)

// Rig is a set of servers that end together.
type Rig struct {
	dir string

	mu      sync.Mutex
	servers []*Server
	claims  []io.Closer // see claimPorts
}

// New returns a Rig with a scratch folder under parent, or under the system's folder for
// temporary files if parent is empty. The caller must call Close.
func New(parent string) (*Rig, error) {
	dir, err := os.MkdirTemp(parent, "escrowmq-rig-")
	if err != nil {
		return nil, err
	}
	dir, err = filepath.Abs(dir)
	return &Rig{dir: dir}, err
}

// Dir returns the scratch folder.
func (r *Rig) Dir() string { return r.dir }

// Close kills the servers that still run, and removes the scratch folder.
func (r *Rig) Close() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	var errs []error
	for _, s := range slices.Backward(r.servers) {
		if s.Running() {
			errs = append(errs, s.Kill())
		}
	}
	for _, claim := range r.claims {
		errs = append(errs, claim.Close())
	}
	r.servers, r.claims = nil, nil
	return errors.Join(append(errs, os.RemoveAll(r.dir))...)
}

// WriteLogs writes the end of each server's log to w.
func (r *Rig) WriteLogs(w io.Writer) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, s := range r.servers {
		_, _ = fmt.Fprintf(w, "--- log of %s ---\n%s\n", s.name, lastLines(s.logFrom(0)))
	}
}

// newServer returns a server with a folder and ports, but as yet no command.
func (r *Rig) newServer(kind string) (*Server, ports, error) {
	p, claim, err := claimPorts()
	if err != nil {
		return nil, ports{}, err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	name := fmt.Sprintf("%s-%d", kind, len(r.servers)+1)
	s := &Server{process: process{name: name, dir: filepath.Join(r.dir, name)}}
	r.servers, r.claims = append(r.servers, s), append(r.claims, claim)
	return s, p, os.Mkdir(s.dir, 0o755)
}
