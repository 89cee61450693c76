package rig

// NameServerAt is NameServer on a given address, so that it can take the place of one that has been stopped.
func (r *Rig) NameServerAt(address string) (*Server, error) {
	s, _, err := r.newEscrowMQ("nameserver")
	if err != nil {
		return nil, err
	}
	s.NameServerAddr, s.command = address, append(s.command, "--listen", address)
	return s, nil
}
