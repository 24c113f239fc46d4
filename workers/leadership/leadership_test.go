package leadership_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/leadership"
)

const guarantee = 30 * time.Second

// lease is the controller's side.
type lease struct {
	mu     sync.Mutex
	holder *unit
	expiry time.Time
}

func (l *lease) give(to *unit, d time.Duration) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.holder, l.expiry = to, time.Now().Add(d)
}

// unit is one unit's connection. Its fields are guarded by the lease.
type unit struct {
	*lease
	latency time.Duration
	claims  int
}

func (u *unit) wait() time.Duration {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.holder == u {
		return 0
	}
	return time.Until(u.expiry)
}

func (u *unit) ClaimLeadership(ctx context.Context, d time.Duration) (bool, error) {
	u.mu.Lock()
	u.claims++
	granted := u.holder == u || !time.Now().Before(u.expiry)
	if granted {
		u.holder, u.expiry = u, time.Now().Add(d)
	}
	latency := u.latency
	u.mu.Unlock()
	return granted, sleep(ctx, latency)
}

func (u *unit) AwaitVacancy(ctx context.Context) (err error) {
	for err == nil && u.wait() > 0 {
		err = sleep(ctx, min(u.wait(), time.Second))
	}
	return err
}

func (u *unit) claimed() int {
	synctest.Wait()
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.claims
}

func sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (u *unit) start(t *testing.T) (*leadership.Tracker, *workertest.Worker) {
	return workertest.Provide(t, leadership.Run,
		leadership.Config{API: u, Guarantee: guarantee, Registerer: prometheus.NewRegistry()})
}

func wantLeader(t *testing.T, tracker *leadership.Tracker, want bool) {
	t.Helper()
	if got, err := tracker.ClaimLeader(t.Context()); got != want || err != nil {
		t.Fatalf("ClaimLeader gave %v, %v; want %v", got, err, want)
	}
}

func TestRenewsAGuaranteeAfterTheClaimBegan(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u, began := &unit{lease: &lease{}, latency: 10 * time.Second}, time.Now()
		tracker, _ := u.start(t)
		workertest.Want(t, "time until ready", time.Since(began), 10*time.Second)
		time.Sleep(19 * time.Second)
		wantLeader(t, tracker, true)
		workertest.Want(t, "claims", u.claimed(), 1)
		time.Sleep(time.Second)
		workertest.Want(t, "claims", u.claimed(), 2)
	})
}

func TestMinionTakesOverFromASilentLeader(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &lease{}
		first, w := (&unit{lease: l}).start(t)
		minion := &unit{lease: l}
		second, _ := minion.start(t)
		time.Sleep(time.Hour + 10*time.Second)
		workertest.Want(t, "the minion's claims", minion.claimed(), 1)

		wantLeader(t, first, true)
		w.Stop()
		if leader, err := first.ClaimLeader(t.Context()); leader || err == nil {
			t.Errorf("a stopped tracker answered %v, %v", leader, err)
		}
		promised := time.Now()
		if err := second.WaitLeader(t.Context()); err != nil {
			t.Fatal(err)
		}
		workertest.Want(t, "time without a leader", time.Since(promised), 50*time.Second)
	})
}

func TestClaimOfACallerIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := &unit{lease: &lease{}}
		u.give(nil, time.Hour)
		tracker, _ := u.start(t)
		wantLeader(t, tracker, false)
		synctest.Wait()

		u.give(nil, 0)
		wantLeader(t, tracker, true) // before the worker has heard of the vacancy
		time.Sleep(guarantee)
		workertest.Want(t, "claims", u.claimed(), 4)
		workertest.Want(t, "report", tracker.Report(),
			map[string]any{"leader": true, "lease-ends": "2000-01-01T00:01:30Z"})
	})
}

func TestDeposedAtARenewal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u := &unit{lease: &lease{}}
		tracker, _ := u.start(t)
		u.give(nil, time.Hour)
		if err := tracker.WaitMinion(t.Context()); err != nil {
			t.Fatal(err)
		}
		wantLeader(t, tracker, false)
	})
}

func TestUnansweredRenewalEndsWithTheLease(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		u, began := &unit{lease: &lease{}}, time.Now()
		tracker, w := u.start(t)
		u.mu.Lock()
		u.latency = time.Hour
		u.mu.Unlock()
		if err := tracker.WaitMinion(t.Context()); err == nil {
			t.Error("the wait outlived its tracker")
		}
		if err := w.Wait(); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("got %v, want a timeout", err)
		}
		workertest.Want(t, "time as leader", time.Since(began), 2*guarantee)
	})
}
