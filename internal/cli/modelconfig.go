package cli

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/sshkey"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func modelConfigCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "model-config [KEY | KEY=VALUE...]",
		Short: "Show or change a model's settings",
		Long: `Show a model's settings, show the value of one KEY, or set new values.

KEY=@FILE takes the value from a file. The changes are made together or not at all.
With --ignore-read-only-fields, --file also takes what this command prints as YAML or JSON.`,
		Example: `  plenum model-config
  plenum model-config logging-config='<root>=INFO;unit=DEBUG'
  plenum model-config --reset update-status-hook-interval`,
	}
	var flags settingsFlags
	flags.addTo(cmd)
	skipFixed := cmd.Flags().Bool("ignore-read-only-fields", false,
		"skip the settings that cannot be changed, such as name, in place of failing")
	format := formatFlag(cmd, "tabular", "json", "yaml")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		config, err := client.Call(ctx, m, params.ModelGet, rpc.None{})
		if setting, found := config.Config["agent-version"]; found {
			setting.Value = m.shownVersion(fmt.Sprint(setting.Value))
			config.Config["agent-version"] = setting
		}
		if hub := config.Config[params.HubSetting]; hub.Directory != "" {
			config.Config[params.HubSetting] = params.ModelSetting{Value: hub.Directory, Source: hub.Source}
		}
		switch {
		case err != nil:
			return err
		case !flags.isQuery(args):
			return changeModelConfig(ctx, m, config, flags, args, *skipFixed)
		case len(args) == 0:
			return writeModelConfig(m.console, format, config)
		}
		setting, found := config.Config[args[0]]
		if !found {
			return fmt.Errorf("setting %q not found in model %s", args[0], m.ModelName)
		}
		value, err := json.Marshal(setting.Value)
		if err != nil {
			return err
		}
		return writeValue(m.out, format, value)
	})
}

// lxdSettings are spelled correctly, although a model does not list them until they are set.
var lxdSettings = []string{"enable-os-refresh-update", "firewall-mode", "image"}

func changeModelConfig(
	ctx context.Context, m *session, old params.ModelConfig, flags settingsFlags, pairs []string, skipFixed bool,
) error {
	set, err := flags.toSet(m.console, m.ModelName, pairs)
	if err == nil {
		err = makeHubAbsolute(set)
	}
	if err != nil {
		return err
	}
	if skipFixed {
		isFixed := func(key string) bool { return slices.Contains(params.FixedSettings, key) }
		maps.DeleteFunc(set, func(key, _ string) bool { return isFixed(key) })
		flags.reset = slices.DeleteFunc(flags.reset, isFixed)
	}
	m.warnOfInvalidKeys(set)
	edit := params.ModelConfigChange{Set: map[string]any{}, Reset: flags.reset}
	for key, value := range set {
		edit.Set[key] = value
	}
	if _, err := client.Call(ctx, m, params.ModelSet, edit); err != nil {
		return err
	}
	// Any key is allowed, since providers and clients have their own.
	for _, key := range append(natural.Keys(set), flags.reset...) {
		if _, known := old.Config[key]; !known && !slices.Contains(lxdSettings, key) {
			m.Warnf("the model had no setting %q; check its spelling", key)
		}
	}
	return nil
}

func writeModelConfig(c console, format *format, config params.ModelConfig) error {
	switch format.name {
	case "yaml":
		return writeYAML(c.out, config.Config)
	case "json": // Juju capitalises the keys in JSON only
		type setting struct {
			Value  any
			Source string
		}
		shown := map[string]setting{}
		for key, s := range config.Config {
			shown[key] = setting{s.Value, s.Source}
		}
		return writeJSON(c.out, shown)
	}
	t := newTable("Attribute", "From", "Value")
	for _, key := range natural.Keys(config.Config) {
		value := fmt.Sprint(config.Config[key].Value)
		if lines := sshkey.Lines(value); key == sshkey.Setting && len(value) > 80 {
			value = fmt.Sprintf("(%d, shown by \"plenum model-config %s\")", len(lines), key)
		}
		if value == "" {
			value = `""`
		}
		t.add(key, config.Config[key].Source, value)
	}
	return writeTables(c.out, t)
}
