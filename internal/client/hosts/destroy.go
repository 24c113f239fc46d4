package hosts

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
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

// FindToDestroy is like [client.FindController], but also finds a controller whose bootstrap or restore did not
// finish, or of which only the data directories are left.
func FindToDestroy(ctx context.Context, h home.Home, report client.Reporter, name string) (*client.Session, error) {
	unlock, err := lockAndSettle(ctx, h, report, name)
	if err != nil {
		return nil, err
	}
	defer unlock()
	c, err := findWithDisk(h, name)
	if j, _ := h.Journal(name); errors.Is(err, home.ErrNotFound) && j.Stage == home.Destroying {
		c, err = j.Old, nil
	}
	return &client.Session{Home: h, Controller: c, Report: report}, err
}

// DestroyController removes a controller with its models, machines, nodes and files.
// If it is interrupted, it can be run again.
func DestroyController(ctx context.Context, s *client.Session, opts DestroyOptions) error {
	c := s.Controller
	j, err := s.Home.Journal(c.Name)
	if err != nil {
		return err
	}
	resumed := j.Stage == home.Destroying && j.Old.UUID == c.UUID
	if err := destroyModels(ctx, s, opts, resumed); err != nil {
		return err
	}
	c.HANodes = s.Controller.HANodes // as the controller has just listed them
	unlock, err := s.Home.Lock(ctx, c.Name)
	if err != nil {
		return err
	}
	defer unlock()
	if now, err := s.Home.Controller(c.Name); err == nil && now.UUID != "" && now.UUID != c.UUID {
		return fmt.Errorf("cannot destroy %q: another command has just given the name to a new controller", c.Name)
	}
	if err := s.Home.SaveJournal(c.Name, home.Journal{Stage: home.Destroying, Old: c}); err != nil {
		return err
	}
	for _, uuid := range c.Models {
		if err := releaseUnlessMoved(ctx, s, uuid); err != nil {
			return err
		}
	}
	if c.UUID != "" && dataIsMissing(s.Home, c) && !resumed {
		s.Report.Warnf("the controller's data is gone, so any machines that it had are left running")
	}
	progress := s.Report.Progress("removing controller " + c.Name)
	if c.IsReserved() {
		err = undoBootstrap(ctx, s.Home, s.Report, c)
	} else {
		err = removeController(ctx, s.Home, c)
	}
	progress.Stop()
	if damaged, ok := errors.AsType[unreadableError](err); ok {
		if !opts.Force {
			return fmt.Errorf("%w\nIf its data is damaged, restore a backup, or add --force to remove it anyway", err)
		}
		err = removeUnreadable(ctx, s, damaged)
	}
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

// couldHarmMachines reports whether removing a controller that does not answer could destroy or uninstall a machine.
func couldHarmMachines(s *client.Session) bool {
	for _, uuid := range s.Controller.Models {
		if enrolled, err := s.Home.Hosts(uuid); err != nil || len(enrolled) > 0 {
			return true
		}
	}
	return hasLocalData(s.Home, s.Controller)
}

// releaseUnlessMoved releases the enrolled hosts of a model that the controller did not remove itself. The record of
// a model that has migrated stays under its old controller, but its hosts belong to the new one.
func releaseUnlessMoved(ctx context.Context, s *client.Session, uuid string) error {
	if enrolled, err := s.Home.Hosts(uuid); err != nil || len(enrolled) == 0 {
		return err
	}
	if moved, err := HasMoved(ctx, s, uuid); moved || err != nil {
		return err
	}
	return releaseModelHosts(ctx, s, uuid)
}

// HasMoved reports whether the controller, or else the client's files, say that a model is on another controller.
func HasMoved(ctx context.Context, s *client.Session, uuid string) (bool, error) {
	c := s.Controller
	dialCtx, cancel := context.WithTimeout(ctx, client.DialTimeout)
	defer cancel()
	conn, err := rpc.Dial(dialCtx, rpc.Target{
		Addresses: c.Addresses, CACert: c.CACert, ModelUUID: uuid, Tag: "user-" + c.User, Password: c.Password,
	})
	if err == nil {
		conn.Close()
	}
	if err == nil || errors.Is(err, rpc.ModelNotFound) || errors.Is(err, rpc.Redirected) {
		return errors.Is(err, rpc.Redirected), nil
	}
	names, err := s.Home.ControllerNames()
	for _, name := range names {
		other, err := s.Home.Controller(name)
		if err != nil {
			return false, err
		}
		if other.UUID != c.UUID && slices.Contains(slices.Collect(maps.Values(other.Models)), uuid) {
			return true, nil
		}
	}
	return false, cmp.Or(err, ctx.Err())
}

// destroyModels has the controller remove its models. It fails if the controller refuses or a cloud fails.
// A controller that cannot be asked may have workloads, so that is only a warning with opts.AllModels, or if
// an interrupted run has already passed this point.
func destroyModels(ctx context.Context, s *client.Session, opts DestroyOptions, resumed bool) error {
	c := s.Controller
	mustAsk := !opts.AllModels && !resumed && couldHarmMachines(s)
	switch {
	case c.IsReserved(), c.UUID == "" && !mustAsk:
		return nil
	case c.UUID == "":
		return fmt.Errorf("cannot destroy %q without --destroy-all-models: "+
			"neither the client's files nor the data directory say how to ask it whether it is empty", c.Name)
	}
	args := params.DestroyControllerArgs{
		DestroyModels: opts.AllModels, Force: opts.Force, MaxWait: new(time.Duration(0)), ForceAfter: &opts.Timeout,
	}
	models, err := client.ListModels(ctx, s)
	if client.IsOutage(err) && mustAsk {
		s.Report.Infof("Starting controller %q, to ask whether its models are empty.", c.Name)
		err = startNodes(ctx, s, startTimeout)
		models = maps.Clone(s.Controller.Models)
	}
	if err == nil {
		if err := findAllNodes(ctx, s, opts.Force); err != nil {
			return err
		}
	}
	if err == nil && dataIsMissing(s.Home, s.Controller) {
		return fmt.Errorf("cannot destroy %q: it is running, but not from %s; "+
			"destroy it from where it was bootstrapped", c.Name, s.Home.DataDir(c.Name))
	}
	if err == nil {
		_, err = client.Call(ctx, s, params.DestroyController, args)
	}
	if errors.Is(err, rpc.Frozen) && !opts.Force {
		return fmt.Errorf("cannot destroy %q: %w; wait for the migration to end, or add --force", c.Name, err)
	}
	if errors.Is(err, rpc.Unauthorized) && !opts.AllModels {
		return fmt.Errorf(`cannot destroy %q without --destroy-all-models: it refuses this client's password; `+
			`to set a new one, run "plenum recover-controller %[1]s --reset-password"`, c.Name)
	}
	if refusal, ok := errors.AsType[*rpc.Error](err); ok && !opts.AllModels && !client.IsOutage(err) {
		why := strings.TrimPrefix(refusal.Message, string(refusal.Code)+": ")
		return fmt.Errorf("cannot destroy %q without --destroy-all-models: %s", c.Name, why)
	}
	if err != nil && ctx.Err() == nil && mustAsk {
		return fmt.Errorf("cannot destroy %q without --destroy-all-models: cannot ask it whether it is empty: %w",
			c.Name, err)
	}
	if err != nil && ctx.Err() == nil && !resumed {
		s.Report.Warnf("units will not run their last hooks: %v", err)
	}
	if err != nil {
		return ctx.Err()
	}

	// The controller invites no more nodes now, but another client may have added one since the last look.
	if err := SyncNodes(ctx, s); err != nil && ctx.Err() == nil {
		s.Report.Warnf("any nodes that another client has just added may be left running: %v", err)
	}

	// The controller escalates to force by itself. The second pass asks for force too, because a controller of the
	// first release does not. Whatever survives it is deleted after the controller has stopped.
	for forced := opts.Force; len(models) > 0 && ctx.Err() == nil; forced = true {
		deadline := time.Now().Add(opts.Timeout)
		if forced {
			deadline, args.Force = time.Now().Add(forceTimeout), true
			_, _ = client.Call(ctx, s, params.DestroyController, args) // AwaitModelRemoval sees the outcome
		}
		for _, name := range natural.Keys(models) {
			last, err := AwaitModelRemoval(ctx, s, name, models[name], deadline, !forced)
			if last.Forced != "" && !forced {
				s.Report.Warnf("model %q was removed by force: %s", name, last.Forced)
			}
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
	dataDir := h.DataDir(c.Name)
	err := errors.Join(
		os.RemoveAll(supervisor.Draft(dataDir)), os.RemoveAll(supervisor.Beside(dataDir, "removing")),
		h.RemoveLeftovers(c.Name),
	)
	if err != nil {
		return err
	}
	if err := wrench.Step(ctx, "before-forget-controller"); err != nil {
		return err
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
