package machinelock_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/juju/worker/v3/dependency"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
)

func request(agent string) machinelock.Request {
	return machinelock.Request{Agent: agent, Worker: "uniter", Comment: "install hook"}
}

func acquire(t *testing.T, lock *machinelock.Lock, agent string) (release func()) {
	release, err := lock.Acquire(t.Context(), request(agent))
	if err != nil {
		t.Error(err)
		return func() {}
	}
	return release
}

func want[T any](t *testing.T, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// queueUp has each agent ask in turn, and then send its name when it has the lock.
func queueUp(t *testing.T, lock *machinelock.Lock, served chan<- string, agents ...string) {
	for _, agent := range agents {
		go func() {
			defer acquire(t, lock, agent)()
			served <- agent
		}()
		synctest.Wait()
	}
}

func TestQueueIsFairAndTakesNoTime(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began, lock, served := time.Now(), machinelock.New(t.TempDir()+"/new"), make(chan string)
		release := acquire(t, lock, "first")
		queueUp(t, lock, served, "a", "b", "c")
		release()
		release() // does nothing
		want(t, <-served+<-served+<-served, "abc")
		synctest.Wait()
		want(t, time.Since(began), 0)
	})
}

// Two Locks on one directory exclude each other just as two processes do.
func TestAnotherProcessGoesBeforeTheQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, served := t.TempDir(), make(chan string)
		busy := machinelock.New(dir)
		release := acquire(t, busy, "first")
		queueUp(t, busy, served, "a", "b")
		queueUp(t, machinelock.New(dir), served, "X")
		release()
		want(t, <-served+<-served+<-served, "Xab")
		synctest.Wait()
	})
}

func TestGivingUpLetsTheNextIn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir := t.TempDir()
		holding := machinelock.New(dir)
		for _, lock := range []*machinelock.Lock{holding, machinelock.New(dir)} {
			release := acquire(t, holding, "first")
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			_, err := lock.Acquire(ctx, request("impatient"))
			cancel()
			want(t, errors.Is(err, context.DeadlineExceeded), true)
			release()
			acquire(t, lock, "next")()
		}
	})
}

func TestWaitersSayWhoHoldsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, next := t.TempDir(), make(chan struct{})
		lock, release := machinelock.New(dir), acquire(t, machinelock.New(dir), "outsider")
		worker := func(agent string) dependency.Manifold {
			return engine.Run(engine.Fixed(request(agent)), func(ctx context.Context, r machinelock.Request) error {
				release, err := lock.Acquire(ctx, r)
				if err == nil {
					<-next
					release()
					<-ctx.Done()
				}
				return err
			})
		}
		g := enginetest.Start(t, dependency.Manifolds{"a": worker("a")})
		g.Set("b", worker("b"))
		notes := func(name string) (text string) {
			g.Pass(time.Second)
			for _, activity := range g.Status(name).Activities {
				text += activity.Text
			}
			return text
		}
		want(t, notes("a"), "waiting for the machine lock, held by outsider uniter (install hook)")
		want(t, notes("b"), notes("a"))
		release()
		want(t, notes("a"), "holding the machine lock")
		want(t, notes("b"), "waiting for the machine lock, held by a uniter (install hook)")
		close(next)
		want(t, notes("b"), "")
	})
}

func TestOnlyASlowHolderIsNamedToTheWholeQueue(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lock := machinelock.New(t.TempDir())
		release := acquire(t, lock, "first")
		hold := func(ctx context.Context, r machinelock.Request) error {
			release, err := lock.Acquire(ctx, r)
			if err == nil {
				<-ctx.Done()
				release()
			}
			return err
		}
		g := enginetest.Start(t, dependency.Manifolds{})
		for _, agent := range []string{"a", "b", "c"} {
			g.Set(agent, engine.Run(engine.Fixed(request(agent)), hold))
			synctest.Wait()
		}
		note := func(name string) string { return g.Status(name).Activities[0].Text }
		const waiting = "waiting for the machine lock"
		want(t, note("a"), waiting+", held by first uniter (install hook)")
		want(t, note("c"), waiting)
		g.Pass(time.Second)
		want(t, note("c"), note("a"))
		release()
		synctest.Wait()
		want(t, note("b"), waiting+", held by a uniter (install hook)")
		want(t, note("c"), waiting)
	})
}

