package metriccollect_test

import (
	"context"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/flags/fortress"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/metriccollect"
)

func TestMain(m *testing.M) { hooktest.Main(m) }

const declared = `metrics:
  users: {type: gauge, description: Users.}
  juju-units:
`

type unit struct {
	agent    *agent.Agent
	charmDir *fortress.Fortress
	lock     *machinelock.Lock
	registry *prometheus.Registry
	spooled  []string
}

func (u *unit) Add(batch []api.Metric) error {
	for _, m := range batch {
		u.spooled = append(u.spooled, fmt.Sprint(m.Time.Format("04:05 "), m.Key, "=", m.Value, " ", m.Labels))
	}
	return nil
}

// start runs the worker for a charm that starts a minute later.
func start(t *testing.T, metricsYAML, script string) *unit {
	charmDir := fortress.New(context.Background()) // outlives the worker, so that their stops do not race
	u := &unit{agent: workertest.Agent(t), charmDir: charmDir, registry: prometheus.NewRegistry()}
	u.lock = machinelock.New(u.agent.Dir())
	files := map[string]string{"hooks/collect-metrics": "#!/bin/sh\n" + script}
	if metricsYAML != "" {
		files["metrics.yaml"] = metricsYAML
	}
	workertest.Start(t, metriccollect.Run, metriccollect.Config{
		Agent: u.agent, Spool: u, CharmDir: u.charmDir, MachineLock: u.lock,
		HookBinary: workertest.Charm(t, u.agent, files),
		Logging:    loggo.NewContext(loggo.INFO), Registerer: u.registry,
	})
	time.Sleep(time.Minute)
	if err := u.charmDir.Unlock(); err != nil {
		t.Fatal(err)
	}
	synctest.Wait()
	return u
}

func TestCollectsAtOnceAndThenEveryFiveMinutes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := start(t, declared, "add-metric users=1; add-metric users=2; add-metric --labels a=b,c=d users=0.5")
		time.Sleep(6 * time.Minute)
		if err := u.charmDir.Lockdown(t.Context()); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Hour)
		workertest.Want(t, "spooled", u.spooled, []string{
			"01:00 juju-units=1 map[]", "01:00 users=2 map[]", "01:00 users=0.5 map[a:b c:d]",
			"06:00 juju-units=1 map[]", "06:00 users=2 map[]", "06:00 users=0.5 map[a:b c:d]",
		})
	})
}

func TestFailedHookRecordsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := start(t, declared, "add-metric users=1; test -e ran || { touch ran; exit 3; }")
		time.Sleep(5 * time.Minute)
		synctest.Wait()
		workertest.Want(t, "spooled", u.spooled, []string{"06:00 juju-units=1 map[]", "06:00 users=1 map[]"})
		workertest.Want(t, "metrics", workertest.Metrics(t, u.registry), map[string]float64{
			"plenum_metric_collect_duration_seconds error": 1, "plenum_metric_collect_duration_seconds ok": 1,
		})
	})
}

func TestOnlyAnOpsCharmWaitsForOtherHooks(t *testing.T) {
	for script, second := range map[string]string{"true": "06:00", "touch .unit-state.db": "08:00"} {
		synctest.Test(t, func(t *testing.T) {
			u := start(t, "metrics: {users: {type: gauge}}", "add-metric users=1; "+script)
			release, err := u.lock.Acquire(t.Context(), machinelock.Request{Comment: "update-status hook"})
			if err != nil {
				t.Fatal(err)
			}
			time.Sleep(7 * time.Minute)
			release()
			synctest.Wait()
			workertest.Want(t, script, u.spooled, []string{"01:00 users=1 map[]", second + " users=1 map[]"})
		})
	}
}

func TestNoHookWithoutDeclaredMetrics(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := start(t, "", "echo ran >>out")
		workertest.Want(t, "output", workertest.Lines(t, u.agent, "out"), nil)
	})
}

func TestAddMetricRefusesBadInput(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := start(t, "metrics: {users: {type: gauge}}", `exec 2>out
add-metric users=1 other=1
add-metric juju-units=2
add-metric users=-1
add-metric users=NaN
add-metric users=1234567890123456789012345678901
add-metric --labels a users=1
add-metric --labels "a=$(printf %600s x)" users=1
for n in $(seq 101); do add-metric -l n=$n users=1; done
true`)
		workertest.Want(t, "errors", workertest.Lines(t, u.agent, "out"), []string{
			`ERROR cannot record metric: "other" is not declared in metrics.yaml`,
			`ERROR juju-units uses a reserved prefix`,
			`ERROR cannot record metric: the value of users must be a number that is not negative, got "-1"`,
			`ERROR cannot record metric: the value of users must be a number that is not negative, got "NaN"`,
			`ERROR cannot record metric: the value of users is longer than 30 characters`,
			`ERROR invalid labels "a": expected KEY=VALUE,... in UTF-8`,
			`ERROR cannot record metric: a metric's key and labels are limited to 512 bytes`,
			`ERROR cannot record metric: one run of the hook is limited to 100 values`,
		})
		workertest.Want(t, "values spooled", len(u.spooled), api.MaxMetrics)
	})
}
