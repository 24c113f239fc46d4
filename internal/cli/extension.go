package cli

import (
	"context"
	"flag"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

// AddExtensions adds the extensions' commands to the tree that [New] has returned, in a group for each.
func AddExtensions(root *cobra.Command, extensions *extend.Set) error {
	for e := range extensions.All() {
		if len(e.Commands) > 0 {
			root.AddGroup(&cobra.Group{ID: e.Name, Title: "The extension " + e.Name + ":"})
		}
		for _, declared := range e.Commands {
			if found, _, _ := root.Find([]string{declared.Name()}); found != root || declared.Name() == "help" {
				return fmt.Errorf("extension %q: the command %q is one of Plenum's", e.Name, declared.Name())
			}
			cmd := extensionCommand(declared)
			cmd.GroupID = e.Name
			yieldShorthands(root, cmd)
			addSharedFlags(cmd)
			root.AddCommand(cmd)
		}
	}
	return nil
}

func extensionCommand(declared extend.Command) *cobra.Command {
	short, _, _ := strings.Cut(declared.Help, "\n")
	cmd := &cobra.Command{Use: declared.Usage, Short: short, Long: declared.Help}
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		return usageError(argsOf(declared.Synopsis())(cmd, args))
	}
	flags := flag.NewFlagSet(declared.Name(), flag.ContinueOnError)
	run := declared.New(flags)
	cmd.Flags().AddGoFlagSet(flags)

	var output *format
	switch {
	case declared.IsTabled:
		output = formatFlag(cmd, "tabular", "json", "yaml")
	case declared.Prints:
		output = formatFlag(cmd, "yaml", "json")
	}
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		result, err := run(ctx, m, args)
		switch {
		case err != nil || output == nil:
			return err
		case output.structured():
			return output.write(m.out, result)
		}
		return writeTables(m.out, result.(extension.Table).Table())
	})
}

// argsOf checks the number of arguments against a synopsis such as "MACHINE [KEY...]".
func argsOf(synopsis string) cobra.PositionalArgs {
	required, _, _ := strings.Cut(synopsis, "[")
	if strings.Contains(synopsis, "...") {
		return argCount(len(strings.Fields(required)), unlimited)
	}
	return argCount(len(strings.Fields(required)), len(strings.Fields(synopsis)))
}

// CallExtension makes a session the connection that an extension's command gets.
func (s *session) CallExtension(ctx context.Context, call api.ExtensionCall) (api.ExtensionReply, error) {
	return client.Call(ctx, s, params.CallExtension, call)
}
