package rpc

import (
	"syscall"

	"golang.org/x/sys/unix"
)

// limitRetransmission covers the case that keep-alives do not: data that is never acknowledged.
func limitRetransmission(_, _ string, conn syscall.RawConn) error {
	return conn.Control(func(fd uintptr) {
		// If this fails, the client's ping still detects the broken connection.
		_ = unix.SetsockoptInt(int(fd), unix.IPPROTO_TCP, unix.TCP_USER_TIMEOUT, int(unreachableTimeout.Milliseconds()))
	})
}
