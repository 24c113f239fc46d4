package uniter_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/agent/machinelock"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/hook/jujuexec"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/uniter"
)

func TestCommandRunsAndCommitsOnce(t *testing.T) {
	atEveryStep(t, "#!/bin/sh\n", func(u unit, fault *controllertest.Fault) {
		u.settle()
		machineDir := u.t.TempDir()
		units := filepath.Join(machineDir, "units")
		err := errors.Join(os.Mkdir(units, 0o700), os.Symlink(u.agent.Dir(), filepath.Join(units, "unit-app-0")))
		if err != nil {
			u.t.Fatal(err)
		}
		u.Inject(fault)

		// The caller starts first, and so has to wait for a uniter.
		ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
		defer cancel()
		outcome := make(chan string, 1)
		go func() {
			defer cancel()
			var output bytes.Buffer
			client := jujuexec.Client{MachineDir: machineDir, Stdout: &output, Stderr: &output}
			code := client.Main(ctx, []string{`echo ran | tee -a runs; state-set "key=$(state-get key)x"; exit 3`})
			outcome <- fmt.Sprint(output.String(), code)
		}()
		for ctx.Err() == nil {
			_ = uniter.Run(ctx, u.config(u.t.Context())) // the fault ends it
		}
		workertest.Want(u.t, "the outcome", <-outcome, "ran\n3")
		u.settle()
		workertest.Want(u.t, "the runs", workertest.Lines(u.t, u.agent, "runs"), []string{"ran"})
		workertest.Want(u.t, "what is committed", u.committed(), api.Settings{"key": "x"})
	})
}

func TestRebootIsOwedUntilItHasHappened(t *testing.T) {
	for _, flag := range []string{"", "--now"} {
		t.Run("juju-reboot "+flag, func(t *testing.T) {
			atEveryStep(t, dispatch+"juju-reboot "+flag, func(u unit, fault *controllertest.Fault) {
				u.Inject(fault)
				ctx, cancel := context.WithTimeout(u.t.Context(), time.Minute)
				defer cancel()
				for asked := 0; asked < 2; {
					cfg := u.config(ctx)
					cfg.CanReboot = true
					cfg.MachineLock = machinelock.New(u.t.TempDir()) // the last one is held until its process ends
					if err := uniter.Run(ctx, cfg); errors.Is(err, agent.ErrReboot) {
						asked++
					} else if !errors.Is(err, api.ErrConnectionLost) {
						u.t.Fatal(err)
					}
				}
				workertest.Want(u.t, "the hooks that ran", workertest.Lines(u.t, u.agent, "runs"), []string{"install"})
			})
		})
	}
}
