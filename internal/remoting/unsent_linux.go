package remoting

import (
	"net"

	"golang.org/x/sys/unix"
)

// limitUnsent keeps the kernel from queueing megabytes for a slow peer, behind which nobody could see that it reads.
// A socket that does not take the option works all the same.
func limitUnsent(socket net.Conn) {
	if tcp, is := socket.(*net.TCPConn); is {
		if raw, err := tcp.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) {
				_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_NOTSENT_LOWAT, backlogBytes)
			})
		}
	}
}
