//go:build real

package soak_test

import (
	"context"
	"flag"
	"math/rand/v2"
	"os"
	"os/exec"
	"sync"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/seed"
)

var kills = flag.Int("kills", 6, "how many times to kill an agent or the controller")

const (
	killsInARound = 25

	// scratchVariable gives the test, once it is in its namespaces, a directory that is not on the small disk.
	scratchVariable = "PLENUM_SOAK_SCRATCH"

	// isolate is the first process of the namespaces, so all else ends with it.
	isolate = `ip link set lo up && mount -t tmpfs -o size=1500m soak "$TMPDIR" && "$@"; exit $?`
)

func TestMain(m *testing.M) { e2etest.Main(m) }

func TestRealSoak(t *testing.T) {
	if os.Getenv(scratchVariable) == "" {
		runInNamespaces(t)
		return
	}
	c := e2etest.New(t)
	c.Scratch = os.Getenv(scratchVariable)
	c.Bootstrap()
	random := seed.Rand(t)
	forFaults := rand.New(rand.NewPCG(random.Uint64(), 0)) // they run in another goroutine
	m := newModel(t, c, random)
	f := newFaults(t, c, forFaults)
	before := f.measure()

	for left := *kills; left > 0 && !t.Failed(); left -= killsInARound {
		var faults sync.WaitGroup
		ctx, end := context.WithCancel(t.Context())
		// A new process has no leaks, so the last controller runs long enough for a leak to show.
		spareController := *kills > killsInARound && left <= *kills/5
		faults.Go(func() {
			defer end()
			f.round(ctx, min(left, killsInARound), spareController)
		})
		func() {
			defer faults.Wait()
			defer end()
			m.keepChanging(ctx)
		}()
		m.converge()
		m.verify()
		if !spareController {
			m.restore(f.machines())
			m.converge()
			m.verify()
		}
		t.Logf("%d kills, %d pauses, %d full disks, %d damaged files and %d restores; %d changes and %d interruptions",
			f.kills, f.pauses, f.fills, f.damaged, m.restores, m.changes, m.interruptions)
	}

	m.clear()
	t.Logf("%d hooks kept their order", checkHooks(t, c.Scratch))
	f.wantNoLeak(before)
}

func runInNamespaces(t *testing.T) {
	disk, err := os.MkdirTemp("", "soak") // t.TempDir is too long for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.Remove(disk)
	cmd := exec.CommandContext(t.Context(), "unshare", append([]string{
		"--net", "--mount", "--pid", "--fork", "--kill-child", "--mount-proc", "sh", "-c", isolate, "init",
	}, os.Args...)...)
	cmd.Env = append(os.Environ(), "TMPDIR="+disk, scratchVariable+"="+t.TempDir())
	cmd.Stdout, cmd.Stderr = t.Output(), t.Output()
	if err := cmd.Run(); err != nil {
		t.Fatal(err)
	}
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }
