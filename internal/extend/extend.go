// Package extend is what Plenum sees of an extension: its declarations, with their types erased to JSON.
// Package agent/extension makes them, and the controller, the uniter and the client use them.
package extend

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"iter"
	"log/slog"
	"runtime/debug"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
)

// SetOf returns the contents of an extension.Set. That package sets it, so that it need export no accessor.
var SetOf func(public any) *Set

// Set is a program's extensions, in the order given. A nil Set is empty.
type Set struct{ Extensions []*Extension }

// All yields the extensions.
func (s *Set) All() iter.Seq[*Extension] {
	return func(yield func(*Extension) bool) {
		for i := 0; s != nil && i < len(s.Extensions) && yield(s.Extensions[i]); i++ {
		}
	}
}

// Find returns the named extension, or nil.
func (s *Set) Find(name string) *Extension {
	for e := range s.All() {
		if e.Name == name {
			return e
		}
	}
	return nil
}

// Extension is all that one extension declares.
type Extension struct {
	Name            string
	Records         map[string]*Record
	Methods         map[string]Method
	Checks          []Check
	Tools, Commands []Command
}

// Owner is a kind of entity.
type Owner string

// The kinds of entity.
const (
	Model       Owner = "model"
	Application Owner = "application"
	Machine     Owner = "machine"
	Unit        Owner = "unit"
)

// Caller is a set of kinds of caller.
type Caller uint8

// The kinds of caller.
const (
	User Caller = 1 << iota
	ModelWorker
	MachineAgent
	UnitAgent
)

// Record is a kind of record. Each entity of the Owner kind has at most one.
type Record struct {
	Extension, Name string
	Owner           Owner
	Shared          bool
	Version         int
	Upgrade         func(from int, old json.RawMessage) (json.RawMessage, error) // nil for version 1
}

// Store is a model's records as one caller may reach them.
type Store interface {
	// Get returns a record in its present format, or nil.
	Get(r *Record, owner string) (json.RawMessage, error)

	// Owners returns the entities that have a record which the caller may read.
	Owners(r *Record) []string

	// Put writes a record, or deletes it if value is nil.
	Put(r *Record, owner string, value json.RawMessage) error

	// Own returns the caller's own entity of a kind, or "".
	Own(Owner) string
}

// Method is an API method.
type Method struct {
	Callers Caller
	Writes  bool
	Handle  func(s Store, arg json.RawMessage) (json.RawMessage, error)
}

// Check says whether one entity has settled. It returns nil, a [Pending], or a failure.
type Check struct {
	Owner Owner
	Run   func(s Store, name string) error
}

// Pending is the error of a Check whose work is not done yet.
type Pending string

func (p Pending) Error() string { return string(p) }

// Conn makes calls to the controller.
type Conn interface {
	CallExtension(context.Context, api.ExtensionCall) (api.ExtensionReply, error)
}

// Command is a hook tool or a client command.
type Command struct {
	Usage, Help      string
	Prints, IsTabled bool // it has a result; the result has a Table method

	// New declares the flags, and returns the command's body.
	New func(*flag.FlagSet) func(ctx context.Context, conn Conn, args []string) (result any, err error)
}

// Name returns the first word of the usage.
func (c Command) Name() string {
	name, _, _ := strings.Cut(c.Usage, " ")
	return name
}

// Synopsis returns the rest of the usage, which names the arguments.
func (c Command) Synopsis() string { return strings.TrimSpace(strings.TrimPrefix(c.Usage, c.Name())) }

// ErrPanic is in the error of an extension's code that panicked.
var ErrPanic = errors.New("the extension panicked")

// Guard calls an extension's code, so that a panic fails only that call. The stack goes to the process's log.
func Guard[R any](what string, call func() (R, error)) (result R, err error) {
	defer func() {
		if value := recover(); value != nil {
			slog.Error(ErrPanic.Error(), "in", what, "panic", value, "stack", string(debug.Stack()))
			err = fmt.Errorf("%w in %s: %v", ErrPanic, what, value)
		}
	}()
	return call()
}
