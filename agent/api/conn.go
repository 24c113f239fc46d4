// Package api is the contract between an agent and its controller: the values
// that they exchange, and the client that an agent uses.
//
// A connection acts for the entity that logged in. A call can name another entity only if the caller manages it, as a
// machine manages its units.
//
// # Watching
//
// A Watch method yields the current value at once, and again whenever it differs.
// Values in between may be skipped. It ends by yielding an error:
//
//	for model, err := range conn.WatchModel(ctx) {
//		if err != nil {
//			return err
//		}
//		apply(model)
//	}
//
// # Settling
//
// Desired state comes with a [Revision]. A worker that has applied all of it reports that revision as handled, which is
// how `plenum wait` knows when to return.
package api

import (
	"context"
	"errors"
	"iter"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The errors that callers can act on. Test for them with errors.Is.
var (
	// ErrConnectionLost ends every call on a broken connection. The call may or
	// may not have taken effect.
	ErrConnectionLost = rpc.ErrConnectionLost

	ErrNotFound       error = rpc.NotFound
	ErrUnauthorized   error = rpc.Unauthorized
	ErrNotProvisioned error = rpc.NotProvisioned
	ErrDead           error = rpc.Dead
	ErrNotLeader      error = rpc.NotLeader

	// ErrModelNotFound is the error of a login to a model that was destroyed, or never existed.
	ErrModelNotFound error = rpc.ModelNotFound

	// ErrNotValid is the error of a change that breaks a rule of the model.
	ErrNotValid error = rpc.NotValid
)

// Info says where the controller is, and who is calling.
type Info struct {
	Addresses []string
	CACert    string
	ModelUUID string

	Tag      names.Tag
	Password string

	// Lease is set by a controller node, to prove that it holds the lease to run the model's workers.
	Lease string
}

// Conn is an agent's connection to its controller. It is safe for concurrent use.
type Conn struct {
	client *rpc.Client
}

// Dial connects and logs in. It returns ErrDead only if the password is right and the entity is dead. It returns a
// [*MovedError] if the model has moved to another controller.
func Dial(ctx context.Context, info Info) (*Conn, error) {
	client, err := rpc.Dial(ctx, rpc.Target{
		Addresses: info.Addresses, CACert: info.CACert, ModelUUID: info.ModelUUID,
		Tag: info.Tag.String(), Password: info.Password, Nonce: info.Lease,
	})
	if redirect, moved := errors.AsType[*rpc.Redirect](err); moved {
		return nil, &MovedError{To: Controller(*redirect)}
	} else if err != nil {
		return nil, err
	}
	return &Conn{client: client}, nil
}

// Close ends the connection.
func (c *Conn) Close() { c.client.Close() }

// Broken returns a channel that is closed when the connection has ended.
func (c *Conn) Broken() <-chan struct{} { return c.client.Broken() }

// Err returns why the connection ended, or nil.
func (c *Conn) Err() error { return c.client.Err() }

// Report is part of dependency.Reporter.
func (c *Conn) Report() map[string]any { return map[string]any{"address": c.client.Address()} }

// get calls a method that takes no argument.
func get[R any](ctx context.Context, c *Conn, method rpc.AgentCall[none, R]) (R, error) {
	return method.Call(ctx, c.client, none{})
}

// send calls a method that has no result.
func send[P any](ctx context.Context, c *Conn, method rpc.AgentCall[P, none], arg P) error {
	_, err := method.Call(ctx, c.client, arg)
	return err
}

// watch starts a watch that takes no argument.
func watch[R any](ctx context.Context, c *Conn, method rpc.AgentWatch[none, R]) iter.Seq2[R, error] {
	return method.Watch(ctx, c.client, none{})
}
