package enginetest_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/engine/enginetest"
)

var errDisk = errors.New("disk full")

func chain() dependency.Manifolds {
	return dependency.Manifolds{"store": enginetest.Idle(), "server": enginetest.Idle("store")}
}

func TestFailAndRecover(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := enginetest.Start(t, chain())
		g.Want(engine.Started)

		g.Fail("store", errDisk)
		g.Want(engine.Backoff, "store")
		g.Want(engine.Missing, "server")
		g.WantCause("server", "store")
		if err := g.Status("store").Err; !errors.Is(err, errDisk) {
			t.Errorf("the store's error is %v", err)
		}

		g.Pass(4 * time.Second)
		g.Want(engine.Started)
		g.Bounce("store")
		g.WantStarts("server", 3)
		g.Fail("store", nil)
		g.Want(engine.Finished, "store")
	})
}

func TestBreakLastsUntilMended(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := enginetest.Start(t, chain())
		mend := g.Break("store", errDisk)
		g.Pass(time.Hour)
		g.Want(engine.Backoff, "store")
		g.WantStarts("store", 1)
		mend()
		g.Pass(2 * time.Minute)
		g.Want(engine.Started)
	})
}

func TestStubsAndFlags(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		address, seen := engine.Key[string]("address"), make(chan string, 1)
		manifolds := dependency.Manifolds{
			"address": enginetest.Idle("dns"),
			"client": engine.Housing{Flags: []string{"online"}}.Decorate(
				engine.Run(address.Need, func(ctx context.Context, address string) error {
					seen <- address
					<-ctx.Done()
					return nil
				})),
		}
		enginetest.Stub(manifolds, address, "stubbed")
		g := enginetest.Start(t, manifolds)
		g.Set("online", enginetest.Flag(false))
		if !g.Status("client").Gated {
			t.Error("the client is not gated by its flag")
		}
		g.Set("online", enginetest.Flag(true))
		if got := <-seen; got != "stubbed" {
			t.Errorf("the client saw %q", got)
		}
		g.Uninstall("online")
		g.Want(engine.Missing, "client")
	})
}

func TestInjectedErrorIsFiltered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := enginetest.Start(t, dependency.Manifolds{
			"store": engine.Housing{Filter: engine.Fatal}.Decorate(enginetest.Idle()),
		})
		g.Fail("store", errDisk)
		if err := g.Stop(); !errors.Is(err, errDisk) {
			t.Errorf("Stop returned %v", err)
		}
	})
}

// spy is a test that is meant to fail.
type spy struct {
	testing.TB
	failure string
	cleanup func()
}

func (s *spy) Cleanup(f func())                  { s.cleanup = f }
func (s *spy) Errorf(format string, args ...any) { s.failure = fmt.Sprintf(format, args...) }
func (s *spy) Fatal(args ...any)                 { s.Fatalf("%v", args...) }

func (s *spy) Fatalf(format string, args ...any) {
	s.Errorf(format, args...)
	runtime.Goexit()
}

func TestFailuresSayWhy(t *testing.T) {
	for want, misstep := range map[string]func(*enginetest.Graph){
		"because store failed":      func(g *enginetest.Graph) { g.Fail("store", errDisk); g.Want(engine.Started) },
		`want 2 starts of "store"`:  func(g *enginetest.Graph) { g.WantStarts("store", 2) },
		`want "store" as the root`:  func(g *enginetest.Graph) { g.WantCause("server", "store") },
		`"typo" is not installed`:   func(g *enginetest.Graph) { g.Want(engine.Stopped, "typo") },
		`cannot make "typo" fail`:   func(g *enginetest.Graph) { g.Break("typo", errDisk) },
		"store -> server -> store":  func(g *enginetest.Graph) { g.Set("store", enginetest.Idle("server")) },
		"ended with an error: disk": func(g *enginetest.Graph) { g.Fail("store", engine.Fatal(errDisk)) },
	} {
		synctest.Test(t, func(t *testing.T) {
			s, done := &spy{TB: t}, make(chan struct{})
			go func() {
				defer close(done)
				misstep(enginetest.Start(s, chain()))
			}()
			<-done
			s.cleanup()
			if !strings.Contains(s.failure, want) {
				t.Errorf("the failure is %q, want %q in it", s.failure, want)
			}
		})
	}
}
