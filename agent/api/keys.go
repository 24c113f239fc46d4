package api

import (
	"context"
	"iter"
)

// Keys are the SSH keys that may log in to a machine.
type Keys struct {
	Revision Revision `json:"revision"`

	// Authorized has a line of an authorized_keys file for each key.
	Authorized []string `json:"authorized,omitempty"`
}

// KeysReport is the result of applying a revision of a machine's keys.
type KeysReport struct {
	Revision Revision `json:"revision"`
	Failure  string   `json:"failure,omitempty"`

	// HostKeys are the public keys of the machine's SSH server.
	HostKeys []string `json:"host-keys,omitempty"`
}

// WatchKeys watches the machine's keys.
func (c MachineClient) WatchKeys(ctx context.Context) iter.Seq2[Keys, error] {
	return watch(ctx, c.Conn, machineWatchKeys)
}

// Keys returns the machine's keys.
func (c MachineClient) Keys(ctx context.Context) (Keys, error) { return get(ctx, c.Conn, machineKeys) }

// ReportKeys records what became of the machine's keys.
func (c MachineClient) ReportKeys(ctx context.Context, report KeysReport) error {
	return send(ctx, c.Conn, machineReportKeys, report)
}
