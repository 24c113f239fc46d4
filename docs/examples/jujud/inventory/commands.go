package inventory

import (
	"context"
	"flag"
	"strconv"

	"github.com/plenum-agents/plenum/agent/extension"
)

// Table is what the client shows by default.
func (l Listing) Table() [][]string {
	rows := [][]string{{"Machine", "Hostname", "CPUs", "Room", "Rack"}}
	for _, m := range l.Machines {
		rows = append(rows, []string{m.ID, m.Hostname, strconv.Itoa(m.CPUs), m.Room, m.Rack})
	}
	return rows
}

func init() {
	extension.NewTool(Extension, extension.Command[Machine]{
		Usage: "inventory-get", Help: "Print the facts and the location of this unit's machine",
		Run: func(ctx context.Context, conn extension.Conn, _ []string) (Machine, error) {
			return ownMachine.Call(ctx, conn, none{})
		},
	})
	extension.NewTool(Extension, extension.Command[none]{
		Usage: "role-set ROLE", Help: "Say what this unit is for",
		Run: func(ctx context.Context, conn extension.Conn, args []string) (none, error) {
			return none{}, setRole.Call(ctx, conn, args[0])
		},
	})

	extension.NewCommand(Extension, extension.Command[Listing]{
		Usage: "inventory", Help: "List the machines' facts and locations",
		Run: func(ctx context.Context, conn extension.Conn, _ []string) (Listing, error) {
			return list.Call(ctx, conn, none{})
		},
	})
	extension.NewCommand(Extension, extension.Command[none]{
		Usage: "survey", Help: "Have every machine report its facts again",
		Run: func(ctx context.Context, conn extension.Conn, _ []string) (none, error) {
			return none{}, startSurvey.Call(ctx, conn, none{})
		},
	})
	extension.NewCommand(Extension, extension.Command[none]{
		Usage: "locate MACHINE RACK", Help: "Say where a machine stands",
		WithFlags: func(flags *flag.FlagSet) extension.Run[none] {
			room := flags.String("room", "main", "the room that the rack is in")
			return func(ctx context.Context, conn extension.Conn, args []string) (none, error) {
				where := Location{Room: *room, Rack: args[1]}
				return none{}, locate.Call(ctx, conn, placement{Machine: args[0], Location: where})
			}
		},
	})
}
