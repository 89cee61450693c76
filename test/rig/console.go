package rig

import "strconv"

// Console sets up "escrowmq console", with more arguments. It listens at HTTPAddr.
func (r *Rig) Console(nameServer string, arguments ...string) (*Server, error) {
	s, p, err := r.newEscrowMQ("console")
	if err != nil {
		return nil, err
	}
	s.HTTPAddr = address(p.http)
	s.command = append(append(s.command, "-n", nameServer, "--port", strconv.Itoa(p.http)), arguments...)
	return s, nil
}
