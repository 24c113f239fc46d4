// Package rpc is Juju's JSON RPC over a TLS websocket: the envelope, a client, and
// the loop that serves one connection. Calls overlap, and replies come in any order.
package rpc

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// MaxMessageSize limits the size of a message from a peer that has logged in.
const MaxMessageSize = 64 << 20

// checkSize refuses content whose message would make the other side close the connection.
func checkSize(what string, content json.RawMessage) error {
	const envelope = 1 << 10
	if len(content) > MaxMessageSize-envelope {
		return &Error{
			Code: BadRequest, Message: fmt.Sprintf("%s is larger than the limit of %d MiB", what, MaxMessageSize>>20),
		}
	}
	return nil
}

type request struct {
	ID      uint64          `json:"request-id"`
	Facade  string          `json:"type"`
	Version int             `json:"version"`
	Method  string          `json:"request"`
	Object  string          `json:"Id,omitempty"`
	Params  json.RawMessage `json:"params,omitempty"`
	Once    string          `json:"once,omitempty"` // Plenum's own: see WithOnce
}

func (r request) size() int {
	return len(r.Facade) + len(r.Method) + len(r.Object) + len(r.Params) + len(r.Once)
}

type reply struct {
	ID       uint64          `json:"request-id"`
	Error    string          `json:"error,omitempty"`
	Code     Code            `json:"error-code,omitempty"`
	Redirect *RedirectInfo   `json:"error-info,omitempty"`
	Response json.RawMessage `json:"response"` // an object, even on failure
}

// Name identifies a method.
type Name struct {
	Facade  string
	Version int
	Method  string
}

func (n Name) String() string { return n.Facade + "." + n.Method }

// Method is a name with the types of its parameters and result, so that the compiler checks that a client and a server
// use the same types.
type Method[P, R any] Name

// Call calls the method.
func (m Method[P, R]) Call(ctx context.Context, c *Client, params P) (R, error) {
	var result R
	err := c.Call(ctx, Name(m), params, &result)
	return result, err
}

// None is the parameters, or the result, of a method that has none.
type None struct{}

// Box wraps any value in a JSON object, which the envelope requires.
type Box[T any] struct {
	Value T `json:"value"`

	// Digest identifies Value in a watch. The client sends back the last digest that it received, and the call returns
	// once the value's digest differs.
	Digest string `json:"digest,omitempty"`
}

// cancelCall is Plenum's addition to the protocol. It cancels the call with the same request-id, so that an
// abandoned watch does not last as long as the socket.
var cancelCall = Name{Facade: "Connection", Version: 1, Method: "Cancel"}

// Code is a class of error that is sent over the wire. A Code is itself an error, and reads well at the end of a
// sentence: fmt.Errorf("unit %q %w", name, NotFound).
type Code string

// The codes. All but the last three are Juju's.
const (
	NotFound       Code = "not found"
	AlreadyExists  Code = "already exists"
	NotValid       Code = "not valid"
	NotSupported   Code = "not supported"
	NotImplemented Code = "not implemented"
	NotProvisioned Code = "not provisioned"
	Unauthorized   Code = "unauthorized access"
	BadRequest     Code = "bad request"
	TryAgain       Code = "try again"
	Dead           Code = "dead"
	ModelNotFound  Code = "model not found" // an agent would take NotFound to mean that it has been removed
	HasStorage     Code = "has persistent storage"
	Frozen         Code = "frozen"
	NotLeader      Code = "not the leader"
	LeaseLost      Code = "lease lost"
)

func (c Code) Error() string { return string(c) }

// Error is a failure on the other side, with its code if it has one.
type Error struct {
	Message string `json:"message"`
	Code    Code   `json:"code"`
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error {
	if e.Code == "" {
		return nil
	}
	return e.Code
}

// ToError returns err as it goes on the wire. It returns nil if err is nil.
func ToError(err error) *Error {
	if err == nil {
		return nil
	}
	code, _ := errors.AsType[Code](err)
	return &Error{Message: err.Error(), Code: code}
}
