package proof_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3/dependency"
	"pgregory.net/rapid"

	"github.com/plenum-agents/plenum/engine"
)

// TestRandomScenarios checks the invariants of invariants_test.go. The bubble adds
// one more: no goroutine is left.
func TestRandomScenarios(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		s := scenarios.Draw(rt, "scenario")
		var problems []string
		synctest.Test(t, func(*testing.T) { problems = play(s) })
		if len(problems) > 0 {
			rt.Fatal(strings.Join(problems, "\n"))
		}
	})
}

// world is the model: what has been asked of an engine, and what its workers have seen.
type world struct {
	engine *engine.Engine
	cfg    engine.Config

	mu       sync.Mutex
	plans    map[string]*plan // those installed
	edited   map[string]time.Time
	latest   map[string]*life
	ended    []*life
	done     map[string]bool // one-shots known to have finished
	lowered  map[string]bool // flags
	shut     map[string]bool // fortresses
	attempts map[*plan]int
	failures map[*plan]int
	killed   time.Time
	fatal    error
	problems []string
}

func play(s scenario) (problems []string) {
	w := &world{
		cfg:   engine.DefaultConfig(),
		plans: map[string]*plan{}, edited: map[string]time.Time{}, latest: map[string]*life{},
		done: map[string]bool{}, lowered: map[string]bool{}, shut: map[string]bool{},
		attempts: map[*plan]int{}, failures: map[*plan]int{},
	}
	w.cfg.BounceDelay, w.cfg.ErrorDelay, w.cfg.StartHold = s.BounceDelay, s.ErrorDelay, s.StartHold
	w.cfg.Logger = silence{}
	var err error
	if w.engine, err = engine.New(w.cfg); err != nil {
		return []string{err.Error()}
	}

	manifolds := dependency.Manifolds{}
	for _, p := range s.Graph {
		w.plans[p.Name], manifolds[p.Name] = &p, w.manifold(&p)
	}
	w.locked(func() { w.expect("InstallAll", true, w.engine.InstallAll(manifolds)) })
	w.pause(s.Steps[len(s.Steps)-1].Pause)

	for _, step := range s.Steps {
		if step.Action == "exit uninstall" {
			synctest.Wait() // only a worker that is still wanted can uninstall itself
		}
		w.locked(func() { w.act(step) })
		if step.Action == "exit uninstall" {
			synctest.Wait()
		}
		if !w.killed.IsZero() {
			break
		}
		w.pause(step.Pause)
	}
	if w.killed.IsZero() {
		w.pause(untilRest)
		w.locked(func() { w.act(step{Action: "kill"}) })
	}

	err = w.engine.Wait()
	w.locked(func() { w.checkShutdown(err) })
	time.Sleep(untilRest) // for stuck workers to end
	w.locked(func() {
		for _, name := range names {
			if w.alive(name) != nil {
				w.problem("%s was never stopped", name)
			}
		}
		problems = w.problems
	})
	return problems
}

func (w *world) pause(d time.Duration) {
	if d == noPause {
		return
	}
	time.Sleep(d)
	synctest.Wait()
	w.locked(func() {
		snap := w.engine.Snapshot()
		w.checkProgress(snap)
		w.checkBounces(snap)
		if d == untilRest {
			w.checkRest(snap)
			w.checkWaits(snap)
		}
	})
}

// act carries out a step on both the engine and the model.
func (w *world) act(s step) {
	name, installed := s.Name, w.plans[s.Name] != nil
	switch s.Action {
	case "install":
		if w.expect("Install", !installed && !w.loops(&s.Plan), w.engine.Install(name, w.manifold(&s.Plan))) {
			w.edit(name, &s.Plan)
		}
	case "replace":
		if w.expect("Replace", installed && !w.loops(&s.Plan), w.engine.Replace(name, w.manifold(&s.Plan))) {
			w.edit(name, &s.Plan)
		}
	case "uninstall":
		if w.expect("Uninstall", installed, w.engine.Uninstall(name)) {
			w.edit(name, nil)
		}
	case "bounce":
		if w.expect("Bounce", installed, w.engine.Bounce(name)) {
			w.recall(name)
		}
	case "lock":
		w.shut[name] = !w.shut[name]
		if l := w.latest[name]; l != nil {
			l.setOpen(!w.shut[name])
		}
	case "flip":
		w.lowered[name] = !w.lowered[name]
		w.exit(name, dependency.ErrBounce)
	case "fail":
		w.exit(name, errBoom)
	case "exit":
		w.exit(name, nil)
	case "exit missing":
		w.exit(name, dependency.ErrMissing)
	case "exit bounce":
		w.exit(name, dependency.ErrBounce)
	case "ask bounce":
		if l := w.alive(name); l != nil && l.plan.Kind != "once" && !l.exiting {
			engine.Bounce(l.ctx)
		}
	case "exit uninstall":
		if w.exit(name, dependency.ErrUninstall) {
			w.edit(name, nil)
		}
	case "exit fatal":
		if w.exit(name, errFatal) {
			w.killed, w.fatal = time.Now(), errFatal
			w.awaitFatal(w.latest[name])
		}
	case "kill":
		w.killed = time.Now()
		w.engine.Kill()
	}
}

// exit makes the named worker end with err, if it is started.
func (w *world) exit(name string, err error) bool {
	l := w.latest[name]
	if l == nil || l.ended || l.exiting || l.plan.Kind == "once" ||
		w.engine.Snapshot().Manifolds[name].State != engine.Started {
		return false
	}
	l.exit <- err
	l.exiting, l.excused = true, (err == nil && !l.plan.Policy.MustRun) || errors.Is(err, dependency.ErrMissing)
	return true
}

// awaitFatal allows for a worker that was killed before it read its fatal error.
func (w *world) awaitFatal(l *life) {
	w.mu.Unlock()
	synctest.Wait()
	w.mu.Lock()
	if !errors.Is(l.err, errFatal) {
		w.killed, w.fatal = time.Time{}, nil
	}
}

func (w *world) edit(name string, p *plan) {
	w.plans[name], w.edited[name] = p, time.Now()
	w.recall(name)
}

// recall notes that the manifold must run again, however it last ended.
func (w *world) recall(name string) {
	w.done[name] = false
	if l := w.latest[name]; l != nil {
		l.excused = false
	}
}

// ancestors returns all that p needs or may use, directly or not, in the graph as it is now.
func (w *world) ancestors(p *plan) []string {
	found := p.inputs()
	for i := 0; i < len(found); i++ {
		if above := w.plans[found[i]]; above != nil && found[i] != p.Name {
			isFound := func(name string) bool { return slices.Contains(found, name) }
			found = append(found, slices.DeleteFunc(above.inputs(), isFound)...)
		}
	}
	return found
}

func (w *world) loops(p *plan) bool { return slices.Contains(w.ancestors(p), p.Name) }

// expect checks that a call was accepted or refused as it should be, and reports whether it was accepted.
func (w *world) expect(call string, accepted bool, err error) bool {
	if accepted != (err == nil) {
		w.problem("%s returned %v", call, err)
	}
	return err == nil
}

func (w *world) problem(format string, args ...any) {
	w.problems = append(w.problems, time.Now().Format("Jan 2 15:04:05.000: ")+fmt.Sprintf(format, args...))
}

func (w *world) locked(f func()) {
	w.mu.Lock()
	defer w.mu.Unlock()
	f()
}
