package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
)

// draft is settings as the controller has them, and as the hook has left them.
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

// printSettings prints one value, null if it is absent, or else them all.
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
			err = decodeEdit(data, edit)
		}
		if err != nil {
			return nil, fmt.Errorf("cannot read settings from %q: %w", *file, err)
		}
	}
	for _, pair := range pairs {
		edit[pair.Key] = pair.Value
	}
	return edit, nil
}

func decodeEdit(data []byte, into api.Edit) error {
	if !utf8.Valid(data) {
		return errors.New("it is not UTF-8 text")
	}
	// JSON comes first, because YAML refuses the surrogate pairs that Python writes.
	var decoded map[string]string
	if json.Unmarshal(data, &decoded) != nil {
		decoded = nil
		err := yaml.Unmarshal(data, &decoded)
		if _, ok := errors.AsType[*yaml.TypeError](err); ok {
			return errors.New("expected a map of distinct keys to strings") // err would quote a value
		} else if err != nil {
			return err
		}
	}
	for key, value := range decoded {
		if key == "" {
			return errors.New("a key is empty")
		} else if !utf8.ValidString(value) {
			return fmt.Errorf("the value of %q is not UTF-8 text", key)
		}
		into[key] = value
	}
	return nil
}
