package recording_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
	"github.com/plenum-agents/plenum/internal/inspect/recording"
)

// flight is a graph whose recorder is running.
type flight struct {
	*enginetest.Graph
	t        *testing.T
	dir      string
	warnings []error
	kill     func() // ends the recorder, as the death of the process would
}

func fly(t *testing.T, dir string, manifolds dependency.Manifolds) *flight {
	quiet := func(cfg *engine.Config) { cfg.Logger = loggo.NewContext(loggo.CRITICAL).GetLogger("") }
	f := &flight{Graph: enginetest.Start(t, manifolds, quiet), t: t, dir: dir}
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan struct{})
	go func() {
		defer close(done)
		recording.Record(ctx, f.Engine, filepath.Join(dir, recording.Dir), func(err error) {
			f.warnings = append(f.warnings, err)
		})
	}()
	f.kill = func() { cancel(); <-done }
	t.Cleanup(f.kill)
	f.Pass(time.Second)
	return f
}

func (f *flight) read() *recording.Recording {
	f.t.Helper()
	f.Pass(time.Second)
	r, err := recording.Read(os.DirFS(f.dir))
	check(f.t, err)
	return r
}

func (f *flight) at(t time.Time) recording.Moment {
	f.t.Helper()
	moment, err := f.read().At(t)
	check(f.t, err)
	return moment
}

func (f *flight) segments() []string {
	paths, err := filepath.Glob(filepath.Join(f.dir, recording.Dir, "*"))
	check(f.t, err)
	return paths
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func chain() dependency.Manifolds {
	unit := engine.Nested(func(in *engine.In) dependency.Manifolds {
		in.After("store")
		return dependency.Manifolds{"uniter": engine.Run(engine.Fixed(0), func(ctx context.Context, _ int) error {
			defer engine.Note(ctx, "running install")()
			<-ctx.Done()
			return nil
		})}
	})
	return dependency.Manifolds{"store": enginetest.Idle(), "server": enginetest.Idle("store"), "unit": unit}
}

func TestRecordingGivesBackEverySnapshot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fly(t, t.TempDir(), chain())
		var snaps []engine.Snapshot
		for _, step := range []func(){
			func() {},
			func() { f.Fail("store", errors.New("disk full")) },
			func() { f.Pass(10 * time.Second) },
			func() { f.Bounce("unit") },
			func() { f.Uninstall("server") },
			func() { f.Set("cache", enginetest.Idle("store")) },
			func() { check(t, f.Stop()) },
		} {
			step()
			f.Pass(time.Second)
			snaps = append(snaps, f.Engine.Snapshot())
			f.Pass(time.Millisecond)
		}
		for i, want := range snaps {
			ignored := []cmp.Option{cmpopts.IgnoreFields(engine.Status{}, "Err"), cmpopts.EquateEmpty()}
			if diff := cmp.Diff(want, f.at(want.Time).Root, ignored...); diff != "" {
				t.Errorf("step %d, -live +recorded:\n%s", i, diff)
			}
		}
		if diff := cmp.Diff(f.Engine.History(), f.read().Events()); diff != "" {
			t.Errorf("the events, -live +recorded:\n%s", diff)
		}
		if _, err := f.read().At(snaps[0].Time.Add(-time.Hour)); err == nil {
			t.Error("a time before the recording was accepted")
		}
	})
}

func TestActivitiesAreRecordedWithoutTheirEngine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tasks, manifolds := make(chan string), wide(100)
		manifolds["busy"] = engine.Run(engine.Fixed(0), func(ctx context.Context, _ int) error {
			for done := func() {}; ; {
				select {
				case task := <-tasks:
					done()
					done = engine.Note(ctx, task)
				case <-ctx.Done():
					return nil
				}
			}
		})
		f := fly(t, t.TempDir(), manifolds)
		var snaps []engine.Snapshot
		for i := range 4 {
			tasks <- fmt.Sprint("task ", i)
			if i == 2 {
				f.Bounce("root") // so that one frame has both kinds of change
			}
			f.Pass(time.Second)
			snaps = append(snaps, f.Engine.Snapshot())
			f.Pass(time.Millisecond)
		}
		for i, snap := range snaps {
			want, got := snap.Manifolds["busy"].Activities, f.at(snap.Time).Root.Manifolds["busy"].Activities
			if len(want) != 1 || !cmp.Equal(want, got) {
				t.Errorf("step %d has the activities %v, want %v", i, got, want)
			}
		}
		data, err := os.ReadFile(f.segments()[0])
		check(t, err)
		lines := strings.Split(strings.TrimSpace(string(data)), "\n")
		if last := lines[len(lines)-1]; !strings.Contains(last, "task 3") || strings.Contains(last, `"engines"`) {
			t.Errorf("the last frame is %s", last)
		}
	})
}

