//go:build !linux

package rpc

import "syscall"

func limitRetransmission(string, string, syscall.RawConn) error { return nil }