func TestReportMetricsAndLog(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dir, served := t.TempDir(), make(chan string)
		lock, log := machinelock.New(dir), filepath.Join(dir, "machine-lock.log")
		check(t, os.WriteFile(log, make([]byte, 10<<20), 0o600))
		release := acquire(t, lock, "a")
		time.Sleep(time.Second)
		queueUp(t, lock, served, "b")
		time.Sleep(2 * time.Second)
		want(t, lock.Report(), map[string]any{
			"holder": map[string]any{
				"agent": "a", "worker": "uniter", "comment": "install hook", "age": "3s", "agent-pid": os.Getpid(),
			},
			"waiters": []map[string]any{{"agent": "b", "worker": "uniter", "comment": "install hook", "age": "2s"}},
		})
		want(t, gather(t, lock),
			"acquisitions_total=1 held_seconds=3 hold_seconds_total=0 wait_seconds_total=0 waiters=1")
		release()
		<-served
		synctest.Wait()
		want(t, gather(t, lock),
			"acquisitions_total=2 held_seconds=0 hold_seconds_total=3 wait_seconds_total=2 waiters=0")

		lines, err := os.ReadFile(log)
		check(t, err)
		want(t, string(lines), `2000-01-01T00:00:03Z agent="a" worker="uniter" comment="install hook" waited=0s held=3s
2000-01-01T00:00:03Z agent="b" worker="uniter" comment="install hook" waited=2s held=0s
`)
		_, err = os.Stat(log + ".1")
		check(t, err)
	})
}

func gather(t *testing.T, lock *machinelock.Lock) string {
	registry := prometheus.NewPedanticRegistry()
	check(t, registry.Register(lock))
	families, err := registry.Gather()
	check(t, err)
	var values []string
	for _, family := range families {
		name, metric := strings.TrimPrefix(family.GetName(), "plenum_machine_lock_"), family.GetMetric()[0]
		values = append(values, fmt.Sprint(name, "=", metric.GetGauge().GetValue()+metric.GetCounter().GetValue()))
	}
	return strings.Join(values, " ")
}

func TestLockDiesWithItsProcessAndIsNotInherited(t *testing.T) {
	if dir := os.Getenv("HOLD_LOCK_IN"); dir != "" {
		defer acquire(t, machinelock.New(dir), "doomed")()
		daemon := exec.Command("sh", "-c", "echo held; exec cat") // until the test closes its stdin
		daemon.Stdin, daemon.Stdout = os.Stdin, os.Stdout
		check(t, daemon.Run())
		return
	}
	dir := t.TempDir()
	stdin, keepOpen, err := os.Pipe()
	check(t, err)
	defer stdin.Close()
	defer keepOpen.Close()
	holder := exec.CommandContext(t.Context(), os.Args[0], "-test.run", t.Name())
	holder.Env, holder.Stdin = append(os.Environ(), "HOLD_LOCK_IN="+dir), stdin
	stdout, err := holder.StdoutPipe()
	check(t, err)
	check(t, holder.Start())
	_, err = bufio.NewReader(stdout).ReadString('\n')
	check(t, err)

	synctest.Test(t, func(t *testing.T) {
		lock, served := machinelock.New(dir), make(chan string)
		queueUp(t, lock, served, "a")
		reported, _ := lock.Report()["holder"].(map[string]any)
		want(t, []any{reported["agent"], reported["agent-pid"]}, []any{"doomed", holder.Process.Pid})
		check(t, holder.Process.Kill())
		want(t, holder.Wait() != nil, true)
		want(t, <-served, "a")
		synctest.Wait()
	})
}

func TestUnusableDirectory(t *testing.T) {
	lock := machinelock.New(os.DevNull)
	_, err := lock.Acquire(t.Context(), request("a"))
	want(t, fmt.Sprint(err), "cannot open the machine lock: mkdir /dev/null: not a directory")
	want(t, lock.Report(), map[string]any{"waiters": []map[string]any{}})
}
