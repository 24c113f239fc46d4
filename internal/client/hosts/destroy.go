package hosts

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// forceTimeout is how long a controller has to remove its models by force.
const forceTimeout = 2 * time.Minute

// DestroyOptions say how to destroy a controller.
type DestroyOptions struct {
	AllModels bool          // destroy models even if they have applications or machines
	Force     bool          // do not wait for hooks, and continue if a cloud or a host fails
	Timeout   time.Duration // how long to wait for hooks
}

// FindToDestroy is like [client.FindController], but also finds a controller whose bootstrap did not finish,
// or of which only the data directory is left.
func FindToDestroy(h home.Home, report client.Reporter, name string) (*client.Session, error) {
	if err := home.CheckName(name); err != nil {
		return nil, err
	}
	c, err := h.Controller(name)
	if errors.Is(err, home.ErrNotFound) && exists(h.DataDir(name)) {
		c, err = home.Controller{Name: name}, nil
	}
	return &client.Session{Home: h, Controller: c, Report: report}, err
}

// DestroyController removes a controller with its models, machines, nodes and files.
func DestroyController(ctx context.Context, s *client.Session, opts DestroyOptions) error {
	if err := destroyModels(ctx, s, opts); err != nil {
		return err
	}
	c := s.Controller
	for _, uuid := range c.Models {
		if err := releaseModelHosts(ctx, s, uuid); err != nil {
			return err
		}
	}
	if c.UUID != "" && dataIsMissing(s.Home, c) {
		s.Report.Warnf("the controller's data is gone, so any machines that it had are left running")
	}
	progress := s.Report.Progress("removing controller " + c.Name)
	err := removeController(ctx, s.Home, c)
	progress.Stop()
	if !isRemoteError(err) || ctx.Err() != nil {
		return err
	}
	if !opts.Force {
		return fmt.Errorf("%w\nTry again, or add --force to forget the controller anyway", err)
	}
	warnAgentLeft(s.Report, "the controller", service.Controller, err)
	return s.Home.Remove(c.Name)
}

// dataIsMissing reports whether all of a controller's nodes should be on this host, and none is.
func dataIsMissing(h home.Home, c home.Controller) bool {
	return !slices.ContainsFunc(c.Nodes(), home.Node.IsRemote) && !hasLocalData(h, c)
}

// destroyModels has the controller remove its models. It fails if the controller refuses or a cloud fails.
// A controller that is down is only a warning.
func destroyModels(ctx context.Context, s *client.Session, opts DestroyOptions) error {
	c := s.Controller
	if c.UUID == "" {
		return nil // its bootstrap never finished
	}
	args := params.DestroyControllerArgs{
		DestroyModels: opts.AllModels, Force: opts.Force, MaxWait: new(time.Duration(0)),
	}
	models, err := client.ListModels(ctx, s)
	if err == nil && dataIsMissing(s.Home, c) {
		return fmt.Errorf("cannot destroy %q: it is running, but not from %s; "+
			"destroy it from where it was bootstrapped", c.Name, s.Home.DataDir(c.Name))
	}
	if err == nil {
		_, err = client.Call(ctx, s, params.DestroyController, args)
	}
	if errors.Is(err, rpc.Frozen) && !opts.Force {
		return fmt.Errorf("cannot destroy %q: %w; wait for the migration to end, or add --force", c.Name, err)
	}
	if refusal, ok := errors.AsType[*rpc.Error](err); ok && !opts.AllModels && !client.IsOutage(err) {
		why := strings.TrimPrefix(refusal.Message, string(refusal.Code)+": ")
		return fmt.Errorf("cannot destroy %q without --destroy-all-models: %s", c.Name, why)
	}
	if err != nil && ctx.Err() == nil {
		s.Report.Warnf("units will not run their last hooks: %v", err)
	}
	if err != nil {
		return ctx.Err()
	}

	// The second pass uses force. Whatever survives it is deleted after the controller has stopped.
	for forced := opts.Force; len(models) > 0 && ctx.Err() == nil; forced = true {
		deadline := time.Now().Add(opts.Timeout)
		if forced {
			deadline, args.Force = time.Now().Add(forceTimeout), true
			_, _ = client.Call(ctx, s, params.DestroyController, args) // AwaitModelRemoval sees the outcome
		}
		for _, name := range natural.Keys(models) {
			last, err := AwaitModelRemoval(ctx, s, name, models[name], deadline, !forced)
			switch {
			case err == nil, forced:
				delete(models, name)
			case last.Error != "":
				return fmt.Errorf("cannot destroy model %q: %s; fix the cause and try again, or add --force",
					name, last.Error)
			case ctx.Err() == nil:
				s.Report.Warnf("model %q will be removed by force: %v", name, err)
			}
		}
	}
	return ctx.Err()
}

// removeController stops a controller's processes and removes its files. Its record goes last, so that
// the removal can be repeated after a failure.
func removeController(ctx context.Context, h home.Home, c home.Controller) error {
	if err := removeAllNodes(ctx, h, c); err != nil {
		return fmt.Errorf("cannot remove controller %q: %w", c.Name, err)
	}
	return h.Remove(c.Name)
}

// AwaitModelRemoval waits until a model is gone, and then releases its enrolled hosts and forgets it. With failFast
// it gives up at the first failure of a hook or the cloud. It returns the last state that the controller reported.
func AwaitModelRemoval(
	ctx context.Context, controller *client.Session, name, uuid string, deadline time.Time, failFast bool,
) (params.Removal, error) {
	waitCtx, cancel := context.WithDeadline(ctx, deadline)
	defer cancel()
	progress := controller.Report.Progress("destroying model " + name)
	defer progress.Stop()

	var last rpc.Box[params.Removal]
	for !last.Value.Gone {
		args := rpc.Box[params.Entity]{Value: params.Entity{Tag: "model-" + uuid}, Digest: last.Digest}
		next, err := client.Call(waitCtx, controller, params.WatchRemoval, args)
		switch {
		case ctx.Err() != nil:
			return last.Value, ctx.Err()
		case err != nil && waitCtx.Err() != nil:
			awaited := client.DescribeObstacles(obstaclesOf(last.Value), "  ")
			return last.Value, fmt.Errorf("timed out, still waiting for:\n%s", awaited)
		case client.IsOutage(err):
			next.Value.Awaited = client.ControllerObstacle(err)
			_ = sleep.For(waitCtx, client.RetryDelay) // the next call fails if the time is up
		case err != nil:
			return last.Value, err
		}
		last = next
		obstacles := obstaclesOf(last.Value)
		if failures := len(obstacles) - len(last.Value.Awaited); failFast && failures > 0 {
			return last.Value, errors.New(client.DescribeObstacles(obstacles[:failures], ""))
		}
		if len(obstacles) > 0 {
			progress.Set(fmt.Sprintf("destroying model %s; %s: %s", name, obstacles[0].Entity, obstacles[0].Message))
		}
	}
	progress.Stop()
	for _, left := range last.Value.LeftBehind {
		controller.Report.Warnf("model %q has left behind %s", name, left)
	}
	if err := releaseModelHosts(ctx, controller, uuid); err != nil {
		return last.Value, err
	}
	return last.Value, controller.Home.ForgetModel(controller.Controller.Name, uuid)
}

// obstaclesOf lists what holds up a removal, with the failures first.
func obstaclesOf(r params.Removal) []params.Obstacle {
	if r.Error != "" {
		r.Errors = append(slices.Clip(r.Errors), params.Obstacle{Entity: "undertaker", Message: r.Error})
	}
	return slices.Concat(r.Errors, r.Awaited)
}
