package facade

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/agentrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addMigration(t table) {
	handle(t, params.Migrate, controllerUser, migrate)
	handle(t, params.WatchMigration, controllerUser, watchMigration)

	handleBoxed(t, agentrpc.MigrationSourcePlan, modelAgent, migrationPlan)
	handleBoxed(t, agentrpc.MigrationSourceExport, modelAgent, exportBatch)
	agentWatch(t, agentrpc.MigrationSourceWatchReports, modelAgent, ofModelNoError(state.View.Reports))
	handleBoxedNoResult(t, agentrpc.MigrationSourceSetPhase, modelAgent, setPhase)
	agentWriteEvenIfFrozen(t, agentrpc.MigrationSourceAbort, modelAgent, noSelf((*state.Txn).AbortMigration))
	agentWriteEvenIfFrozen(t, agentrpc.MigrationSourceWarn, modelAgent, noSelf((*state.Txn).WarnOfMigration))
	agentWriteEvenIfFrozen(t, agentrpc.MigrationSourceForgetTarget, modelAgent, noSelf((*state.Txn).ForgetTarget))

	handleBoxedNoResult(t, agentrpc.MigrationTargetCheck, controllerUser, checkCandidate)
	handleBoxedNoResult(t, agentrpc.MigrationTargetBegin, controllerUser, withWrench("begin", beginImport))
	handleBoxedNoResult(t, agentrpc.MigrationTargetImport, controllerUser, withWrench("import", importBatch))
	handleBoxedNoResult(t, agentrpc.MigrationTargetDiscard, controllerUser, withWrench("discard", discardImport))
	handleBoxedNoResult(t, agentrpc.MigrationTargetActivate, controllerUser, withWrench("activate", activateImport))
	handleBoxed(t, agentrpc.MigrationTargetAwaitAgents, controllerUser, awaitAgents)
}

func watchMigration(
	ctx context.Context, s *Session, seen rpc.Box[string],
) (rpc.Box[params.MigrationProgress], error) {
	return s.State.WatchMigrationProgress(ctx, seen.Value, seen.Digest)
}

func migrationPlan(_ context.Context, s *Session, _ rpc.None) (api.MigrationPlan, error) {
	plan, err := s.Model.MigrationPlan()
	if err != nil {
		return plan, err
	}
	source := &plan.Model.Source
	source.CACert = s.CACert
	if source.UUID, err = s.State.UUID(); err != nil {
		return plan, err
	}
	source.Addresses, err = s.State.Addresses()
	return plan, err
}

func exportBatch(_ context.Context, s *Session, from string) (api.Batch, error) {
	return s.Model.Export(from)
}

func checkCandidate(ctx context.Context, s *Session, model api.Candidate) error {
	return s.State.CheckCandidate(ctx, model)
}

func beginImport(ctx context.Context, s *Session, arg api.ForArrival[api.Candidate]) error {
	if err := s.State.BeginImport(ctx, arg.Arrival, arg.Value); err != nil {
		return err
	}
	return s.Logs.Remove(arg.Value.Provider.ModelUUID) // a crash may have left the log of an earlier import
}

func importBatch(ctx context.Context, s *Session, arg api.ForArrival[api.Batch]) error {
	return s.State.Import(ctx, arg.Arrival, arg.Value)
}

func discardImport(ctx context.Context, s *Session, a api.Arrival) error {
	return s.State.DiscardImport(ctx, a)
}

func activateImport(ctx context.Context, s *Session, a api.Arrival) error {
	return s.State.Activate(ctx, a)
}

// withWrench lets a test inject a fault just before a call, or just after it. See package wrench.
func withWrench[P any](point string, call handlerNoResult[P]) handlerNoResult[P] {
	return func(ctx context.Context, s *Session, arg P) error {
		if err := wrench.At(ctx, "migration-before-"+point); err != nil {
			return err
		}
		if err := call(ctx, s, arg); err != nil {
			return err
		}
		return wrench.At(ctx, "migration-after-"+point)
	}
}

func migrate(ctx context.Context, s *Session, args params.MigrateArgs) (id rpc.Box[int], err error) {
	id, err = startOrJoinMigration(ctx, s, args)
	if !errors.Is(err, rpc.ModelNotFound) {
		return id, err
	}
	id.Value, err = s.State.FinishedMigration(args.ModelUUID, args.Target.UUID)
	if err == nil && args.DryRun {
		return id, refuse("the model has already moved there")
	}
	return id, err
}

