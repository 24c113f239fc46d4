package client

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/base/printable"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// AwaitSettled waits until the model has settled. Otherwise its error says what has failed or is still awaited.
func (s *Session) AwaitSettled(ctx context.Context, timeout time.Duration) error {
	return s.await(ctx, timeout, func(ctx context.Context, limit time.Duration) (params.Settlement, error) {
		return Call(ctx, s, params.Wait, params.WaitArgs{Timeout: limit})
	})
}

// AwaitCondition is AwaitSettled for a condition.
func (s *Session) AwaitCondition(ctx context.Context, condition params.StatusCondition, timeout time.Duration) error {
	return s.await(ctx, timeout, func(ctx context.Context, limit time.Duration) (params.Settlement, error) {
		return Call(ctx, s, params.WaitForStatus, params.WaitForStatusArgs{StatusCondition: condition, Timeout: limit})
	})
}

// await repeats a call that blocks for up to a limit, until the call reports no obstacle.
func (s *Session) await(
	ctx context.Context, timeout time.Duration, call func(context.Context, time.Duration) (params.Settlement, error),
) error {
	const (
		perCall = time.Second     // short, so that the progress line stays current
		grace   = 3 * time.Second // for the answer to the last call
	)
	deadline := time.Now().Add(timeout)
	callCtx, cancel := context.WithDeadline(ctx, deadline.Add(grace))
	defer cancel()
	progress := s.Report.Progress("waiting for model " + s.ModelName)
	defer progress.Stop()

	for {
		now, err := call(callCtx, max(0, min(perCall, time.Until(deadline))))
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case IsOutage(err):
			now.Awaited = ControllerObstacle(err)
			_ = sleep.For(ctx, RetryDelay) // the next call fails if ctx has ended
		case err != nil && callCtx.Err() != nil:
			now.Awaited = ControllerObstacle(errors.New("not responding"))
		case err != nil:
			return err
		case len(now.Errors) > 0:
			return errors.New(DescribeObstacles(now.Errors, ""))
		case len(now.Awaited) == 0:
			return nil
		}
		if !time.Now().Before(deadline) {
			return fmt.Errorf("timed out after %v, still waiting for:\n%s",
				timeout.Round(time.Millisecond), DescribeObstacles(now.Awaited, "  "))
		}
		progress.Set(summarize(now.Awaited))
	}
}

// UpgradeQuery is the method that returns the state of a controller's or a model's upgrade.
type UpgradeQuery = rpc.Method[rpc.None, params.Upgrade]

// AwaitUpgrade waits for an upgrade to end, even if the controller restarts meanwhile.
func (s *Session) AwaitUpgrade(
	ctx context.Context, query UpgradeQuery, upgrade params.Upgrade, timeout time.Duration,
) error {
	progress := s.Report.Progress("upgrading to " + upgrade.Version)
	defer progress.Stop()
	for deadline := time.Now().Add(timeout); upgrade.State == params.UpgradeRunning; {
		if !time.Now().Before(deadline) {
			return fmt.Errorf("timed out after %v; the upgrade continues, and is waiting for:\n%s",
				timeout, DescribeObstacles(upgrade.Awaited, "  "))
		}
		progress.Set(summarize(upgrade.Awaited))
		if err := sleep.For(ctx, RetryDelay); err != nil {
			return err
		}
		switch latest, err := Call(ctx, s, query, rpc.None{}); {
		case IsOutage(err):
			upgrade.Awaited = ControllerObstacle(err)
		case err != nil:
			return err
		case latest.Version != upgrade.Version:
			return fmt.Errorf("another upgrade has changed the target version from %s to %s",
				upgrade.Version, latest.Version)
		default:
			upgrade = latest
		}
	}
	if upgrade.State == params.UpgradeFailed {
		return errors.New(DescribeObstacles(upgrade.Errors, ""))
	}
	return nil
}

// ControllerObstacle says that a wait is held up by the controller itself, which gave err.
func ControllerObstacle(err error) []params.Obstacle {
	return []params.Obstacle{{Entity: "controller", Message: err.Error()}}
}

// summarize describes one or more obstacles in a line.
func summarize(awaited []params.Obstacle) string {
	return fmt.Sprintf("%d to go; %s: %s", len(awaited), awaited[0].Entity, awaited[0].Message)
}

// DescribeObstacles lists the first obstacles, each followed by its hook's error output.
func DescribeObstacles(obstacles []params.Obstacle, indent string) string {
	const limit = 20
	var lines []string
	for _, o := range obstacles[:min(limit, len(obstacles))] {
		lines = append(lines, indent+o.Entity+": "+printable.Line(o.Message))
		for line := range strings.Lines(o.Stderr) {
			lines = append(lines, indent+"  | "+strings.TrimRight(line, "\r\n"))
		}
	}
	if len(obstacles) > limit {
		lines = append(lines, fmt.Sprintf("%sand %d more", indent, len(obstacles)-limit))
	}
	return strings.Join(lines, "\n")
}
