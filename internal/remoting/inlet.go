package remoting

import (
	"errors"
	"net"
	"os"
	"sync"
	"time"
)

// errInterrupted is what a read returns after inlet.interrupt. The next goes on where it was.
var errInterrupted = errors.New("the read was interrupted")

// inlet is the reading side of a socket, on which a read that waits can be interrupted to get its buffer back.
type inlet struct {
	socket net.Conn

	mu          sync.Mutex
	interrupted bool
	ending      bool
}

func (in *inlet) Read(buffer []byte) (int, error) {
	n, err := in.socket.Read(buffer)
	if err == nil || !errors.Is(err, os.ErrDeadlineExceeded) {
		return n, err
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.interrupted {
		return n, err
	}
	if in.interrupted = false; !in.ending {
		_ = in.socket.SetReadDeadline(time.Time{}) // Here and below, it fails only on a closed socket.
	}
	return n, errInterrupted
}

func (in *inlet) interrupt() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if !in.ending {
		in.interrupted = true
		_ = in.socket.SetReadDeadline(time.Now())
	}
}

// endAfter makes reads fail for good after a while.
func (in *inlet) endAfter(wait time.Duration) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.ending = true
	_ = in.socket.SetReadDeadline(time.Now().Add(wait))
}
