package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/printable"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func waitCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "wait",
		Short: "Wait until the model has settled",
		Long: `Wait until every change made so far has been handled and all agents are idle.

It fails on a unit or machine in error, with the last error that the hook logged and the
last lines of its error output. At the timeout it says what is still awaited. A controller
that is down or restarts is waited for too.`,
		Example: `  plenum config web port=8080 && plenum wait
  plenum wait --timeout 30s`,
		Args: takes(0, 0),
	}
	timeout := cmd.Flags().Duration("timeout", 10*time.Minute, "how long to wait; 0 only checks")
	return modelCommand(cmd, func(ctx context.Context, m *model, _ []string) error {
		if *timeout < 0 {
			return errors.New("--timeout cannot be negative")
		}
		return settle(ctx, m, *timeout)
	})
}

// settle waits until the model is at rest, and otherwise says why it is not.
func settle(ctx context.Context, m *model, timeout time.Duration) error {
	const (
		slice = time.Second     // of each call, so that the progress line stays true
		grace = 3 * time.Second // for the answer to the last one
	)
	deadline := time.Now().Add(timeout)
	callCtx, cancel := context.WithDeadline(ctx, deadline.Add(grace))
	defer cancel()
	progress := m.progress("waiting for model " + m.name)
	defer progress.stop()

	for {
		s, err := call(callCtx, m, params.Wait, params.WaitArgs{Timeout: max(0, min(slice, time.Until(deadline)))})
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case isOutage(err):
			s.Awaited = []params.Obstacle{{Entity: "controller", Message: err.Error()}}
			_ = sleep(ctx, redialDelay) // the next call asks ctx
		case err != nil && callCtx.Err() != nil:
			s.Awaited = []params.Obstacle{{Entity: "controller", Message: "it does not answer"}}
		case err != nil:
			return err
		case len(s.Errors) > 0:
			return errors.New(describeObstacles(s.Errors, ""))
		case len(s.Awaited) == 0:
			return nil
		}
		if !time.Now().Before(deadline) {
			return fmt.Errorf("timed out after %v, still waiting for:\n%s", timeout.Round(time.Millisecond), describeObstacles(s.Awaited, "  "))
		}
		progress.set(fmt.Sprintf("%d to go; %s: %s", len(s.Awaited), s.Awaited[0].Entity, s.Awaited[0].Message))
	}
}

func describeObstacles(obstacles []params.Obstacle, indent string) string {
	const most = 20
	var lines []string
	for _, o := range obstacles[:min(most, len(obstacles))] {
		lines = append(lines, indent+o.Entity+": "+printable.Line(o.Message))
		for line := range strings.Lines(o.Stderr) {
			lines = append(lines, indent+"  | "+strings.TrimRight(line, "\r\n"))
		}
	}
	if len(obstacles) > most {
		lines = append(lines, fmt.Sprintf("%sand %d more", indent, len(obstacles)-most))
	}
	return strings.Join(lines, "\n")
}
