package rig

import "path/filepath"

// Program sets up any other server, such as one of the examples. It is given a free address
// after the flag named, exits with 0 on SIGTERM, and prints the text ready once it serves.
func (r *Rig) Program(path, addressFlag, ready string, arguments ...string) (_ *Server, addr string, _ error) {
	s, p, err := r.newServer(filepath.Base(path))
	if err != nil {
		return nil, "", err
	}
	addr = address(p.broker)
	s.command = append([]string{path, addressFlag, addr}, arguments...)
	s.ready = func() error { return s.logged(ready) }
	return s, addr, nil
}
