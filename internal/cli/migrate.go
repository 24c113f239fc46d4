package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/sleep"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// phaseMeanings has the text shown for each phase.
var phaseMeanings = map[api.Phase]string{
	api.PhaseQuiesce:     "the agents stop their workers",
	api.PhaseImport:      "the model is copied to the target",
	api.PhaseValidation:  "each agent tries the target",
	api.PhaseSuccess:     "the target takes over, and the agents connect to it",
	api.PhaseLogTransfer: "the log is copied",
	api.PhaseReap:        "the source replaces the model with a redirect",
	api.PhaseAbort:       "the copy is discarded",
}

func migrateCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "migrate [CONTROLLER:]MODEL TARGET",
		Short: "Move a live model to another controller",
		Long: `Move a live model to the controller TARGET, show the phases, and wait until it is done.

Workloads keep running. Hooks and changes to the model wait. If the target or an agent
fails before SUCCESS, the migration is aborted and the model stays where it was.

The controllers must have the same version and cloud, and the target must have no model of
the same name. If this command is interrupted, the migration continues; run the command again
to follow it. If the source is lost on the way, see complete-migration.`,
		Example: `  plenum migrate shop new --dry-run
  plenum migrate old:shop new`,
		Args: argCount(2, 2),
	}
	dryRun := cmd.Flags().Bool("dry-run", false, "only check that the model could move")
	timeout := cmd.Flags().Duration("timeout", 5*time.Minute,
		"how long to wait for running hooks, and for the agents in each phase")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		if args[0] == "" || args[1] == "" {
			return errors.New("the names of the model and the target cannot be empty")
		} else if *timeout <= 0 {
			return errors.New("--timeout must be positive")
		}
		target, err := consoleOf(cmd).findController(args[1])
		if err != nil {
			return err
		}
		defer target.Disconnect()
		m, err := findMigrant(ctx, args[0], target)
		if err != nil {
			return err
		}
		if len(target.Controller.PendingPasswords) > 0 { // only a login shows which password the target has
			defer target.Disconnect()
			if _, err := target.Connect(ctx); err != nil {
				return fmt.Errorf("controller %q: %w", args[1], err)
			}
		}
		to := target.Controller
		if m.Controller.UUID == to.UUID && hasArrived(ctx, target, m.ModelUUID) {
			m.Infof("Model %q has already moved to %q.", m.ModelName, to.Name)
			return nil
		}
		err = migrate(ctx, m, params.MigrateArgs{
			ModelUUID: m.ModelUUID, Password: to.Password, Timeout: *timeout, DryRun: *dryRun,
			Target: api.Controller{UUID: to.UUID, Name: to.Name, Addresses: to.Addresses, CACert: to.CACert},
		})
		if err != nil {
			return fmt.Errorf("cannot migrate %q to %q: %w", m.ModelName, to.Name, m.withAdvice(ctx, err))
		}
		return nil
	}
	return cmd
}

// findMigrant returns a session with the model to migrate. If the source has no model of that name, an earlier run
// may have moved the model, so the session gets the UUID that the name has on the target.
func findMigrant(ctx context.Context, fullName string, target *session) (*session, error) {
	m, err := target.findModel(ctx, fullName)
	if err == nil {
		source := m.controllerSession()
		defer source.Disconnect()
		err = m.withAdvice(ctx, m.RefreshUUID(ctx, source))
	}
	switch {
	case errors.Is(err, rpc.ModelNotFound):
		if moved, _ := client.ListModels(ctx, target); moved[m.ModelName] != "" { // on a failure, err stands
			m.ModelUUID = moved[m.ModelName]
			return m, nil
		}
	case client.IsOutage(err):
		arriving, _ := describeArrivals(ctx, target) // only for advice
		if i := slices.IndexFunc(arriving, func(a params.ModelInfo) bool { return a.Name == m.ModelName }); i >= 0 {
			err = fmt.Errorf("%w\nThe model is arriving at %q; %s",
				err, target.Controller.Name, arriving[i].Status.Info)
		}
	}
	return m, err
}

