package enginecmd_test

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/enginecmd"
)

func needing(fn func(context.Context, int) error, inputs ...string) dependency.Manifold {
	return engine.Run(func(in *engine.In) int {
		for _, name := range inputs {
			in.After(name)
		}
		return 0
	}, fn)
}

func idle(ctx context.Context, _ int) error { <-ctx.Done(); return nil }

type reporter struct{}

func (reporter) Report() map[string]any { return map[string]any{"revision": int64(1) << 60} }

func machineGraph() dependency.Manifolds {
	refused := func(context.Context, int, func(int)) error { return errors.New("refused \x1b[2J") }
	return dependency.Manifolds{
		"agent":    engine.Value(engine.Key[reporter]("agent"), reporter{}),
		"logger":   needing(idle, "agent"),
		"machiner": needing(idle, "agent", "logger"),
		"units": engine.Nested(engine.Fixed(dependency.Manifolds{
			"api-caller": engine.Provide(engine.Key[int]("api-caller"), engine.Fixed(0), refused),
			"uniter":     needing(idle, "api-caller"),
		})),
	}
}

// model is a Locator of one running machine agent, with a unit nested in it.
type model struct {
	targets []enginecmd.Target
	down    error
}

func startModel(t *testing.T) *model {
	cfg := engine.DefaultConfig()
	cfg.Name, cfg.ErrorDelay, cfg.MaxDelay = "machine-0", time.Hour, time.Hour
	cfg.Logger = loggo.NewContext(loggo.CRITICAL).GetLogger("")
	e, err := engine.New(cfg)
	if err != nil {
		t.Fatal(err)
	}
	server, err := introspect.Listen(introspect.Config{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		e.Kill()
		if err := errors.Join(e.Wait(), server.Close()); err != nil {
			t.Error(err)
		}
	})
	server.Serve(e, prometheus.NewRegistry())
	if err := errors.Join(e.InstallAll(machineGraph()), e.Await(t.Context())); err != nil {
		t.Fatal(err)
	}
	for ev := range e.Events(t.Context()) {
		if ev.Manifold == "uniter" && ev.State == engine.Missing {
			break
		}
	}
	socket := server.Info().Socket
	return &model{targets: []enginecmd.Target{
		{Name: "machine-0", Socket: socket},
		{Name: "app/0", Socket: socket, Engine: "machine-0/units"},
	}}
}

func (m *model) All(context.Context) ([]enginecmd.Target, error) {
	nested := func(target enginecmd.Target) bool { return target.Engine != "" }
	return slices.DeleteFunc(slices.Clone(m.targets), nested), m.down
}

func (m *model) Locate(_ context.Context, agent string) (enginecmd.Target, error) {
	for _, target := range m.targets {
		if target.Name == agent {
			return target, nil
		}
	}
	return enginecmd.Target{}, fmt.Errorf("no agent %q", agent)
}

var extras = enginecmd.Extras{
	UI: func(_ context.Context, page enginecmd.Page, out io.Writer) error {
		what := "every agent"
		if page.Target != nil {
			what = page.Target.Engine
		}
		_, err := fmt.Fprint(out, what, " on ", page.Listen, ", live: ", page.At.IsZero())
		return err
	},
}

func execute(ctx context.Context, cmd *cobra.Command, out io.Writer, line string) error {
	cmd.SilenceUsage, cmd.SilenceErrors = true, true
	cmd.SetOut(out)
	cmd.SetArgs(append([]string{}, strings.Fields(line)...))
	return cmd.ExecuteContext(ctx)
}

func (m *model) run(t *testing.T, line string) (string, error) {
	var out strings.Builder
	err := execute(t.Context(), enginecmd.New(m, extras), &out, strings.ReplaceAll(line, "SOCKET", m.targets[0].Socket))
	return out.String(), err
}

func TestCommands(t *testing.T) {
	m := startModel(t)
	for _, test := range []struct{ line, want, not string }{
		{"report machine-0 agent", "revision: 1152921504606846976", "machiner"},
		{"report app/0 --format json", `"status": "backoff"`, "machiner"},
		{"graph machine-0", "│ uniter", "\x1b"},
		{"graph machine-0 logger", "needs agent", "machiner"},
		{"graph machine-0 --reduced", "needs logger", "agent, logger"},
		{"graph machine-0 logger --format svg", "<svg ", "machiner"},
		{"graph --socket SOCKET --engine machine-0/units --format dot", "uniter", "machiner"},
		{"why app/0 uniter", "\n  because api-caller failed at", "\x1b"},
		{"why app/0 uniter --format json", `"chain"`, "\x1b"},
		{"why machine-0", "keeps down: uniter", "\x1b"},
		{"why --socket SOCKET logger", "logger is started", "because"},
		{"events machine-0 --no-follow", "machine-0/units: api-caller backoff", "\x1b"},
		{"events machine-0 logger --no-follow --format json", `"manifold":"logger"`, "machiner"},
		{"stacks machine-0 logger", "enginecmd_test.idle", `"manifold":"machiner"`},
		{"stacks app/0 uniter", "uniter has no goroutines", "labels"},
		{"stacks machine-0", `"manifold":"machiner"`, "no goroutines"},
		{"ui app/0", "machine-0/units on 127.0.0.1:0, live: true", "\x1b"},
		{"ui --at 1m", "every agent on 127.0.0.1:0, live: false", "\x1b"},
	} {
		if out, err := m.run(t, test.line); err != nil || !strings.Contains(out, test.want) ||
			strings.Contains(out, test.not) {
			t.Errorf("%s: want %q and not %q, got error %v and:\n%s", test.line, test.want, test.not, err, out)
		}
	}
}

