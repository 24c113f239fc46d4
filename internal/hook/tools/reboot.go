package tools

import (
	"context"
	"errors"

	"github.com/plenum-agents/plenum/internal/hook"
)

// Reboot is whether, and when, a hook has asked for its machine to reboot.
type Reboot int

// The requests, from least to most urgent.
const (
	NoReboot        Reboot = iota
	RebootAfterHook        // if the hook succeeds
	RebootNow              // kill the hook, and run it again after the boot
)

// Reboot returns what the hook asked for.
func (c *Context) Reboot() Reboot { return c.reboot }

// RebootNow returns a channel that juju-reboot --now closes. That tool then blocks
// until the hook is killed, so that the script does not go on.
func (c *Context) RebootNow() <-chan struct{} { return c.rebootNow }

func (c *Context) jujuReboot(ctx context.Context, call *hook.Call) error {
	now := call.Flags.Bool("now", false, "stop the hook here, and run it again after the reboot")
	if _, err := call.Parse(""); err != nil {
		return err
	}
	if c.cfg.Action != nil {
		return errors.New("juju-reboot is not supported when running an action")
	}
	if !*now {
		c.reboot = RebootAfterHook
		return nil
	}
	c.reboot = RebootNow
	close(c.rebootNow) // only once, since no tool runs after this one
	<-ctx.Done()
	return ctx.Err()
}
