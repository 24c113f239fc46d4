package api

import (
	"context"
	"encoding/json"
)

// ExtensionCall is a call of an extension's method. Package extension makes these from typed declarations.
type ExtensionCall struct {
	Extension string          `json:"extension"`
	Method    string          `json:"method"`
	Writes    bool            `json:"writes,omitempty"`
	Arg       json.RawMessage `json:"arg,omitempty"`

	// Seen makes a read wait until its result has another digest.
	Seen string `json:"seen,omitempty"`
}

// ExtensionReply is the result of an ExtensionCall that reads.
type ExtensionReply struct {
	Result json.RawMessage `json:"result,omitempty"`
	Digest string          `json:"digest,omitempty"`
}

// ExtensionFormat says that a model has records of one kind, and in which format the newest is.
type ExtensionFormat struct {
	Extension string `json:"extension"`
	Record    string `json:"record"`
	Version   int    `json:"version"`
}

// CallExtension is part of extension.Conn.
func (c *Conn) CallExtension(ctx context.Context, call ExtensionCall) (ExtensionReply, error) {
	return agentCallExtension.Call(ctx, c.client, call)
}
