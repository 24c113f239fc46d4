package apicaller

import (
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestAgentsTakeTurnsOnlyDuringAnOutage(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var turns Turns
		var dials atomic.Int32
		start := func() {
			for range 100 {
				go func() { turns.await(t.Context()); dials.Add(1) }()
			}
		}
		want := func(when string, n int32) {
			synctest.Wait()
			if got := dials.Swap(0); got != n {
				t.Errorf("%s, %d agents have dialled, want %d", when, got, n)
			}
		}

		start()
		want("before an outage", 100)
		turns.report(errors.New("connection refused"))
		start()
		time.Sleep(time.Second)
		want("in its first second", 5)
		turns.report(nil)
		want("as it ends", 95)
	})
}

func TestAfterAnOutageLoginsGoFirst(t *testing.T) {
	for lastDial, wantDelay := range map[time.Duration]time.Duration{time.Second: time.Second, time.Hour: maxYield} {
		synctest.Test(t, func(t *testing.T) {
			var turns Turns
			turns.report(errors.New("connection refused"))
			first, last := turns.await(t.Context()), turns.await(t.Context())
			turns.report(nil)
			began := time.Now()
			defer time.AfterFunc(lastDial, func() { last(false) }).Stop()
			first(true)
			if delay := time.Since(began); delay != wantDelay {
				t.Errorf("with the last dial after %v, the first agent waited %v, want %v", lastDial, delay, wantDelay)
			}
		})
	}
}
