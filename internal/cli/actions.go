package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func actionsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "actions APP",
		Aliases: []string{"list-actions"},
		Short:   "List the actions of an application's charm",
		Example: "  plenum actions db\n  plenum actions db --schema --format json",
		Args:    argCount(1, 1),
	}
	format := formatFlag(cmd, "tabular", "json", "yaml")
	withSchema := cmd.Flags().Bool("schema", false, "show each action's JSON Schema, by default as YAML")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		if *withSchema && cmd.Flags().Changed("format") && !format.structured() {
			return usageError(errors.New("cannot show --schema as a table; use --format json or yaml"))
		}
		actions, err := charmActions(ctx, m, args[0])
		if err != nil {
			return err
		}
		if len(actions) == 0 {
			m.Infof("No actions defined for %s.", args[0])
		}
		schemas, descriptions := map[string]json.RawMessage{}, map[string]string{}
		t := newTable("Action", "Description")
		for _, name := range natural.Keys(actions) {
			schemas[name], descriptions[name] = actions[name].Params, actions[name].Description
			t.add(name, strings.Join(strings.Fields(actions[name].Description), " "))
		}
		switch {
		case *withSchema:
			return format.write(m.out, schemas)
		case format.structured():
			return format.write(m.out, descriptions)
		}
		return writeTables(m.out, t)
	})
}

func showActionCommand() *cobra.Command {
	return modelCommand(&cobra.Command{
		Use:     "show-action APP ACTION",
		Short:   "Describe an action and its parameters",
		Example: "  plenum show-action db backup",
		Args:    argCount(2, 2),
	}, func(ctx context.Context, m *session, args []string) error {
		actions, err := charmActions(ctx, m, args[0])
		if err != nil {
			return err
		}
		action, found := actions[args[1]]
		if !found {
			return fmt.Errorf("action %q not found in %s, which has %q", args[1], args[0], natural.Keys(actions))
		}
		var schema struct {
			Properties map[string]json.RawMessage `json:"properties"`
		}
		if err := json.Unmarshal(action.Params, &schema); err != nil {
			return fmt.Errorf("cannot read the parameters of %q: %w", args[1], err)
		}
		text := strings.TrimSpace(action.Description) + "\n"
		if len(schema.Properties) == 0 {
			return writeText(m.out, text)
		}
		if err := writeText(m.out, text+"\nArguments\n"); err != nil {
			return err
		}
		return writeYAML(m.out, schema.Properties)
	})
}

func charmActions(ctx context.Context, m *session, app string) (map[string]params.ActionSpec, error) {
	tags, err := applicationEntities(app)
	if err != nil {
		return nil, err
	}
	found, err := client.Call(ctx, m, params.GetCharmActions, tags)
	if err != nil {
		return nil, err
	}
	return found.Results[0].Actions, found.Results[0].Err()
}
