// Command machines times add-machine on LXD against a bare `lxc launch`.
//
// It runs a throwaway LXD and a controller in namespaces of their own, which takes root
// and the packages of .ci/install-real. Run it inside the module.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"time"

	client "github.com/canonical/lxd/client"
	"golang.org/x/sync/errgroup"

	"github.com/plenum-agents/plenum/internal/dev/bench/rig"
	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

const target = 3.0

func main() {
	log.SetFlags(0)
	rounds := flag.Int("rounds", 5, "how many times to repeat each measurement")
	flag.Parse()
	switch _, err := exec.LookPath("lxd"); {
	case *rounds < 1:
		log.Fatal("-rounds must be at least 1")
	case lxdtest.Inside():
		rig.Main(func(ctx context.Context, r rig.Rig) error { return run(ctx, r, *rounds) })
	case err != nil || os.Geteuid() != 0:
		log.Print("add-machine is not measured: it needs root and LXD, which .ci/install-real installs")
	default:
		if err := isolate(); err != nil {
			log.Fatal(err)
		}
	}
}

func isolate() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	return lxdtest.Isolate(ctx, os.Stdout, os.Args[1:])
}

type bench struct {
	rig.Rig
	lxd      *lxdtest.Daemon
	api      client.InstanceServer
	machines int // how many have been added
}

func run(ctx context.Context, r rig.Rig, rounds int) (err error) {
	b := bench{Rig: r}
	if b.lxd, err = lxdtest.Start(); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, r.Destroy(context.WithoutCancel(ctx)), b.lxd.Stop()) }()
	if b.api, err = client.ConnectLXDUnixWithContext(ctx, "", nil); err != nil {
		return err
	}
	if err := r.Run(ctx, "bootstrap", "lxd", "--config", "image="+lxdtest.Busybox); err != nil {
		return err
	}
	// A model's first machine also creates the model's bridge, so that machine is not timed.
	if _, err := b.addMachines(ctx, 1); err != nil {
		return err
	}

	rig.Heading()
	for _, n := range []int{1, 10} {
		bare, ours := make([]time.Duration, rounds), make([]time.Duration, rounds)
		for i := range rounds {
			if bare[i], err = b.launch(ctx, n); err != nil {
				return err
			}
			if ours[i], err = b.addMachines(ctx, n); err != nil {
				return err
			}
		}
		ratio := rig.Median(ours).Seconds() / rig.Median(bare).Seconds()
		rig.Row(fmt.Sprintf("`add-machine -n %d` on LXD", n),
			fmt.Sprintf("at most %v times `lxc launch`", target), ratio <= target, "%.2f times (%v; %v)",
			ratio, rig.Median(ours).Round(time.Millisecond), rig.Median(bare).Round(time.Millisecond))
	}
	return nil
}

// addMachines times n new machines until their agents have started, and then removes them.
func (b *bench) addMachines(ctx context.Context, n int) (time.Duration, error) {
	took, err := rig.Time(func() error { return b.Do(ctx, "add-machine", "-n", strconv.Itoa(n)) })
	if err != nil {
		return 0, err
	}
	remove := []string{"remove-machine", "--force", "--no-prompt"}
	for range n {
		remove = append(remove, strconv.Itoa(b.machines))
		b.machines++
	}
	return took, b.Do(ctx, remove...)
}

// launch times n bare containers until each has an address, and then deletes them.
func (b *bench) launch(ctx context.Context, n int) (time.Duration, error) {
	remove := []string{"delete", "--force"}
	took, err := rig.Time(func() error {
		var group errgroup.Group
		for i := range n {
			name := "bare-" + strconv.Itoa(i)
			remove = append(remove, name)
			group.Go(func() error {
				if _, err := b.lxd.Try("launch", lxdtest.Busybox, name); err != nil {
					return err
				}
				return b.awaitAddress(ctx, name)
			})
		}
		return group.Wait()
	})
	if err == nil {
		_, err = b.lxd.Try(remove...)
	}
	return took, err
}

// awaitAddress polls the API, because running lxc for each poll would slow the launch that is being timed.
func (b *bench) awaitAddress(ctx context.Context, name string) error {
	for {
		state, _, err := b.api.GetInstanceState(name)
		if err != nil {
			return err
		}
		for _, address := range state.Network["eth0"].Addresses {
			if address.Family == "inet" {
				return nil
			}
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
