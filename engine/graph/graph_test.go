package graph_test

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"math"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
	"github.com/plenum-agents/plenum/engine/graph"
	"github.com/plenum-agents/plenum/flags"
	"github.com/plenum-agents/plenum/flags/fortress"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

// awkward is syntax in one format or another.
const awkward = "a\"];x->y[\\N&lt;<b>`#35;%%{\x1b\t\nend"

func idle[C any](ctx context.Context, _ C) error { <-ctx.Done(); return nil }

// sample has each use of an input, and a nested engine.
func sample() dependency.Manifolds {
	store, cache := engine.Key[int]("store"), engine.Key[int]("cache")
	fort := engine.Key[*fortress.Fortress]("fortress")
	housed := func(flag string) dependency.Manifold {
		return engine.Housing{Flags: []string{flag}, Occupy: "fortress"}.Decorate(engine.Run(cache.Maybe, idle))
	}
	return dependency.Manifolds{
		"leader":   engine.Value(engine.Key[engine.Flag]("leader"), engine.Flag(flags.Value(true))),
		"upgraded": engine.Value(engine.Key[engine.Flag]("upgraded"), engine.Flag(flags.Value(false))),
		"fortress": fortress.Manifold(fort),
		"guard":    engine.Run(fort.Opens, func(_ context.Context, f *fortress.Fortress) error { return f.Unlock() }),
		"job":      housed("leader"),
		"report":   housed("upgraded"),
		"store": engine.Provide(store, engine.Fixed(0), func(context.Context, int, func(int)) error {
			return errors.New("disk full")
		}),
		"server": engine.Run(store.Need, idle),
		"tenant": engine.Nested(engine.Fixed(dependency.Manifolds{
			"store":   engine.Value(store, 1),
			"indexer": engine.Run(store.Need, idle),
		})),
	}
}

// liveSample returns the sample a minute after it started.
func liveSample(t *testing.T) (snap engine.Snapshot) {
	synctest.Test(t, func(t *testing.T) {
		g := enginetest.Start(t, sample(), func(cfg *engine.Config) { cfg.ErrorDelay = 2 * time.Minute })
		g.Pass(time.Minute)
		snap = g.Engine.Snapshot()
	})
	store := snap.Manifolds["store"]
	store.NextAttempt = snap.Time.Add(time.Minute) // without the jitter
	snap.Manifolds["store"] = store
	return snap
}

func awkwardSample() engine.Snapshot {
	now := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	return engine.Snapshot{Name: awkward, State: engine.Started, Time: now, Manifolds: map[string]engine.Status{
		awkward: {State: engine.Failed, Since: now, LastError: awkward, LastErrorAt: now},
		"end":   {State: engine.Missing, Since: now, Inputs: []string{awkward}, BlockedBy: awkward},
	}}
}

func write(t *testing.T, snap engine.Snapshot, format graph.Format) string {
	t.Helper()
	var out strings.Builder
	if err := graph.Write(&out, snap, format, graph.Options{}); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func samples(t *testing.T) map[string]engine.Snapshot {
	return map[string]engine.Snapshot{
		"declared": engine.Describe("main", sample()), "live": liveSample(t), "awkward": awkwardSample(),
	}
}

func TestFormats(t *testing.T) {
	for name, snap := range samples(t) {
		for _, format := range []graph.Format{graph.Text, graph.Dot, graph.Mermaid} {
			got, path := write(t, snap, format), filepath.Join("testdata", name+"."+string(format))
			if *update {
				if err := os.WriteFile(path, []byte(got), 0o644); err != nil {
					t.Fatal(err)
				}
			}
			want, err := os.ReadFile(path)
			if diff := cmp.Diff(string(want), got); err != nil || diff != "" {
				t.Errorf("%s (error %v; -want +got):\n%s", path, err, diff)
			}
		}
	}
}

func TestJSONLosesNothing(t *testing.T) {
	for name, snap := range samples(t) {
		var decoded engine.Snapshot
		if err := json.Unmarshal([]byte(write(t, snap, graph.JSON)), &decoded); err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(write(t, snap, graph.Text), write(t, decoded, graph.Text)); diff != "" {
			t.Errorf("%s (-before +after):\n%s", name, diff)
		}
	}
}

type panicky struct{}

func (panicky) MarshalJSON() ([]byte, error) { panic("boom") }

func TestJSONSurvivesBadReports(t *testing.T) {
	loop := map[string]any{}
	loop["loop"] = loop
	bad := engine.Snapshot{Manifolds: map[string]engine.Status{"bad": {Report: map[string]any{
		"section": map[string]any{"good": 7, "channel": make(chan int)},
		"nan":     math.NaN(),
		"loop":    loop,
		"panic":   panicky{},
		"error":   errors.New("no route"),
	}}}}
	snap := engine.Snapshot{Manifolds: map[string]engine.Status{"host": {Engines: []engine.Snapshot{bad}}}}
	got := write(t, snap, graph.JSON)
	for _, want := range []string{
		`"good": 7`, "cannot encode chan int", "NaN", "cycle", "panic: boom", `"error": "no route"`,
	} {
		if !strings.Contains(got, want) {
			t.Errorf("the dump lacks %s:\n%s", want, got)
		}
	}
}

func TestUnknownFormat(t *testing.T) {
	var out strings.Builder
	if err := graph.Write(&out, engine.Snapshot{}, "png", graph.Options{}); err == nil || out.Len() > 0 {
		t.Errorf("got error %v and %q", err, &out)
	}
}

func TestReduce(t *testing.T) {
	// Each input is written NAME, or NAME:USE.
	for name, test := range map[string]struct{ b, c, want string }{
		"need through need":         {b: "a", c: "a b", want: "b"},
		"need through flag":         {b: "a:flag", c: "a b", want: "b"},
		"optional through need":     {b: "a", c: "a:optional b", want: "b"},
		"flag through flag":         {b: "a:flag", c: "a:flag b", want: "b"},
		"fortress through fortress": {b: "a:occupy", c: "a:occupy b", want: "b"},
		"at a distance":             {b: "x", c: "a b", want: "b"},
		"flag through need":         {b: "a", c: "a:flag b", want: "a b"},
		"fortress through guard":    {b: "a:open", c: "a:occupy b", want: "a b"},
		"last step optional":        {b: "a:optional", c: "a b", want: "a b"},
		"first step optional":       {b: "a", c: "a b:optional", want: "a b"},
		"opened":                    {b: "a:open", c: "a:open b", want: "a b"},
		"cycle":                     {b: "c", c: "a b", want: "a b"},
	} {
		status := func(inputs string) engine.Status {
			s := engine.Status{Uses: map[string]engine.Use{}}
			for input := range strings.FieldsSeq(inputs) {
				input, use, _ := strings.Cut(input, ":")
				s.Inputs, s.Uses[input] = append(s.Inputs, input), engine.Use(use)
			}
			return s
		}
		nested := engine.Snapshot{Manifolds: map[string]engine.Status{
			"a": {}, "x": status("a"), "b": status(test.b), "c": status(test.c),
		}}
		snap := engine.Snapshot{Manifolds: map[string]engine.Status{"host": {Engines: []engine.Snapshot{nested}}}}

		before := write(t, snap, graph.Text)
		got := graph.Reduce(snap).Manifolds["host"].Engines[0].Manifolds["c"].Inputs
		if strings.Join(got, " ") != test.want {
			t.Errorf("%s: c has %v, want %s", name, got, test.want)
		}
		if write(t, snap, graph.Text) != before {
			t.Errorf("%s: Reduce changed its argument", name)
		}
	}
}
