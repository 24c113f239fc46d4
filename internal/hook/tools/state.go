package tools

import (
	"context"
	"fmt"
	"maps"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
)

// The bounds on a charm's state, in bytes.
const (
	maxStateKey   = 256
	maxStateValue = 64 << 10
)

// charmState returns the state, for the caller to read or edit.
func (c *Context) charmState(ctx context.Context) (api.Settings, error) {
	if c.state == nil {
		stored, err := c.cfg.API.CharmState(ctx)
		if err != nil {
			return nil, fmt.Errorf("cannot read the charm's state: %w", err)
		}
		c.state = newDraft(stored)
	}
	return c.state.current, nil
}

func (c *Context) stateChange() *api.Settings {
	if c.state == nil || maps.Equal(c.state.stored, c.state.current) {
		return nil
	}
	return &c.state.current
}

func (c *Context) stateGet(ctx context.Context, call *hook.Call) error {
	strict := call.Flags.Bool("strict", false, "fail if the key is absent")
	args, err := call.Parse("[KEY]")
	if err != nil {
		return err
	}
	state, err := c.charmState(ctx)
	if err != nil {
		return err
	}
	key := arg(args, 0)
	if meansAll(key) {
		return call.Print(state)
	}
	value, ok := state[key]
	if !ok && *strict {
		return fmt.Errorf("%q not found", key)
	}
	return call.Print(value)
}

func (c *Context) stateSet(ctx context.Context, call *hook.Call) error {
	edit, err := parseEdit(call)
	if err != nil {
		return err
	}
	for key, value := range edit {
		if len(key) > maxStateKey {
			return fmt.Errorf("cannot set a key of %d bytes: the limit is %d", len(key), maxStateKey)
		}
		if len(value) > maxStateValue {
			return fmt.Errorf("cannot set %q to %d bytes: the limit is %d", key, len(value), maxStateValue)
		}
	}
	state, err := c.charmState(ctx)
	if err != nil {
		return err
	}
	maps.Copy(state, edit) // unlike in relation data, an empty value does not delete its key
	return nil
}

func (c *Context) stateDelete(ctx context.Context, call *hook.Call) error {
	args, err := call.Parse("KEY")
	if err != nil {
		return err
	}
	state, err := c.charmState(ctx)
	delete(state, args[0])
	return err
}
