package tools

import (
	"context"
	"errors"
	"fmt"

	"github.com/plenum-agents/plenum/internal/hook"
)

var errNotLeader = errors.New("this unit is not the leader")

func (c *Context) checkLeader(ctx context.Context) (bool, error) {
	leader, err := c.cfg.IsLeader(ctx)
	if err != nil {
		return false, fmt.Errorf("cannot tell whether this unit is the leader: %w", err)
	}
	return leader, nil
}

// requireLeader returns refusal unless the unit is the leader.
func (c *Context) requireLeader(ctx context.Context, refusal error) error {
	if leader, err := c.checkLeader(ctx); leader || err != nil {
		return err
	}
	return refusal
}

func (c *Context) isLeader(ctx context.Context, call *hook.Call) error {
	if _, err := call.Parse(""); err != nil {
		return err
	}
	leader, err := c.checkLeader(ctx)
	if err != nil {
		return err
	}
	return call.Print(leader)
}

func (c *Context) leaderGet(ctx context.Context, call *hook.Call) error {
	args, err := call.Parse("[KEY]")
	if err != nil {
		return err
	}
	if c.leaderSettings == nil {
		stored, err := c.cfg.API.LeaderSettings(ctx)
		if err != nil {
			return fmt.Errorf("cannot read leader settings: %w", err)
		}
		c.leaderSettings = newDraft(stored).current
	}
	return printSettings(call, c.leaderSettings, arg(args, 0))
}

func (c *Context) leaderSet(ctx context.Context, call *hook.Call) error {
	edit, err := parseEdit(call)
	if err != nil {
		return err
	}
	if err := c.requireLeader(ctx, errNotLeader); err != nil {
		return err
	}
	c.leaderSettings = nil
	if err := c.cfg.API.EditLeaderSettings(ctx, edit); err != nil {
		return fmt.Errorf("cannot write leader settings: %w", err)
	}
	return nil
}