func startOrJoinMigration(ctx context.Context, s *Session, args params.MigrateArgs) (id rpc.Box[int], err error) {
	if err := s.validateMigrateArgs(args); err != nil {
		return id, err
	}
	m, err := s.State.Model(args.ModelUUID)
	if err != nil {
		return id, err
	}
	s = s.forModel(m)
	var candidate api.Candidate
	id.Value, err = state.Read(m, func(v state.View) (underWay int, _ error) {
		if now := v.Migration(); now.Phase.LockedDown() && now.Target.UUID == args.Target.UUID && !args.DryRun {
			return now.ID, nil
		}
		candidate = v.Candidate()
		return 0, v.CheckMovable(s.connected)
	})
	if err != nil {
		return id, err
	} else if id.Value != 0 {
		return id, updateTargetPassword(ctx, m, id.Value, args.Password)
	}
	if err := checkWithTarget(ctx, args, candidate); err != nil {
		// The error is not wrapped, because the client would take the target's error code for this controller's.
		return id, &rpc.Error{Code: rpc.NotValid, Message: fmt.Sprintf("controller %q: %v", args.Target.Name, err)}
	}
	if args.DryRun {
		return id, nil
	}
	id.Value, err = writeWithResult(ctx, s, func(t *state.Txn) (int, error) {
		if now := t.Migration(); now.Phase.LockedDown() && now.Target.UUID == args.Target.UUID {
			return now.ID, nil // another client began it during the checks
		}
		if err := errors.Join(t.CheckMovable(s.connected), t.CheckNoHook()); err != nil {
			return 0, err
		}
		return t.StartMigration(args.Target, args.Password, args.Timeout)
	})
	return id, err
}

// updateTargetPassword lets a migration carry on after the target's password has changed.
func updateTargetPassword(ctx context.Context, m *state.Model, id int, password string) error {
	plan, err := m.MigrationPlan()
	if err != nil || plan.Password == password || plan.Password == "" {
		return err
	}
	target, err := api.DialTarget(ctx, plan.Target, password, api.Arrival{})
	if err != nil {
		return &rpc.Error{Code: rpc.NotValid, Message: fmt.Sprintf("the migration continues, but it was begun "+
			"with another password for controller %q, and this one cannot be used: %v", plan.Target.Name, err)}
	}
	target.Close()
	return m.ChangeEvenIfFrozen(ctx, func(t *state.Txn) error { return t.SetTargetPassword(id, password) })
}

func (s *Session) validateMigrateArgs(args params.MigrateArgs) error {
	for _, address := range args.Target.Addresses {
		if _, _, err := net.SplitHostPort(address); err != nil {
			return fmt.Errorf("%w: %w", rpc.BadRequest, err)
		}
	}
	switch own, err := s.State.UUID(); {
	case err != nil:
		return err
	case own == args.Target.UUID:
		return &rpc.Error{Code: rpc.NotValid, Message: "the model is on that controller already"}
	case args.Timeout <= 0:
		return fmt.Errorf("%w: the timeout must be positive", rpc.BadRequest)
	}
	return nil
}

func checkWithTarget(ctx context.Context, args params.MigrateArgs, candidate api.Candidate) error {
	target, err := api.DialTarget(ctx, args.Target, args.Password, api.Arrival{})
	if err != nil {
		return err
	}
	defer target.Close()
	return target.Check(ctx, candidate)
}

func setPhase(ctx context.Context, s *Session, phase api.Phase) error {
	if phase != api.PhaseDone {
		return s.Model.ChangeEvenIfFrozen(ctx, func(t *state.Txn) error { return t.SetPhase(phase) })
	}
	if err := s.Model.Reap(ctx); err != nil {
		return err
	}
	return s.Logs.Remove(s.Model.UUID)
}

// awaitAgents returns the agents that have not connected in time. There are none if the model has already left again.
func awaitAgents(ctx context.Context, s *Session, arg api.ForArrival[time.Duration]) (absent []string, err error) {
	ctx, cancel := context.WithTimeout(ctx, arg.Value)
	defer cancel()
	m, err := s.State.Model(arg.ModelUUID)
	if err == nil {
		s := s.forModel(m)
		err = m.Await(ctx, func(v state.View) (bool, error) {
			absent = v.Absent(s.watchPresence(v))
			return len(absent) == 0, nil
		})
	}
	switch {
	case errors.Is(err, rpc.ModelNotFound):
		return nil, nil
	case errors.Is(err, context.DeadlineExceeded):
		return absent, nil
	}
	return absent, err
}
