package migrationmaster_test

import (
	"context"
	"errors"
	"io"
	"iter"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/migrationmaster"
)

// A step is a write to either controller's store, or one of the worker's calls to the source. A fault in the source's
// store breaks the worker's connection, and so has the effect of killing it. The others reach it as errors.

func TestModelEndsUpOnExactlyOneController(t *testing.T) {
	moves, aborts := 0, 0
	atEveryStep(t, func(s *scenario) {
		if s.migrate() {
			moves++
			s.wantMoved()
			return
		}
		aborts++
		if !s.fault.Fired() {
			s.t.Error("the migration was aborted with no fault")
		}
		s.wantAtHome()
		s.source.StartMigration(s.target, time.Minute)
		if !s.migrate() {
			s.t.Fatal("the second migration was aborted too")
		}
		s.wantMoved()
	})
	t.Logf("%d runs moved the model at once, and %d after an abort", moves, aborts)
}

func TestAbortLeavesTheModelAtHome(t *testing.T) {
	atEveryStep(t, func(s *scenario) {
		s.objection = "the target is not to my liking"
		if s.migrate() {
			s.t.Fatal("the model moved although an agent failed to validate the target")
		}
		s.wantAtHome()
	})
}

type scenario struct {
	t              *testing.T
	source, target *controllertest.Controller
	fault          *controllertest.Fault
	login          api.Info
	objection      string // what the agents report in VALIDATION
	locked         atomic.Bool
}

func atEveryStep(t *testing.T, test func(*scenario)) {
	t.Parallel()
	source, target := controllertest.On(t, &providertest.Fake{}), controllertest.On(t, &providertest.Fake{})
	controllertest.AtEveryStep(t, func(t *testing.T, fault *controllertest.Fault) {
		s := &scenario{t: t, source: source.NewModel(t), target: target.For(t), fault: fault}
		s.source.Deploy("app", 1)
		s.login = s.source.Info(state.ModelAgent)
		s.source.StartMigration(target, time.Minute)
		s.source.Inject(fault)
		s.target.Inject(fault)
		test(s)
	})
}

// migrate keeps the worker running, as an engine would, until the migration has ended and been cleaned up.
func (s *scenario) migrate() (moved bool) {
	ctx, cancel := context.WithTimeout(s.t.Context(), time.Minute)
	var engine sync.WaitGroup
	defer engine.Wait()
	defer cancel()
	engine.Go(func() {
		for ctx.Err() == nil && s.runWorker(ctx) != nil {
		}
	})
	err := s.source.Model.Await(ctx, func(v state.View) (bool, error) {
		progress, err := v.MigrationProgress()
		return v.Migration().Phase == api.PhaseAbortDone && !progress.Leftover, err
	})
	if err != nil && !errors.Is(err, rpc.ModelNotFound) {
		s.t.Fatalf("the migration has not ended: %v", err)
	}
	return err != nil
}

func (s *scenario) runWorker(ctx context.Context) error {
	ctx, restart := context.WithCancel(ctx)
	defer restart()
	conn, err := api.Dial(ctx, s.login)
	if err != nil {
		return err
	}
	defer conn.Close()
	source := faultySource{conn.MigrationSource(), s, restart}
	return migrationmaster.Run(ctx, migrationmaster.Config{API: source, Guard: s, Logger: workertest.Logger()})
}

// Unlock and Lockdown make the scenario the worker's guard.
func (s *scenario) Unlock() error                  { s.locked.Store(false); return nil }
func (s *scenario) Lockdown(context.Context) error { s.locked.Store(true); return nil }

func (s *scenario) wantMoved() {
	s.t.Helper()
	_, err := api.Dial(s.t.Context(), s.source.Info("app/0"))
	if moved, ok := errors.AsType[*api.MovedError](err); !ok || moved.To.UUID != s.target.Location().UUID {
		s.t.Errorf("a login to the source gives %v", err)
	}
	conn, err := s.visitTarget(s.t.Context(), "app/0")
	if err != nil {
		s.t.Fatal(err)
	}
	s.wantWorking(conn)
}

