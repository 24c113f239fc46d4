package apicaller_test

import (
	"crypto/rand"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/workers/apicaller"
	"github.com/plenum-agents/plenum/workers/internal/pendingmove"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
)

// restart returns the config of a new process in the agent's directory.
func restart(t *testing.T, a *agent.Agent) apicaller.Config {
	reopened, err := agent.Open(a.Dir())
	if err != nil {
		t.Fatal(err)
	}
	return apicaller.Config{Agent: reopened, Registerer: prometheus.NewRegistry()}
}

// refusal returns the error of a run that must not get a connection.
func refusal(t *testing.T, cfg apicaller.Config) error {
	t.Helper()
	return apicaller.Run(t.Context(), cfg, func(*api.Conn) { t.Fatal("the worker has connected") })
}

func wantError(t *testing.T, got, want error) {
	t.Helper()
	if !errors.Is(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

// The dance has two lasting effects, so a crash leaves none, the first, or both.
func TestPasswordDanceAfterACrashAtEachPoint(t *testing.T) {
	c := controllertest.New(t)
	for effects, unit := range c.Deploy("app", 3) {
		a, chosen := c.NewAgent(unit), rand.Text()
		if effects >= 1 {
			wantError(t, a.Change(func(c *agent.Config) { c.Password = chosen }), nil)
		}
		if effects == 2 {
			wantError(t, c.Dial(unit).SetPassword(t.Context(), chosen), nil)
		} else {
			wantError(t, refusal(t, restart(t, a)), apicaller.ErrChangedPassword)
		}

		cfg := restart(t, a)
		conn, _ := workertest.Provide(t, apicaller.Run, cfg)
		wantError(t, conn.SetVersion(t.Context(), "1.0.0"), nil)
		if effects > 0 && cfg.Agent.Config().Password != chosen {
			t.Error("a password that may yet reach the controller was replaced")
		}
		_, err := api.Dial(t.Context(), c.Info(unit))
		wantError(t, err, api.ErrUnauthorized)
	}
}

func TestPasswordThatCannotBeSavedIsNotSet(t *testing.T) {
	c := controllertest.New(t)
	cfg := restart(t, c.NewAgent(c.Deploy("app", 1)[0]))
	wantError(t, os.RemoveAll(cfg.Agent.Dir()), nil)
	wantError(t, refusal(t, cfg), os.ErrNotExist)
	c.Dial("app/0")
}

func TestOutageChangesNothing(t *testing.T) {
	c := controllertest.New(t)
	a := c.NewAgent(c.Deploy("app", 1)[0])
	wantError(t, refusal(t, restart(t, a)), apicaller.ErrChangedPassword)
	cfg, metrics := restart(t, a), prometheus.NewRegistry()
	cfg.Registerer = metrics
	_, w := workertest.Provide(t, apicaller.Run, cfg)
	workertest.Want(t, "connected", workertest.Metrics(t, metrics)["plenum_api_connected"], 1)

	c.StopAPI()
	wantError(t, w.Wait(), api.ErrConnectionLost)
	workertest.Want(t, "connected", workertest.Metrics(t, metrics)["plenum_api_connected"], 0)
	if err := refusal(t, restart(t, a)); err == nil || errors.Is(err, api.ErrDead) {
		t.Errorf("with no controller, got %v", err)
	}
	c.StartAPI()
	workertest.Provide(t, apicaller.Run, restart(t, a))
}

func TestOnlyTheRightPasswordLearnsOfDeath(t *testing.T) {
	c := controllertest.New(t)
	a := c.NewAgent(c.Deploy("app", 1)[0])
	c.Change(func(t *state.Txn) error { return errors.Join(t.DestroyUnit("app/0", false), t.EnsureUnitDead("app/0")) })
	wantError(t, refusal(t, restart(t, a)), api.ErrDead)

	wantError(t, a.Change(func(c *agent.Config) { c.Password, c.OldPassword = "wrong", "wrong too" }), nil)
	wantError(t, refusal(t, restart(t, a)), api.ErrUnauthorized)
	workertest.Want(t, "the password after a refusal", restart(t, a).Agent.Config().Password, "wrong")
}

func TestAgentMovesOnlyToATargetThatRunsItsModel(t *testing.T) {
	source, target := controllertest.On(t, &providertest.Fake{}), controllertest.On(t, &providertest.Fake{})
	source = source.NewModel(t)
	a, ctx := source.NewAgent(source.Deploy("app", 1)[0]), t.Context()
	wantError(t, refusal(t, restart(t, a)), apicaller.ErrChangedPassword)
	arrival := api.Arrival{ModelUUID: source.Model.UUID, MigrationID: source.StartMigration(target, 0)}
	source.SetPhase(api.PhaseImport)
	plan, planErr := source.Model.MigrationPlan()
	batch, exportErr := source.Model.Export("")
	plan.Model.Instances = nil // no cloud has started them
	wantError(t, errors.Join(planErr, exportErr), nil)
	wantError(t, target.State.BeginImport(ctx, arrival, plan.Model), nil)
	wantError(t, target.State.Import(ctx, arrival, batch), nil)

	// A damaged record does not keep the agent from its source.
	record := filepath.Join(a.Dir(), "migration-target.json")
	wantError(t, os.WriteFile(record, make([]byte, 10), 0o600), nil)
	_, w := workertest.Provide(t, apicaller.Run, restart(t, a))
	source.StopAPI()
	wantError(t, w.Wait(), api.ErrConnectionLost)
	if err := refusal(t, restart(t, a)); !strings.Contains(err.Error(), record) {
		t.Errorf("with a damaged record, got %v", err)
	}

	wantError(t, pendingmove.Save(a, target.Location()), nil)
	_ = refusal(t, restart(t, a))
	workertest.Want(t, "the CA while the model is frozen", restart(t, a).Agent.Config().CACert, source.CACert)

	wantError(t, target.State.Activate(ctx, arrival), nil)
	_ = refusal(t, restart(t, a))
	workertest.Provide(t, apicaller.Run, restart(t, a))
}
