package ui

import (
	"errors"
	"fmt"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/loggo"
	"github.com/juju/worker/v3"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/ui/uitest"
)

// withUnit calls f on fake time, once a unit's graph has come up.
func withUnit(t *testing.T, faults map[string]error, f func(*testing.T, *engine.Engine)) {
	synctest.Test(t, func(t *testing.T) {
		cfg := engine.DefaultConfig()
		cfg.Logger = loggo.NewContext(loggo.CRITICAL).GetLogger("")
		e, err := engine.New(cfg)
		if err != nil {
			t.Fatal(err)
		}
		defer func() { _ = worker.Stop(e) }()
		if err := e.InstallAll(uitest.Unit(faults)); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Second)
		f(t, e)
	})
}

func timelineOf(e *engine.Engine) timeline { return newTimeline(e.Snapshot(), e.History()) }

func TestCriticalPathPassesGatesAndFortresses(t *testing.T) {
	withUnit(t, nil, func(t *testing.T, e *engine.Engine) {
		got := timelineOf(e)
		want := []string{
			"agent", "api-config-watcher", "api-caller", "upgrader", "upgrade-check-flag",
			"migration-fortress", "migration-minion", "leadership-tracker", "uniter",
		}
		if diff := cmp.Diff(want, got.Path); diff != "" {
			t.Error(diff)
		}
		var critical time.Duration
		for _, r := range got.Rows {
			for _, s := range r.Critical {
				critical += s.Length()
			}
		}
		last := got.Rows[len(got.Rows)-1]
		starting := last.Spans[len(last.Spans)-2]
		if critical != got.Total || last.Name != "uniter" ||
			starting != (span{engine.Starting, got.Total - 36*time.Millisecond, got.Total}) {
			t.Errorf("of %v, %v are critical, and the last row is %+v", got.Total, critical, last)
		}
	})
}

func TestLaterBouncesAreNoPartOfTheStartUp(t *testing.T) {
	withUnit(t, nil, func(t *testing.T, e *engine.Engine) {
		bounce := func() {
			if err := e.Bounce("agent"); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Second)
		}
		before := timelineOf(e)
		bounce()
		if diff := cmp.Diff(before, timelineOf(e)); diff != "" {
			t.Error(diff)
		}
		for range 20 {
			bounce()
		}
		if diff := cmp.Diff(timeline{Truncated: true}, timelineOf(e)); diff != "" {
			t.Errorf("once the history has moved on:\n%s", diff)
		}
	})
}

func TestWhatNeverCameUpIsLast(t *testing.T) {
	withUnit(t, map[string]error{"leadership-tracker": errors.New("no lease")}, func(t *testing.T, e *engine.Engine) {
		var got []string
		for _, r := range timelineOf(e).Rows[21:] {
			got = append(got, fmt.Sprintln(r.Up, r.Spans[len(r.Spans)-1].State == engine.Backoff))
		}
		if diff := cmp.Diff([]string{"true false\n", "false true\n", "false false\n"}, got); diff != "" {
			t.Errorf("up, and in backoff, for the last three rows:\n%s", diff)
		}
	})
}

func TestTicks(t *testing.T) {
	for total, want := range map[time.Duration]string{
		0:                      "[0s]",
		170 * time.Millisecond: "[0s 20ms 40ms 60ms 80ms 100ms 120ms 140ms 160ms]",
		2 * time.Second:        "[0s 500ms 1s 1.5s 2s]",
	} {
		if got := fmt.Sprint(timeline{Total: total}.Ticks()); got != want {
			t.Errorf("%v: got %s, want %s", total, got, want)
		}
	}
}

func TestAnEarlierEngineIsNoPartOfTheStartUp(t *testing.T) {
	withUnit(t, nil, func(t *testing.T, e *engine.Engine) {
		earlier := e.History()
		for i := range earlier {
			earlier[i].Time = earlier[i].Time.Add(-time.Hour)
		}
		if diff := cmp.Diff(timelineOf(e), newTimeline(e.Snapshot(), append(earlier, e.History()...))); diff != "" {
			t.Error(diff)
		}
	})
}
