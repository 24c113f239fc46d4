package tools

import (
	"fmt"
	"maps"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/hook"
)

// draft holds settings as the controller stores them, and with the hook's changes applied.
type draft struct{ stored, current api.Settings }

func newDraft(stored api.Settings) *draft {
	d := &draft{stored: stored, current: api.Settings{}}
	maps.Copy(d.current, stored)
	return d
}

// edit returns what turns the stored settings into the current ones.
func (d *draft) edit() api.Edit {
	edit := api.Edit{}
	for _, settings := range []api.Settings{d.stored, d.current} {
		for key := range settings {
			if d.current[key] != d.stored[key] {
				edit[key] = d.current[key]
			}
		}
	}
	return edit
}

// arg returns an optional argument, or "".
func arg(args []string, i int) string {
	if i < len(args) {
		return args[i]
	}
	return ""
}

func meansAll(key string) bool { return key == "" || key == "-" }

// printSettings prints the value of a key, or null if the key is absent. If key is "" or "-", it prints all the
// settings.
func printSettings(call *hook.Call, settings api.Settings, key string) error {
	if meansAll(key) {
		return call.Print(settings)
	}
	if value, ok := settings[key]; ok {
		return call.Print(value)
	}
	return call.Print(nil)
}

// parseEdit parses a call that takes settings from --file, and then from its arguments.
func parseEdit(call *hook.Call) (api.Edit, error) {
	file := call.Flags.String("file", "", "read a YAML or JSON map from this `file`, or from stdin if it is -")
	args, err := call.Parse("[KEY=VALUE...]")
	if err != nil {
		return nil, err
	}
	pairs, err := hook.Pairs(args)
	if err != nil {
		return nil, err
	}
	edit := api.Edit{}
	if *file != "" {
		data, err := call.ReadFile(*file)
		if err == nil {
			err = decodeEdit(*file, data, edit)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read the settings: %w", err)
		}
	}
	for _, pair := range pairs {
		edit[pair.Key] = pair.Value
	}
	return edit, nil
}

func decodeEdit(file string, data []byte, into api.Edit) error {
	values, err := yamldoc.Strings(file, data)
	if _, unnamed := values[""]; unnamed {
		return fmt.Errorf("%s: a key is empty", file)
	}
	maps.Copy(into, values)
	return err
}
