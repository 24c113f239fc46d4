package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// session is what a command acts on: an API session with a model or a controller, and the command's console.
type session struct {
	*client.Session
	console
}

// findController returns a session with the named controller, or with the current one for "".
func (c console) findController(name string) (*session, error) {
	h, err := home.Find()
	if err != nil {
		return nil, err
	}
	s, err := client.FindController(h, c, name)
	return &session{s, c}, err
}

// findModel returns a session with [CONTROLLER:]MODEL, or with the current model for "".
func (c console) findModel(ctx context.Context, fullName string) (*session, error) {
	h, err := home.Find()
	if err != nil {
		return nil, err
	}
	s, err := client.FindModel(ctx, h, c, fullName)
	return &session{s, c}, err
}

// controllerSession returns a new session with the model's controller. The caller must disconnect it.
func (s *session) controllerSession() *session { return &session{s.ControllerSession(), s.console} }

// withAdvice adds to an error what the user can do, if its cause is that the controller is down.
func (s *session) withAdvice(ctx context.Context, err error) error {
	if client.IsOutage(err) {
		if advice := hosts.Diagnose(ctx, s.Session); advice != "" {
			return fmt.Errorf("%w; %s", err, advice)
		}
	}
	return err
}

// runFunc is the body of a command that acts on a model or a controller.
type runFunc func(ctx context.Context, s *session, args []string) error

func modelFlag(cmd *cobra.Command) *string {
	return cmd.PersistentFlags().StringP("model", "m", "", "the `[CONTROLLER:]MODEL` to act on, if not the current one")
}

// modelCommand adds -m to cmd, and has it call run with a session with that model.
func modelCommand(cmd *cobra.Command, run runFunc) *cobra.Command {
	name := modelFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		m, err := consoleOf(cmd).findModel(cmd.Context(), *name)
		if err != nil {
			return err
		}
		defer m.Disconnect()
		return m.runCommand(cmd, args, run)
	}
	return cmd
}

// controllerCommand adds -c to cmd, and has it call run with a session with that controller.
func controllerCommand(cmd *cobra.Command, run runFunc) *cobra.Command {
	name := cmd.Flags().StringP("controller", "c", "", "the `CONTROLLER` to act on, if not the current one")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		c, err := consoleOf(cmd).findController(*name)
		if err != nil {
			return err
		}
		defer c.Disconnect()
		return c.runCommand(cmd, args, run)
	}
	return cmd
}

// modelArgCommand is modelCommand for a command whose argument may name the model.
// It also gives run a session with the controller.
func modelArgCommand(cmd *cobra.Command, run func(ctx context.Context, m, controller *session) error) *cobra.Command {
	cmd.PreRunE = func(cmd *cobra.Command, args []string) error {
		if len(args) == 0 {
			return nil
		}
		if args[0] == "" || strings.HasSuffix(args[0], ":") {
			return fmt.Errorf("%q has no model name; expected [CONTROLLER:]MODEL", args[0])
		}
		return cmd.Flags().Set("model", args[0])
	}
	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) error {
		controller := m.controllerSession()
		defer controller.Disconnect()
		// An interrupted destroy-model still has the hosts and the record of a model that is gone to clear up.
		err := m.RefreshUUID(ctx, controller)
		if gone := m.Resumed() && errors.Is(err, rpc.ModelNotFound); err != nil && !gone {
			return err
		}
		return run(ctx, m, controller)
	})
}
