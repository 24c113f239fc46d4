package workerv4_test

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3/dependency"
	worker4 "github.com/juju/worker/v4"
	dependency4 "github.com/juju/worker/v4/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
	"github.com/plenum-agents/plenum/engine/workerv4"
)

// classic is a v4 worker that offers a text, and ends with whatever error it is sent.
type classic struct {
	text string
	end  chan error
}

func (w *classic) Kill() {
	select {
	case w.end <- nil:
	default:
	}
}

func (w *classic) Wait() error            { return <-w.end }
func (w *classic) Report() map[string]any { return map[string]any{"text": w.text} }

// echo is a v4 manifold that offers the text of its input, and sends each worker to started.
func echo(input string, started chan<- *classic) dependency4.Manifold {
	return dependency4.Manifold{
		Inputs: []string{input},
		Start: func(_ context.Context, getter dependency4.Getter) (worker4.Worker, error) {
			w := &classic{end: make(chan error, 1)}
			if err := getter.Get(input, &w.text); err != nil {
				return nil, fmt.Errorf("cannot get the text: %w", err)
			}
			started <- w
			return w, nil
		},
		Output: func(in worker4.Worker, out any) error {
			*out.(*string) = in.(*classic).text
			return nil
		},
	}
}

var source = engine.Key[string]("source")

func TestV4ManifoldsOnOurEngine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		first, second := make(chan *classic, 10), make(chan *classic, 10)
		g := enginetest.Start(t, workerv4.FromAll(dependency4.Manifolds{
			"first": echo("source", first), "second": echo("first", second),
		}))
		g.Want(engine.Missing)

		g.Set("source", engine.Value(source, "hello"))
		g.Want(engine.Started)
		if text := g.Engine.Inspect(t.Context()).Manifolds["second"].Report["text"]; text != "hello" {
			t.Errorf("the second worker reports %v", text)
		}

		(<-first).end <- dependency4.ErrBounce
		g.WantStarts("second", 2)

		(<-first).end <- dependency4.ErrUninstall
		g.Want(engine.Missing, "second")
		if _, installed := g.Engine.Snapshot().Manifolds["first"]; installed {
			t.Error("ErrUninstall left the manifold installed")
		}
	})
}

func TestV4StartIsCancelledAndFiltered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fatal := engine.Fatal(errors.New("filtered"))
		g := enginetest.Start(t, dependency.Manifolds{"blocked": workerv4.From(dependency4.Manifold{
			Start: func(ctx context.Context, _ dependency4.Getter) (worker4.Worker, error) {
				defer engine.Park(ctx, "waiting")()
				<-ctx.Done()
				return nil, errors.New("interrupted")
			},
			Filter: func(error) error { return fatal },
		})})
		g.Want(engine.Parked)
		if err := g.Stop(); !errors.Is(err, fatal) {
			t.Errorf("got %v", err)
		}
	})
}

type wallClock struct{}

func (wallClock) Now() time.Time                         { return time.Now() }
func (wallClock) After(d time.Duration) <-chan time.Time { return time.After(d) }

func TestOurManifoldsOnTheV4Engine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ours := engine.DefaultConfig()
		stock, err := dependency4.NewEngine(dependency4.EngineConfig{
			IsFatal: func(error) bool { return false }, WorstError: func(err, _ error) error { return err },
			ErrorDelay: time.Hour, BounceDelay: time.Millisecond,
			Clock: wallClock{}, Metrics: dependency4.DefaultMetrics(), Logger: ours.Logger,
		})
		if err != nil {
			t.Fatal(err)
		}
		started, heard := make(chan *classic, 10), make(chan string, 10)
		manifolds := workerv4.ToAll(dependency.Manifolds{
			"source": engine.Value(source, "hello"),
			"listener": engine.Run(engine.Key[string]("echo").Need, func(ctx context.Context, text string) error {
				heard <- text
				<-ctx.Done()
				return ctx.Err()
			}),
		})
		manifolds["echo"] = echo("source", started)
		if err := dependency4.Install(stock, manifolds); err != nil {
			t.Fatal(err)
		}
		if text := <-heard; text != "hello" {
			t.Errorf("our worker got %q", text)
		}
		if err := worker4.Stop(stock); err != nil {
			t.Error(err)
		}
	})
}
