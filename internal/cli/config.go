package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func configCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config APP [KEY | KEY=VALUE...]",
		Short: "Show or change an application's options",
		Long: `Show an application's options, show the value of one KEY, or set new values.

KEY=@FILE takes the value from a file. The changes are made together or not at all.`,
		Example: `  plenum config web
  plenum config web port
  plenum config web port=8080 motd=@motd.txt --reset workers`,
		Args: argCount(1, unlimited),
	}
	var flags settingsFlags
	flags.addTo(cmd)
	format := formatFlag(cmd, "yaml", "json")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		app, args := args[0], args[1:]
		if !flags.isQuery(args) {
			set, err := flags.toSet(m.console, app, args)
			if err != nil {
				return err
			}
			return client.Change(ctx, m, params.SetConfigs, params.ConfigChanges{
				Args: []params.ConfigChange{{Application: app, Set: set, Reset: flags.reset}},
			})
		}

		config, err := getConfig(ctx, m, app)
		if err != nil {
			return err
		}
		if len(args) == 0 {
			return format.write(m.out, shownConfig{app, config.Settings, config.Charm, config.Options})
		}
		option, found := config.Options[args[0]]
		if !found {
			option, found = config.Settings[args[0]]
		}
		if !found {
			return fmt.Errorf("option %q not found in %s, which has %q", args[0], app, natural.Keys(config.Options))
		}
		return writeValue(m.out, format, option.Value)
	})
}

type shownConfig struct {
	Application       string               `json:"application"`
	ApplicationConfig map[string]rawOption `json:"application-config"`
	Charm             string               `json:"charm"`
	Settings          map[string]rawOption `json:"settings"`
}

// rawOption keeps an option's values as raw JSON, since a float64 cannot hold every integer.
type rawOption struct {
	params.Option
	Value   json.RawMessage `json:"value,omitempty"`
	Default json.RawMessage `json:"default,omitempty"`
}

type rawConfig struct {
	Charm    string               `json:"charm"`
	Options  map[string]rawOption `json:"config"`
	Settings map[string]rawOption `json:"application-config"`
}

func getConfig(ctx context.Context, m *session, app string) (rawConfig, error) {
	get := rpc.Method[params.ApplicationName, rawConfig](params.GetApplication)
	return client.Call(ctx, m, get, params.ApplicationName{Application: app})
}

// writeValue writes one setting for a script to read: unquoted, unless the format is JSON.
func writeValue(w io.Writer, format *format, value json.RawMessage) error {
	if format.name == "json" {
		return writeJSON(w, value)
	}
	text := string(value)
	_ = json.Unmarshal(value, &text) // a value that is not a string stays as JSON
	return writeText(w, strings.TrimSuffix(text, "\n")+"\n")
}
