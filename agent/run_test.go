package agent_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
)

func manifoldOf(fn func(ctx context.Context) error, after ...string) dependency.Manifold {
	return engine.Run(func(in *engine.In) struct{} {
		for _, name := range after {
			in.After(name)
		}
		return struct{}{}
	}, func(ctx context.Context, _ struct{}) error { return fn(ctx) })
}

func failing(err error) dependency.Manifold {
	return manifoldOf(func(context.Context) error { return err })
}

func failingAtStop(err error) dependency.Manifold {
	return manifoldOf(func(ctx context.Context) error { <-ctx.Done(); return err })
}

func optionsFor(t *testing.T, graph dependency.Manifolds) agent.Options {
	return agent.Options{
		Name:      "demo",
		Dir:       t.TempDir(),
		Logging:   loggo.NewContext(loggo.WARNING),
		Manifolds: func(agent.Env) dependency.Manifolds { return graph },
	}
}

func wantInFile(t *testing.T, path, want string) {
	t.Helper()
	if data, err := os.ReadFile(path); err != nil || !strings.Contains(string(data), want) {
		t.Errorf("%s lacks %q (error %v):\n%s", path, want, err, data)
	}
}

func wantAbsent(t *testing.T, path string) {
	t.Helper()
	if _, err := os.Lstat(path); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("%s was left behind (error %v)", path, err)
	}
}

func TestRunServesAndCleansUp(t *testing.T) {
	opts, registered := optionsFor(t, nil), make(chan struct{})
	opts.Manifolds = func(env agent.Env) dependency.Manifolds {
		return dependency.Manifolds{"counter": manifoldOf(func(ctx context.Context) error {
			env.Registerer.MustRegister(prometheus.NewCounter(prometheus.CounterOpts{
				Name: "jobs_total", Help: "Jobs.",
			}))
			env.Logging.GetLogger("counter").Warningf("counting")
			registered <- struct{}{}
			<-ctx.Done()
			return nil
		})}
	}
	ctx, stop := context.WithCancel(t.Context())
	done := make(chan error, 1)
	go func() { done <- agent.Run(ctx, opts) }()
	<-registered

	info, err := introspect.Find(opts.Dir)
	if err != nil || info.Name != "demo" || info.PID != os.Getpid() {
		t.Fatalf("Find: %+v, %v", info, err)
	}
	if err := introspect.NewClient(info.Socket).Bounce(ctx, "", "counter"); err != nil {
		t.Fatal(err)
	}
	<-registered

	resp, err := http.Get(info.MetricsURL)
	if err != nil {
		t.Fatal(err)
	}
	defer resp.Body.Close()
	scrape, _ := io.ReadAll(resp.Body)
	for _, want := range []string{
		`jobs_total{engine="demo"} 0`,
		`plenum_engine_manifold_stops_total{cause="bounce",engine="demo",manifold="counter"} 1`,
		"go_goroutines ",
		"process_start_time_seconds ",
	} {
		if !strings.Contains(string(scrape), want) {
			t.Errorf("the scrape lacks %s", want)
		}
	}

	if err := agent.Run(ctx, opts); err == nil || !strings.Contains(err.Error(), "an agent is running there") {
		t.Errorf("a second agent in the directory got %v", err)
	}

	stop()
	if err := <-done; err != nil {
		t.Errorf("Run returned %v after a clean stop", err)
	}
	wantInFile(t, filepath.Join(opts.Dir, "agent.log"), "counting")
	wantAbsent(t, filepath.Dir(info.Socket))
	wantAbsent(t, filepath.Join(opts.Dir, "agent.json"))
	wantAbsent(t, filepath.Join(opts.Dir, "crash"))
}

