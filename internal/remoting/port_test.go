package remoting

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

// pipePort is a Port whose connections are pipes, so that a test can pass time and wait for all to be still.
type pipePort struct {
	Port
	net.Listener
	dialled chan net.Conn
	close   func()
}

func (p *pipePort) Accept() (net.Conn, error) {
	if socket, open := <-p.dialled; open {
		return socket, nil
	}
	return nil, net.ErrClosed
}

func (p *pipePort) Close() error {
	p.close()
	return nil
}

// onEchoingPort runs a test on a port that answers each request with its body.
func onEchoingPort(t *testing.T, test func(*testing.T, *pipePort)) {
	synctest.Test(t, func(t *testing.T) {
		p := &pipePort{Port: Port{Limits: Limits{BufferBytes: LeastBufferBytes}, Log: slog.New(slog.DiscardHandler)}, dialled: make(chan net.Conn)}
		p.close = sync.OnceFunc(func() { close(p.dialled) })
		var serving sync.WaitGroup
		serving.Go(func() {
			p.Serve(t.Context(), p, func(conn *Conn) (Handler, func()) {
				return func(request *Command) { conn.Responder(request).Reply(0, "", request.Body) }, func() {}
			})
		})
		t.Cleanup(func() {
			if serving.Wait(); p.Usage().Buffered != 0 || p.Usage().Open != 0 {
				t.Errorf("after the end, the usage is %+v", p.Usage())
			}
		})
		test(t, p)
	})
}

func (p *pipePort) dial(t *testing.T) net.Conn {
	near, far := net.Pipe()
	p.dialled <- far
	t.Cleanup(func() { _ = near.Close() })
	return near
}

func frameOf(bodyBytes int) []byte { return AppendFrame(nil, NewRequest(1, make([]byte, bodyBytes))) }

// finish writes the rest of a frame, and reads its echo.
func finish(t *testing.T, socket net.Conn, rest []byte, bodyBytes int) {
	if _, err := socket.Write(rest); err != nil {
		t.Error(err)
	} else if reply, err := NewReader(socket).Read(); err != nil || len(reply.Body) != bodyBytes {
		t.Errorf("a body of %d bytes did not come back: %v", bodyBytes, err)
	}
}

func TestAnIdleConnectionGivesItsBuffersBack(t *testing.T) {
	onEchoingPort(t, func(t *testing.T, p *pipePort) {
		socket := p.dial(t)
		for range 2 {
			finish(t, socket, frameOf(1<<20), 1<<20)
			if p.Usage().Buffered == 0 {
				t.Error("a connection in use has no buffer")
			}
			if time.Sleep(2 * time.Second); p.Usage().Buffered != 0 {
				t.Errorf("an idle connection has %d bytes", p.Usage().Buffered)
			}
		}
	})
}

func TestASlowPeerIsLeftAloneWhileThereIsRoom(t *testing.T) {
	onEchoingPort(t, func(t *testing.T, p *pipePort) {
		socket, frame := p.dial(t), frameOf(1<<20)
		_, _ = socket.Write(frame[:1<<19])
		time.Sleep(time.Minute)
		_, _ = socket.Write(frame[1<<19 : len(frame)-1])
		finish(t, socket, frame[len(frame)-1:], 1<<20)
	})
}

func TestTheLongestFramesNeverBlockEachOther(t *testing.T) {
	onEchoingPort(t, func(t *testing.T, p *pipePort) {
		const bodyBytes = MaxFrameBytes - 1000
		var senders sync.WaitGroup
		frame := frameOf(bodyBytes)
		for range 5 {
			socket := p.dial(t)
			senders.Go(func() { finish(t, socket, frame, bodyBytes) })
		}
		senders.Wait()
	})
}

func TestThoseThatSitOnMemoryMakeWayAndHoldUpNoSmallRequest(t *testing.T) {
	frame := frameOf(4 << 20)
	for name, hoard := range map[string][]byte{"by not sending": frame[:len(frame)-1], "by not reading": frame} {
		t.Run(name, func(t *testing.T) {
			onEchoingPort(t, func(t *testing.T, p *pipePort) {
				for range 20 {
					go p.dial(t).Write(hoard) //nolint:errcheck // It may be cut off.
					synctest.Wait()
				}
				began := time.Now()
				finish(t, p.dial(t), frameOf(10<<10), 10<<10)
				if usage := p.Usage(); time.Since(began) > 0 || usage.Buffered > usage.BufferBytes {
					t.Errorf("a small request waited for %v, with the usage %+v", time.Since(began), usage)
				}
				finish(t, p.dial(t), frame, 4<<20)
				if time.Sleep(2 * time.Second); p.Usage().Evicted == 0 {
					t.Error("nobody had to make way")
				}
			})
		})
	}
}

func TestAPortKeepsHalfClosing(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	near, err := Dialer{}.Socket(t.Context(), listener.Addr().String())
	if err != nil {
		t.Fatal(err)
	}
	defer near.Close()
	far, err := doorman{listener, new(Port)}.Accept()
	if err != nil {
		t.Fatal(err)
	}
	defer far.Close()
	if err := CloseWrite(far); err != nil {
		t.Fatal(err)
	}
	if _, err := near.Read(make([]byte, 1)); !errors.Is(err, io.EOF) {
		t.Fatalf("got %v", err)
	}
}