func (s *scenario) wantAtHome() {
	s.t.Helper()
	if _, err := s.target.State.ModelToVisit(s.source.Model.UUID); !errors.Is(err, rpc.ModelNotFound) {
		s.t.Errorf("looking for the model on the target gives %v", err)
	}
	if s.locked.Load() {
		s.t.Error("the model's own workers are still locked out")
	}
	s.wantWorking(s.source.Dial("app/0"))
}

// wantWorking checks that a unit can download its charm and write, and that no migration is under way.
func (s *scenario) wantWorking(conn *api.Conn) {
	s.t.Helper()
	s.fault.Disarm()
	ctx := s.t.Context()
	unit, err := conn.Unit().Read(ctx)
	if err != nil {
		s.t.Fatal(err)
	}
	charm, err := conn.OpenBlob(ctx, unit.Charm.SHA256)
	if err != nil {
		s.t.Fatal(err)
	}
	err = errors.Join(charm.Close(), conn.Unit().SetWorkloadVersion(ctx, "1"),
		s.source.State.CheckNoMigration(), s.target.State.CheckNoMigration())
	if err != nil {
		s.t.Error(err)
	}
}

func (s *scenario) visitTarget(ctx context.Context, agent string) (*api.Conn, error) {
	info := s.source.Info(agent)
	info.Addresses, info.CACert = []string{s.target.Address}, s.target.CACert
	conn, err := api.Dial(ctx, info)
	if err == nil {
		s.t.Cleanup(conn.Close)
	}
	return conn, err
}

// report does the agents' part in the current phase.
func (s *scenario) report(ctx context.Context) error {
	now, err := s.source.Model.Migration()
	if err != nil {
		return err
	}
	report, agents := api.MigrationReport{ID: now.ID, Phase: now.Phase}, []string{"0", "app/0"}
	if now.Phase == api.PhaseValidation {
		report.Failure = s.objection
		for _, agent := range agents {
			if _, err := s.visitTarget(ctx, agent); err != nil {
				return err
			}
		}
	}
	return s.source.Model.ChangeEvenIfFrozen(ctx, func(t *state.Txn) error {
		return errors.Join(t.ReportMigration(agents[0], report), t.ReportMigration(agents[1], report))
	})
}

// faultySource makes a step of each call whose failure the worker handles itself.
type faultySource struct {
	api.SourceClient
	*scenario
	restart func() // spares the test the worker's delay before a retry
}

func (s faultySource) Plan(ctx context.Context) (api.MigrationPlan, error) {
	plan, err := s.SourceClient.Plan(ctx)
	plan.Model.Instances = nil // no cloud has started them
	if _, absent := s.target.State.Model(plan.Model.Provider.ModelUUID); absent == nil && !plan.Phase.HandedOver() {
		s.t.Errorf("both controllers own the model in %s", plan.Phase)
	}
	return plan, err
}

func (s faultySource) WatchReports(ctx context.Context) iter.Seq2[api.Reports, error] {
	if err := s.report(ctx); err != nil {
		return func(yield func(api.Reports, error) bool) { yield(api.Reports{}, err) }
	}
	return s.SourceClient.WatchReports(ctx)
}

func (s faultySource) SetPhase(ctx context.Context, phase api.Phase) error {
	err := s.fault.Step(func() error { return s.SourceClient.SetPhase(ctx, phase) })
	if err != nil && phase == api.PhaseAbortDone {
		s.restart()
	}
	return err
}

func (s faultySource) Warn(ctx context.Context, warning string) error {
	defer s.restart()
	return s.SourceClient.Warn(ctx, warning)
}

func (s faultySource) Export(ctx context.Context, from string) (api.Batch, error) {
	if err := s.readStep(); err != nil {
		return api.Batch{}, err
	}
	if !s.locked.Load() {
		s.t.Error("the model is exported while its own workers may run")
	}
	return s.SourceClient.Export(ctx, from)
}

func (s faultySource) OpenBlob(ctx context.Context, sha256 string) (io.ReadCloser, error) {
	if err := s.readStep(); err != nil {
		return nil, err
	}
	return s.SourceClient.OpenBlob(ctx, sha256)
}

func (s faultySource) OpenLog(ctx context.Context) (io.ReadCloser, error) {
	if err := s.readStep(); err != nil {
		return nil, err
	}
	return s.SourceClient.OpenLog(ctx)
}

func (s faultySource) readStep() error { return s.fault.Step(func() error { return nil }) }