func TestRunEndsWithTheWorstError(t *testing.T) {
	disk := engine.Fatal(errors.New("disk gone"))
	for _, test := range []struct {
		name   string
		atStop map[string]error // returned by workers once "first" has begun the shutdown
		first  dependency.Manifold
		want   string
		code   int
		dumps  bool
	}{
		{name: "fatal", first: failing(disk), want: `manifold "first": disk gone`, code: 1, dumps: true},
		{
			name:  "own exit code",
			first: failing(&engine.FatalError{Err: errors.New("bad config"), ExitCode: 78}),
			want:  `manifold "first": bad config`, code: 78, dumps: true,
		},
		{
			name:  "exit code that would wrap to 0",
			first: failing(&engine.FatalError{Err: errors.New("oops"), ExitCode: 256}),
			want:  `manifold "first": oops`, code: 1, dumps: true,
		},
		{
			name: "the earlier of equals", first: failing(disk),
			atStop: map[string]error{"a": engine.Fatal(errors.New("later"))},
			want:   `manifold "first": disk gone`, code: 1, dumps: true,
		},
		{
			name: "restart beats others", first: failing(disk), atStop: map[string]error{"a": agent.ErrRestart},
			want: `manifold "a": the agent must restart`, code: agent.ExitRestart, dumps: true,
		},
		{
			name: "reboot beats restart", first: failing(agent.ErrRestart),
			atStop: map[string]error{"a": engine.Fatal(agent.ErrReboot)},
			want:   `manifold "a": the machine must reboot`, code: agent.ExitReboot,
		},
		{
			name:   "terminate beats all",
			first:  failing(fmt.Errorf("unit is dead: %w", agent.ErrTerminate)),
			atStop: map[string]error{"a": agent.ErrReboot, "b": disk},
			want:   `manifold "first": unit is dead: the agent must end for good`, code: agent.ExitTerminate,
		},
		{
			name: "nested",
			first: engine.Nested(engine.Fixed(dependency.Manifolds{
				"middle": engine.Nested(engine.Fixed(dependency.Manifolds{"inner": failing(disk)})),
			})),
			want: `manifold "first/middle/inner": disk gone`, code: 1, dumps: true,
		},
	} {
		t.Run(test.name, func(t *testing.T) {
			graph := dependency.Manifolds{}
			for name, err := range test.atStop {
				graph[name] = failingAtStop(err)
				test.first.Inputs = append(test.first.Inputs, name)
			}
			graph["first"] = test.first
			opts := optionsFor(t, graph)

			err := agent.Run(t.Context(), opts)
			if err == nil || err.Error() != test.want || agent.ExitCode(err) != test.code {
				t.Fatalf("got %v with code %d, want %s with code %d", err, agent.ExitCode(err), test.want, test.code)
			}
			wantInFile(t, filepath.Join(opts.Dir, "agent.log"), test.want)
			if !test.dumps {
				wantAbsent(t, filepath.Join(opts.Dir, "crash"))
				return
			}
			wantInFile(t, filepath.Join(opts.Dir, "crash", "report.json"), `"status": "failed"`)
			wantInFile(t, filepath.Join(opts.Dir, "crash", "events.jsonl"), `"cause":"fatal"`)
		})
	}
}

func TestRunDumpsAStuckShutdown(t *testing.T) {
	ctx, stop := context.WithCancel(t.Context())
	opts := optionsFor(t, dependency.Manifolds{"deaf": manifoldOf(func(context.Context) error {
		stop()
		<-t.Context().Done()
		return nil
	})})
	opts.Engine = func(cfg *engine.Config) { cfg.StopTimeout = 20 * time.Millisecond }

	err := agent.Run(ctx, opts)
	if _, stuck := errors.AsType[*engine.StuckError](err); !stuck || agent.ExitCode(err) != 1 {
		t.Fatalf("got %v", err)
	}
	wantInFile(t, filepath.Join(opts.Dir, "crash", "stacks.txt"), `"manifold":"deaf"`)
}

func TestRunRefusesBadOptions(t *testing.T) {
	for want, edit := range map[string]func(*agent.Options){
		"Manifolds is not set": func(o *agent.Options) { o.Manifolds = nil },
		"cannot serve metrics": func(o *agent.Options) { o.MetricsAddress = "no-port" },
		"StopTimeout":          func(o *agent.Options) { o.Engine = func(c *engine.Config) { c.StopTimeout = 0 } },
		"cannot open the log": func(o *agent.Options) {
			_ = os.Symlink("agent.log", filepath.Join(o.Dir, "agent.log"))
		},
		"no Start function": func(o *agent.Options) {
			o.Manifolds = func(agent.Env) dependency.Manifolds { return dependency.Manifolds{"empty": {}} }
		},
	} {
		opts := optionsFor(t, nil)
		edit(&opts)
		if err := agent.Run(t.Context(), opts); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
		wantAbsent(t, filepath.Join(opts.Dir, "agent.json"))
	}
}
