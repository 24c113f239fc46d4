package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/service"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// forceTimeout is how long a controller has to remove its models by force.
const forceTimeout = 2 * time.Minute

type destroyOptions struct {
	allModels, force bool
	timeout          time.Duration
}

func destroyControllerCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "destroy-controller NAME",
		Short: "Remove a controller with all its models, machines and files",
		Long: `Remove a controller with all its models, machines and files.

Units first get to run their last hooks. If one is in error, the time runs out or the
controller is down, that is a warning, and everything is removed all the same. A cloud that
cannot delete what it has made is an error; with --force, what it keeps is listed.`,
		Example: "  plenum destroy-controller local --no-prompt --destroy-all-models",
		Args:    takes(1, 1),
	}
	var opts destroyOptions
	cmd.Flags().BoolVar(&opts.allModels, "destroy-all-models", false, "go ahead although models have applications or machines")
	cmd.Flags().BoolVar(&opts.force, "force", false, "do not wait for hooks, and go on although a cloud fails")
	cmd.Flags().DurationVar(&opts.timeout, "timeout", time.Minute, "how long to wait for hooks")
	cmd.Flags().Bool("destroy-storage", false, "accepted for Juju's sake: storage always goes with its machine")
	noPrompt := noPromptFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx, name := cmd.Context(), args[0]
		m, err := findDoomed(name)
		if err != nil {
			return err
		}
		m.console = consoleOf(cmd)
		defer m.disconnect()
		if !*noPrompt {
			question := fmt.Sprintf("This destroys the controller %q and all that runs on it. To go on, type its name:", name)
			if err := m.confirm(ctx, question, name); err != nil {
				return err
			}
		}
		if err := emptyModels(ctx, m, opts); err != nil {
			return err
		}
		for _, uuid := range m.controller.Models {
			if err := releaseModelHosts(ctx, m, uuid); err != nil {
				return err
			}
		}
		if m.controller.UUID != "" && lacksData(m.home, m.controller) {
			m.warn("the controller's data is gone, so any machines that it had are left running")
		}
		progress := m.progress("removing controller " + name)
		err = removeController(ctx, m.home, m.controller)
		progress.stop()
		if _, elsewhere := errors.AsType[hostError](err); elsewhere && ctx.Err() == nil {
			if !opts.force {
				return fmt.Errorf("%w\nTry again, or add --force to forget it all the same", err)
			}
			m.warnOfRemains("the controller", service.Controller, err)
			err = m.home.Remove(name)
		}
		if err == nil {
			m.say("Controller %q is destroyed.", name)
		}
		return err
	}
	return cmd
}

// findDoomed also finds a controller of which only the data directory is left.
func findDoomed(name string) (*model, error) {
	if err := home.CheckName(name); err != nil {
		return nil, err
	}
	h, err := home.Find()
	if err != nil {
		return nil, err
	}
	c, err := h.Controller(name)
	if errors.Is(err, home.ErrNotFound) && exists(h.DataDir(name)) {
		c, err = home.Controller{Name: name}, nil
	}
	return &model{home: h, controller: c}, err
}

// lacksData reports whether all of a controller's nodes should be on this host, and none is.
func lacksData(h home.Home, c home.Controller) bool {
	return !slices.ContainsFunc(c.Nodes(), home.Node.IsRemote) && !isHere(h, c)
}

// exists takes only proof for absence.
func exists(path string) bool {
	_, err := os.Lstat(path)
	return !errors.Is(err, fs.ErrNotExist)
}

// emptyModels has the controller remove its models. It fails if that is refused, or a cloud does.
func emptyModels(ctx context.Context, controller *model, opts destroyOptions) error {
	c := controller.controller
	if c.UUID == "" {
		return nil // its bootstrap never finished
	}
	args := params.DestroyControllerArgs{DestroyModels: opts.allModels, Force: opts.force, MaxWait: new(time.Duration(0))}
	models, err := listModels(ctx, controller)
	if dir := controller.home.DataDir(c.Name); err == nil && lacksData(controller.home, c) {
		return fmt.Errorf("cannot destroy %q: it is running, but not from %s; destroy it from where it was bootstrapped", c.Name, dir)
	}
	if err == nil {
		_, err = call(ctx, controller, params.DestroyController, args)
	}
	if errors.Is(err, rpc.Frozen) && !opts.force {
		return fmt.Errorf("cannot destroy %q: %w; wait for that to end, or add --force", c.Name, err)
	}
	if refusal, ok := errors.AsType[*rpc.Error](err); ok && !opts.allModels && !isOutage(err) {
		why := strings.TrimPrefix(refusal.Message, string(refusal.Code)+": ")
		return fmt.Errorf("cannot destroy %q without --destroy-all-models: %s", c.Name, why)
	}
	if err != nil && ctx.Err() == nil {
		controller.warn("units will not run their last hooks: %v", err)
	}
	if err != nil {
		return ctx.Err()
	}

	// What is left after this is deleted once the controller has stopped.
	for forced := opts.force; len(models) > 0 && ctx.Err() == nil; forced = true {
		deadline := time.Now().Add(opts.timeout)
		if forced {
			deadline, args.Force = time.Now().Add(forceTimeout), true
			_, _ = call(ctx, controller, params.DestroyController, args) // awaitRemoval shows what comes of it
		}
		for _, name := range natural.Keys(models) {
			last, err := awaitRemoval(ctx, controller, name, models[name], deadline, !forced)
			switch {
			case err == nil, forced:
				delete(models, name)
			case last.Error != "":
				return fmt.Errorf("cannot destroy model %q: %s; mend that and try again, or add --force", name, last.Error)
			case ctx.Err() == nil:
				controller.warn("model %q is removed by force: %v", name, err)
			}
		}
	}
	return ctx.Err()
}

// removeController ends a controller's processes, and removes its files and then its
// record, so that it can be tried again after a failure.
func removeController(ctx context.Context, h home.Home, c home.Controller) error {
	if err := destroyNodes(ctx, h, c); err != nil {
		return fmt.Errorf("cannot remove controller %q: %w", c.Name, err)
	}
	return h.Remove(c.Name)
}

func removeDataDir(ctx context.Context, dir string, bootstrapped bool, flags ...string) (err error) {
	// Its own binary knows its providers.
	d := daemonOf(dir)
	if !exists(string(d)) {
		if !bootstrapped || !exists(dir) {
			return os.RemoveAll(dir) // nothing has run from here
		}
		if d, err = findDaemon(""); err != nil {
			return err
		}
	}
	_, err = d.run(ctx, nil, append([]string{"destroy", "--data-dir", dir}, flags...)...)
	return err
}
