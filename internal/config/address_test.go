package config

import "testing"

func TestAFixedPortIsHeldUntilListen(t *testing.T) {
	l := Listener{Host: loopback}
	if err := l.FixPort(); err != nil {
		t.Fatal(err)
	}
	if rival, err := (Listener{Host: loopback, Port: l.Port}).Listen(); err == nil {
		t.Fatalf("another listener was given %v", rival.Addr())
	}
	listener, err := l.Listen()
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
}
