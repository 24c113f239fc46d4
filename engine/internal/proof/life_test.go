package proof_test

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/juju/worker/v3"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/fortress"
)

var (
	errBoom  = errors.New("boom")
	errFlush = errors.New("cannot flush")
	errOther = errors.New("something else")
	errFatal = engine.Fatal(errors.New("the end"))
)

// life is one run of a manifold's code, as that code sees it. It is also the
// value that the manifold offers, and any of them can serve as a flag or a fortress.
type life struct {
	*fortress.Fortress
	plan  *plan
	holds holdings
	flag  bool
	exit  chan error // makes it end by itself
	ctx   context.Context

	// The rest is guarded by world.mu.
	began, ready time.Time
	open         bool
	told         bool // to stop
	toldAt       time.Time
	endedAt      time.Time
	exiting      bool // by itself
	ended        bool
	err          error
	excused      bool // it chose to end, and nobody has asked for it back
}

// holdings are the inputs that a life was given.
type holdings map[string]*life

func (l *life) Check() bool { return l.flag }

// noticeStop records the first time that l is told to stop.
func (l *life) noticeStop() {
	if !l.told {
		l.told, l.toldAt = true, time.Now()
	}
}

// nosyError is errBoom with an Error method that would deadlock under the engine's lock.
type nosyError struct{ engine *engine.Engine }

func (e nosyError) Error() string { e.engine.Find("none"); return errBoom.Error() }
func (e nosyError) Unwrap() error { return errBoom }

// manifold returns a manifold that behaves as planned and tells the world what happens to it.
func (w *world) manifold(p *plan) dependency.Manifold {
	key := engine.Key[*life](p.Name)
	wire := func(in *engine.In) holdings {
		holds := holdings{}
		for _, name := range p.needs() {
			holds[name] = engine.Key[*life](name).Need(in)
		}
		for _, name := range p.Maybes {
			holds[name] = engine.Key[*life](name).Maybe(in)
		}
		return holds
	}

	var m dependency.Manifold
	switch p.Kind {
	case "classic":
		m = w.classic(p)
	case "typed":
		m = engine.Provide(key, wire, func(ctx context.Context, holds holdings, ready func(*life)) error {
			l, err := w.start(ctx, p, holds)
			if err != nil {
				return err
			}
			ready(l)
			return w.run(ctx, l)
		})
	case "once":
		m = engine.Once(key, wire, func(ctx context.Context, holds holdings) (*life, error) {
			l, err := w.start(ctx, p, holds)
			if err != nil {
				return nil, err
			}
			return l, w.end(l, nil)
		})
	}
	housing := engine.Housing{Occupy: p.Occupy}
	if p.Flag != "" {
		housing.Flags = []string{p.Flag}
	}
	if p.Limit > 0 {
		m = engine.Restart{Limit: p.Limit}.Decorate(m)
	}
	m = housing.Decorate(p.Policy.Decorate(m))
	if output := m.Output; p.Rewrapped {
		m.Output = func(in worker.Worker, out any) error {
			if in == nil {
				return errOther // as a classic Output answers the engine's probe
			}
			return output(in, out)
		}
	}
	return m
}

func (w *world) classic(p *plan) dependency.Manifold {
	return dependency.Manifold{
		Inputs: p.inputs(),
		Start: func(dc dependency.Context) (worker.Worker, error) {
			holds := holdings{}
			for i, name := range p.inputs() {
				var input *life
				if err := dc.Get(name, &input); err != nil && i < len(p.needs()) {
					return nil, err
				}
				holds[name] = input
			}
			l, err := w.start(engine.StartContext(dc), p, holds)
			if err != nil {
				return nil, err
			}
			ctx, cancel := context.WithCancel(context.Background())
			c := &classicWorker{life: l, kill: cancel, done: make(chan struct{})}
			go func() {
				defer close(c.done)
				c.result = w.run(ctx, l)
			}()
			return c, nil
		},
		Output: func(in worker.Worker, out any) error {
			switch out := out.(type) {
			case **life:
				*out = in.(*classicWorker).life
			case *engine.Flag:
				*out = in.(*classicWorker).life
			case *engine.Guest:
				*out = in.(*classicWorker).life
			default:
				return errors.New("unexpected type")
			}
			return nil
		},
	}
}

type classicWorker struct {
	*life
	kill   func()
	done   chan struct{}
	result error
}

func (c *classicWorker) Kill() { c.kill() }

func (c *classicWorker) Wait() error {
	<-c.done
	return c.result
}

// start is a life until it is ready.
func (w *world) start(ctx context.Context, p *plan, holds holdings) (*life, error) {
	l, fails := w.begin(ctx, p, holds)
	if p.Parks {
		defer engine.Park(ctx, "as planned")()
	}
	for done := time.After(p.StartTime); done != nil; {
		select {
		case <-done:
			done = nil
		case <-ctx.Done():
			w.locked(l.noticeStop)
			if !p.IgnoresAbort {
				return nil, w.end(l, ctx.Err())
			}
			ctx = context.WithoutCancel(ctx)
		}
	}
	if fails {
		return nil, w.end(l, nosyError{w.engine})
	}
	w.locked(func() { l.ready = time.Now() })
	return l, nil
}

// run is the rest of a life.
func (w *world) run(ctx context.Context, l *life) error {
	select {
	case err := <-l.exit:
		return w.end(l, err)
	case <-ctx.Done():
		w.locked(func() {
			l.noticeStop()
			w.checkStopOrder(l)
			w.checkDeadline(l)
		})
		time.Sleep(l.plan.StopTime)
		return w.end(l, map[string]error{
			"cancelled": fmt.Errorf("cannot go on: %w", ctx.Err()),
			"error":     errFlush,
			"joined":    errors.Join(ctx.Err(), errFlush),
		}[l.plan.StopResult])
	}
}

func (w *world) begin(ctx context.Context, p *plan, holds holdings) (l *life, fails bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	l = &life{
		Fortress: fortress.New(context.Background()),
		plan:     p, holds: holds, flag: !w.lowered[p.Name],
		exit: make(chan error, 1), ctx: ctx, began: time.Now(),
	}
	l.setOpen(!w.shut[p.Name])
	w.checkStart(l)
	w.latest[p.Name] = l
	w.attempts[p]++
	return l, w.attempts[p] <= p.Failures
}

func (w *world) end(l *life, err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	l.ended, l.endedAt, l.err = true, time.Now(), err
	w.ended = append(w.ended, l)
	if errors.Is(err, errBoom) || (err == nil && l.exiting && l.plan.Policy.MustRun) {
		w.failures[l.plan]++
	}
	return err
}

func (l *life) setOpen(open bool) {
	l.open = open
	if open {
		_ = l.Unlock()
		return
	}
	ctx, cancel := context.WithCancel(context.Background())
	cancel() // shut it without waiting for the guests
	_ = l.Lockdown(ctx)
}