// hasArrived reports whether the model came to its controller by a migration, and has not begun another since.
func hasArrived(ctx context.Context, controller *session, uuid string) bool {
	latest, err := client.Call(ctx, controller, params.WatchMigration, rpc.Box[string]{Value: uuid})
	return err == nil && latest.Value.ID > 0 && len(latest.Value.Phases) == 0
}

func migrate(ctx context.Context, m *session, args params.MigrateArgs) error {
	source := m.controllerSession()
	defer source.Disconnect()
	id, err := startMigration(ctx, source, args)
	if err != nil {
		return err
	}
	if args.DryRun {
		m.Infof("Model %q can move to %q.", m.ModelName, args.Target.Name)
		return nil
	}
	last, err := followMigration(ctx, source, m.ModelUUID, id)
	if err != nil {
		return err
	}
	if last.Leftover {
		m.Warnf("%q has not discarded its copy of the model yet; %q will keep retrying",
			args.Target.Name, m.Controller.Name)
	}
	if last.Failure != "" {
		m.Infof("Model %q stays on %q.", m.ModelName, m.Controller.Name)
		return errors.New("aborted " + last.Failure)
	}
	m.Infof("Model %q is now on %q.", m.ModelName, args.Target.Name)
	return recordMove(m, args.Target.Name)
}

// startMigration asks the source to migrate a model, and retries while hooks run or the source restarts.
func startMigration(ctx context.Context, source *session, args params.MigrateArgs) (id int, err error) {
	const retryDelay = 250 * time.Millisecond
	progress := source.Progress("checking both controllers")
	defer progress.Stop()
	for deadline := time.Now().Add(args.Timeout); ; {
		started, err := client.Call(ctx, source, params.Migrate, args)
		if !client.IsOutage(err) || time.Now().After(deadline) {
			return started.Value, err
		}
		progress.Set("waiting for " + err.Error())
		_ = sleep.For(ctx, retryDelay) // the next call fails if ctx has ended
	}
}

// followMigration shows a migration's phases until it ends, even if the source restarts meanwhile.
func followMigration(
	ctx context.Context, source *session, uuid string, id int,
) (shown params.MigrationProgress, err error) {
	for digest := ""; ; {
		progress := source.Progress("migrating")
		if err != nil {
			progress.Set("waiting for the controller: " + err.Error())
			_ = sleep.For(ctx, client.RetryDelay) // the next call fails if ctx has ended
		} else if len(shown.Awaited) > 0 {
			progress.Set("waiting for " + strings.Join(shown.Awaited, ", "))
		}
		var next rpc.Box[params.MigrationProgress]
		next, err = client.Call(ctx, source, params.WatchMigration, rpc.Box[string]{Value: uuid, Digest: digest})
		progress.Stop()
		switch {
		case client.IsOutage(err):
			continue
		case err != nil:
			return shown, err
		case next.Value.ID != id:
			return shown, errors.New("another migration of the model has started in the meantime")
		}
		showProgress(source.console, shown, next.Value)
		shown, digest = next.Value, next.Digest
		if slices.Contains(shown.Phases, api.PhaseDone) || slices.Contains(shown.Phases, api.PhaseAbortDone) {
			return shown, nil
		}
	}
}

func showProgress(c console, before, now params.MigrationProgress) {
	for _, phase := range now.Phases[len(before.Phases):] {
		fmt.Fprintln(c.out, strings.TrimSpace(fmt.Sprintf("%-12s %s", phase, phaseMeanings[phase])))
	}
	for _, warning := range now.Warnings {
		if !slices.Contains(before.Warnings, warning) {
			c.Warnf("%s", warning)
		}
	}
}

// recordMove records the model under its new controller, and switches there if the model was
// current. The old record stays, and leads to the redirect.
func recordMove(m *session, target string) error {
	if err := m.Home.RecordModel(target, m.ModelName, m.ModelUUID); err != nil {
		return err
	}
	current, err := m.Home.Controller("")
	if err == nil && current.Name == m.Controller.Name && current.CurrentModel == m.ModelName {
		return m.Home.Switch(target, m.ModelName)
	}
	return nil
}
