package extension

import (
	"context"
	"flag"
	"reflect"
	"slices"

	"github.com/plenum-agents/plenum/internal/extend"
)

// Command is a hook tool or a client command, with a result of type R. The result is printed by its
// JSON tags, in the format that the user chooses, unless R is [None].
type Command[R any] struct {
	// Usage is the name and then the arguments, such as "locate MACHINE ROOM [RACK]" or "tag UNIT...".
	// The number of arguments is checked against it. The client completes APP, UNIT and MACHINE.
	Usage string

	// Help has one line that sums the command up, and may have more.
	Help string

	// Run is the command's body. If the command has flags, set WithFlags instead.
	Run Run[R]

	// WithFlags declares the flags for one use of the command, and returns its body.
	WithFlags func(*flag.FlagSet) Run[R]
}

// Run is the body of a [Command].
type Run[R any] func(ctx context.Context, conn Conn, args []string) (R, error)

// Table is a result that a client command shows as a table by default. The first row is the heading.
type Table interface {
	Table() [][]string
}

// NewTool declares a hook tool. It runs in the unit's agent, and its conn is logged in as the unit. Its
// reads are answered at once, and stay the same for the whole hook. Its writes commit with the hook or not
// at all, so the hook's own reads do not show them, and one that is refused fails the hook.
func NewTool[R any](e *Extension, tool Command[R]) {
	e.spec.Tools = append(e.spec.Tools, tool.erase(e, "hook tool"))
}

// NewCommand declares a client command. It gets the flag --model, and its conn is logged in as the user.
func NewCommand[R any](e *Extension, command Command[R]) {
	e.spec.Commands = append(e.spec.Commands, command.erase(e, "command"))
}

// reservedFlags are those that Plenum gives to tools or commands.
var reservedFlags = []string{"format", "help", "h", "model", "m", "output", "o"}

func (c Command[R]) erase(e *Extension, what string) extend.Command {
	result := reflect.TypeFor[R]()
	erased := extend.Command{
		Usage: c.Usage, Help: c.Help,
		Prints: result != reflect.TypeFor[None](), IsTabled: result.Implements(reflect.TypeFor[Table]()),
		New: func(flags *flag.FlagSet) func(context.Context, extend.Conn, []string) (any, error) {
			run := c.Run
			if c.WithFlags != nil {
				run = c.WithFlags(flags)
			}
			return func(ctx context.Context, conn extend.Conn, args []string) (any, error) {
				return run(ctx, conn, args)
			}
		},
	}
	e.checkName(what, erased.Name(), false)
	if (c.Run == nil) == (c.WithFlags == nil) {
		e.mistake("the %s %q must set either Run or WithFlags", what, erased.Name())
	}
	flags := flag.NewFlagSet(erased.Name(), flag.ContinueOnError)
	erased.New(flags)
	flags.VisitAll(func(f *flag.Flag) {
		if slices.Contains(reservedFlags, f.Name) {
			e.mistake("the %s %q has the flag %q, which is Plenum's", what, erased.Name(), f.Name)
		}
	})
	return erased
}