func TestStepsWithinAFrame(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fly(t, t.TempDir(), chain())
		bounced := time.Now()
		f.Bounce("store") // it is back after 10ms, which is within one frame
		for offset, want := range map[time.Duration]engine.State{
			-1: engine.Started, 0: engine.Held, 20 * time.Millisecond: engine.Started,
		} {
			if got := f.at(bounced.Add(offset)).Root.Manifolds["server"].State; got != want {
				t.Errorf("%v after the bounce the server is %s, want %s", offset, got, want)
			}
		}
	})
}

func wide(size int) dependency.Manifolds {
	manifolds := dependency.Manifolds{"root": enginetest.Idle()}
	for i := range size {
		manifolds[fmt.Sprint("leaf-", i)] = enginetest.Idle("root")
	}
	return manifolds
}

func TestBurstLosesNoEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fly(t, t.TempDir(), wide(500))
		before := len(f.read().Events())
		f.Bounce("root")
		if added := len(f.read().Events()) - before; added != 501*4 {
			t.Errorf("the bounce added %d events", added)
		}
	})
}

func TestRecordingIsBoundedAndSilentAtRest(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := fly(t, t.TempDir(), wide(0))
		size := func() (total int64) {
			for _, path := range f.segments() {
				info, err := os.Stat(path)
				check(t, err)
				total += info.Size()
			}
			return total
		}
		for range 20 {
			f.Fail("root", errors.New(strings.Repeat("x", 300<<10)))
			f.Pass(2 * time.Minute)
		}
		f.Pass(time.Minute)
		full := size()
		if first := filepath.Base(f.segments()[0]); full > 24<<20 || first == "000000001.jsonl" {
			t.Errorf("the recording has %d bytes, and begins with %s", full, first)
		}
		f.Pass(time.Hour)
		if size() != full {
			t.Error("the recording grew at rest")
		}
	})
}

func TestDamagedTail(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{
		"torn":        func(data []byte) []byte { return data[:len(data)-10] },
		"zero-filled": func(data []byte) []byte { return append(data[:len(data)-10], make([]byte, 4096)...) },
	} {
		synctest.Test(t, func(t *testing.T) {
			f := fly(t, t.TempDir(), chain())
			f.Fail("store", errors.New("disk full"))
			f.Pass(time.Second)
			failed := time.Now()
			f.Pass(time.Minute)
			f.kill()
			data, err := os.ReadFile(f.segments()[0])
			check(t, err)
			check(t, os.WriteFile(f.segments()[0], damage(data), 0o600))
			check(t, os.WriteFile(filepath.Join(f.dir, recording.Dir, "000000002.jsonl"), nil, 0o600))

			next := fly(t, f.dir, chain())
			moment := next.at(failed)
			if moment.Root.Manifolds["store"].Error != "disk full" || moment.Restarted.IsZero() {
				t.Errorf("%s: got %+v", name, moment)
			}
			if next.at(time.Now()).Root.Manifolds["store"].State != engine.Started {
				t.Errorf("%s: the next run was not recorded", name)
			}
		})
	}
}

func TestDiskThatRefusesWrites(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		obstacle := filepath.Join(dir, recording.Dir)
		check(t, os.WriteFile(obstacle, nil, 0o600))
		f := fly(t, dir, chain())
		for range 3 {
			f.Bounce("store")
			f.Pass(time.Minute)
		}
		f.WantStarts("server", 4)
		lost := len(f.Engine.History())

		check(t, os.Remove(obstacle))
		f.Bounce("server")
		if missed := f.read().Events()[0].Missed; missed != lost || len(f.warnings) != 1 {
			t.Errorf("%d events are said to be missed, want %d; the warnings are %v", missed, lost, f.warnings)
		}
	})
}

func TestFormats(t *testing.T) {
	r, err := recording.Read(os.DirFS("testdata/format1"))
	check(t, err)
	_, last := r.Span()
	moment, err := r.At(last)
	check(t, err)
	if why := moment.Root.Why("server").String(); !strings.Contains(why, "because store failed at") {
		t.Errorf("format 1 gives: %s", why)
	}

	_, err = recording.Read(os.DirFS("testdata/newer"))
	if err == nil || !strings.Contains(err.Error(), "has format 2, and this build reads format 1") {
		t.Errorf("a newer format gives: %v", err)
	}
	if _, err := recording.Read(os.DirFS(t.TempDir())); !errors.Is(err, recording.ErrEmpty) {
		t.Errorf("an empty directory gives: %v", err)
	}
}
