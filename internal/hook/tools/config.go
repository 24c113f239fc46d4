package tools

import (
	"context"
	"encoding/json"

	"github.com/plenum-agents/plenum/internal/hook"
)

func (c *Context) configGet(_ context.Context, call *hook.Call) error {
	all := call.Flags.BoolP("all", "a", false, "include the options that have no value")
	args, err := call.Parse("[KEY]")
	switch {
	case err != nil:
		return err
	case len(args) == 1 && *all:
		return hook.Usagef("cannot use argument --all together with key %q", args[0])
	case len(args) == 1:
		return call.Print(c.cfg.Unit.Config[args[0]])
	}
	config := map[string]json.RawMessage{}
	for name, value := range c.cfg.Unit.Config {
		if *all || (value != nil && string(value) != "null") {
			config[name] = value
		}
	}
	return call.Print(config)
}
