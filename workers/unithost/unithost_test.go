package unithost_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/gofrs/flock"
	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/unithost"
)

// machine has a host whose units run until the test ends them.
type machine struct {
	t      *testing.T
	agent  *agent.Agent
	host   *unithost.Host
	worker *workertest.Worker
	live   sync.Map // a unit's name, to the channel that ends its run
}

func newMachine(t *testing.T, units ...string) *machine {
	m := &machine{t: t, agent: workertest.Agent(t)}
	m.start()
	for _, name := range units {
		cfg := m.agent.Config()
		cfg.Tag = names.NewUnitTag(name)
		m.must(m.host.Add(cfg))
	}
	m.wantRunning(units...)
	return m
}

func (m *machine) start() {
	m.host, m.worker = workertest.Provide(m.t, unithost.Run,
		unithost.Config{Agent: m.agent, Logger: workertest.Logger(), RunUnit: m.runUnit})
}

func (m *machine) runUnit(ctx context.Context, a *agent.Agent) error {
	name, end := a.Config().Tag.Id(), make(chan error)
	if _, twice := m.live.LoadOrStore(name, end); twice {
		m.t.Errorf("%s runs twice", name)
	}
	defer m.live.Delete(name)
	select {
	case err := <-end:
		return err
	case <-ctx.Done():
		time.Sleep(time.Second) // as a hook finishes
		if _, err := agent.Open(a.Dir()); err != nil {
			m.t.Errorf("%s lost its files before it had stopped: %v", name, err)
		}
		return nil
	}
}

func (m *machine) end(name string, err error) {
	end, _ := m.live.Load(name)
	end.(chan error) <- err
}

func (m *machine) path(unit string, elem ...string) string {
	return filepath.Join(m.agent.Dir(), "units", names.NewUnitTag(unit).String(), filepath.Join(elem...))
}

func (m *machine) wantRunning(want ...string) {
	m.t.Helper()
	synctest.Wait()
	var got []string
	for name := range m.live.Range {
		got = append(got, name.(string))
	}
	slices.Sort(got)
	workertest.Want(m.t, "running units", got, want)
}

func (m *machine) must(err error) {
	m.t.Helper()
	if err != nil {
		m.t.Fatal(err)
	}
}

func TestUnitsComeBackFromDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, "broken/0", "good/0", "half/0", "taken/0")
		m.worker.Stop()
		m.wantRunning()

		saved, err := os.ReadFile(m.path("broken/0", agent.ConfigFile))
		elsewhere := flock.New(m.path("taken/0"), flock.SetFlag(os.O_RDONLY))
		m.must(errors.Join(err, elsewhere.Lock(),
			os.WriteFile(m.path("broken/0", agent.ConfigFile), []byte("{"), 0o600),
			os.Remove(m.path("half/0", agent.ConfigFile)),
			os.Mkdir(m.path("good/0", "..", "lost+found"), 0o700)))
		m.start()
		m.wantRunning("good/0")
		workertest.Want(t, "recorded units", m.host.Units(), []string{"broken/0", "good/0", "taken/0"})

		m.must(errors.Join(elsewhere.Close(), os.WriteFile(m.path("broken/0", agent.ConfigFile), saved, 0o600)))
		time.Sleep(2 * time.Second)
		m.wantRunning("broken/0", "good/0", "taken/0")
	})
}

func TestEndOfOneUnitIsItsOwn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t, "crashed/0", "dead/0", "good/0", "removed/0")
		m.must(m.host.Remove(t.Context(), "removed/0"))
		m.must(m.host.Remove(t.Context(), "unknown/0"))
		m.end("crashed/0", errors.New("fatal"))
		m.end("dead/0", agent.ErrTerminate)
		m.wantRunning("good/0")
		time.Sleep(time.Minute)
		m.wantRunning("crashed/0", "good/0")
		left, err := filepath.Glob(m.path("good/0", "..", "*"))
		m.must(err)
		workertest.Want(t, "directories", left, []string{m.path("crashed/0"), m.path("good/0")})
		workertest.Want(t, "recorded units", m.host.Units(), []string{"crashed/0", "good/0"})
	})
}

func TestRebootAndRestartArePassedUp(t *testing.T) {
	for _, request := range []error{agent.ErrReboot, agent.ErrRestart} {
		synctest.Test(t, func(t *testing.T) {
			m := newMachine(t, "a/0", "b/0")
			m.end("a/0", request)
			if err := m.worker.Wait(); !errors.Is(err, request) {
				t.Errorf("got %v, want %v", err, request)
			}
			m.wantRunning()
			m.start()
			m.wantRunning("a/0", "b/0")
		})
	}
}