func TestMistakes(t *testing.T) {
	m := startModel(t)
	const known = `has no manifold "nope"; it has: agent, logger, machiner, units`
	for line, want := range map[string]string{
		"report machine-0 nope":                   known,
		"graph machine-0 nope":                    known,
		"why machine-0 nope":                      known,
		"events machine-0 nope":                   known,
		"stacks machine-0 nope":                   known,
		"bounce machine-0 nope":                   known,
		"why machine-0 uniter":                    "the nested engine machine-0/units has one",
		"report machine-0 --engine nope":          "the agent has: machine-0, machine-0/units",
		"report machine-9":                        `no agent "machine-9"`,
		"report":                                  "name an agent, or give --socket",
		"report --socket SOCKET machine-0 logger": "cannot use both",
		"report --socket SOCKET.gone":             "cannot reach the agent",
		"bounce machine-0":                        "name the manifold",
		"graph machine-0 --format png":            "text, dot, mermaid, json, svg",
		"ui machine-0 logger":                     "whole engine",
		"frobnicate":                              "unknown command",
	} {
		if _, err := m.run(t, line); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", line, err, want)
		}
	}
}

func TestWhyAcrossTheModel(t *testing.T) {
	m := startModel(t)
	m.down = errors.New("machine-1 is not running")
	m.targets = append(m.targets, enginecmd.Target{Name: "machine-2", Socket: m.targets[0].Socket + ".gone"})

	out, err := m.run(t, "why")
	if strings.Count(out, "api-caller failed") != 1 || !strings.HasPrefix(out, "machine-0/units: api-caller") {
		t.Errorf("want the one cause, got:\n%s", out)
	}
	if got := fmt.Sprint(err); !strings.Contains(got, "machine-1 is not running") ||
		!strings.Contains(got, "machine-2: cannot reach") {
		t.Errorf("want both agents that are down, got %v", err)
	}

	m.targets = m.targets[2:]
	if out, err := m.run(t, "why"); out != "" || err == nil {
		t.Errorf("with no agent up, got error %v and:\n%s", err, out)
	}
}

func TestEventsFollowABounce(t *testing.T) {
	m := startModel(t)
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	r, w := io.Pipe()
	done := make(chan error, 1)
	go func() {
		defer w.Close()
		done <- execute(ctx, enginecmd.New(m, extras), w, "events machine-0 machiner --format json")
	}()

	starts := 0
	for lines := bufio.NewScanner(r); lines.Scan(); {
		var ev engine.Event
		if err := json.Unmarshal(lines.Bytes(), &ev); err != nil {
			t.Fatal(err)
		}
		if ev.State != engine.Started {
			continue
		}
		starts++
		if starts == 2 {
			interrupt()
		} else if _, err := m.run(t, "bounce machine-0 logger"); err != nil {
			t.Fatal(err)
		}
	}
	if err := <-done; err != nil || starts != 2 {
		t.Errorf("saw %d starts, and ended with %v", starts, err)
	}
}

func TestExtrasAreOptional(t *testing.T) {
	cmd := enginecmd.New(&model{}, enginecmd.Extras{})
	if err := execute(t.Context(), cmd, io.Discard, "ui machine-0"); err == nil ||
		strings.Contains(err.Error(), "no agent") {
		t.Errorf("got %v", err)
	}
}

func TestEveryCommandHasAnExample(t *testing.T) {
	root := enginecmd.New(nil, extras)
	for _, cmd := range append(root.Commands(), root, enginecmd.NewGraph(nil)) {
		if !strings.Contains(cmd.Example, " "+cmd.Name()+" ") {
			t.Errorf("%s has no example", cmd.Name())
		}
	}
}

func TestDeclaredGraph(t *testing.T) {
	graphs := map[string]func() dependency.Manifolds{"machine": machineGraph, "unit": nil}
	var out strings.Builder
	for line, want := range map[string]string{"machine": "needs api-caller", "machine --format svg": "<svg "} {
		out.Reset()
		if err := execute(t.Context(), enginecmd.NewGraph(graphs), &out, line); err != nil ||
			!strings.Contains(out.String(), want) {
			t.Errorf("%s: got error %v and:\n%s", line, err, &out)
		}
	}
	for _, line := range []string{"", "nope"} {
		if err := execute(t.Context(), enginecmd.NewGraph(graphs), &out, line); err == nil ||
			!strings.Contains(err.Error(), "machine, unit") {
			t.Errorf("%q: got %v", line, err)
		}
	}
}
