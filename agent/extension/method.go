package extension

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"iter"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/extend"
)

// Caller says who may call a method. Join several with |. Nobody else may call it.
type Caller uint8

// The kinds of caller. The first two reach all of the model's records.
const (
	User         = Caller(extend.User)
	ModelWorker  = Caller(extend.ModelWorker)
	MachineAgent = Caller(extend.MachineAgent)
	UnitAgent    = Caller(extend.UnitAgent) // and the unit's hook tools
)

// None is the argument, or the result, of something that has none.
type None struct{}

// Conn is a connection to a model. A worker's *api.Conn is one, and tools and commands are given one.
type Conn interface {
	CallExtension(context.Context, api.ExtensionCall) (api.ExtensionReply, error)
}

// Read is a method that reads. It can be called or watched.
type Read[P, R any] struct{ call api.ExtensionCall }

// NewRead declares a method that reads. The handler runs in the controller, and must not block.
func NewRead[P, R any](e *Extension, name string, callers Caller, handle func(View, P) (R, error)) Read[P, R] {
	return Read[P, R]{addMethod(e, name, callers, false, handle)}
}

// Call calls the method.
func (m Read[P, R]) Call(ctx context.Context, conn Conn, arg P) (R, error) {
	result, _, err := m.next(ctx, conn, arg, "")
	return result, err
}

// Watch yields the result now, and each time that it changes. It ends by yielding an error.
func (m Read[P, R]) Watch(ctx context.Context, conn Conn, arg P) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		for seen := ""; ; {
			result, digest, err := m.next(ctx, conn, arg, seen)
			if !yield(result, err) || err != nil {
				return
			}
			seen = digest
		}
	}
}

func (m Read[P, R]) next(ctx context.Context, conn Conn, arg P, seen string) (result R, digest string, err error) {
	m.call.Seen = seen
	reply, err := send(ctx, conn, m.call, arg)
	if err == nil {
		err = json.Unmarshal(reply.Result, &result)
	}
	return result, reply.Digest, err
}

// Write is a method that changes records.
type Write[P any] struct{ call api.ExtensionCall }

// NewWrite declares a method that writes. Its writes commit together, unless it fails or a migration has
// frozen the model. The handler runs in the controller, perhaps more than once, while the model's other
// changes wait. So it must not block, and must change nothing but records.
func NewWrite[P any](e *Extension, name string, callers Caller, handle func(Txn, P) error) Write[P] {
	return Write[P]{addMethod(e, name, callers, true, func(v View, arg P) (None, error) {
		return None{}, handle(Txn{v}, arg)
	})}
}

// Call calls the method. In a hook tool it only queues the call, which then commits with the hook.
func (m Write[P]) Call(ctx context.Context, conn Conn, arg P) error {
	_, err := send(ctx, conn, m.call, arg)
	return err
}

func send[P any](ctx context.Context, conn Conn, call api.ExtensionCall, arg P) (reply api.ExtensionReply, err error) {
	if call.Arg, err = json.Marshal(arg); err != nil {
		return reply, fmt.Errorf("cannot encode the argument of %s: %w", call.Method, err)
	}
	return conn.CallExtension(ctx, call)
}

func addMethod[P, R any](
	e *Extension, name string, callers Caller, writes bool, handle func(View, P) (R, error),
) api.ExtensionCall {
	_, taken := e.spec.Methods[name]
	e.checkName("method", name, taken)
	if callers == 0 {
		e.mistake("the method %q has no callers", name)
	}
	decodeAndHandle := func(store extend.Store, data json.RawMessage) (json.RawMessage, error) {
		var arg P
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.DisallowUnknownFields()
		if err := decoder.Decode(&arg); err != nil {
			return nil, fmt.Errorf("the argument of %s is %w: %w", name, api.ErrNotValid, err)
		}
		var result R
		err := withView(store, func(v View) (err error) {
			result, err = handle(v, arg)
			return err
		})
		if err != nil {
			return nil, err
		}
		return json.Marshal(result)
	}
	e.spec.Methods[name] = extend.Method{Callers: extend.Caller(callers), Writes: writes, Handle: decodeAndHandle}
	return api.ExtensionCall{Extension: e.spec.Name, Method: name, Writes: writes}
}
