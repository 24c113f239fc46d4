//go:build real

package manual_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
	"github.com/plenum-agents/plenum/internal/dev/e2e/sshtest"
)

func TestRealInterruptedCommands(t *testing.T) {
	t.Parallel()
	e2etest.Interruptions(t, 1, map[string]e2etest.Scenario{
		"bootstrap": func(t *testing.T) func() e2etest.Trial {
			n := sshtest.New(t)
			h := n.AddHost()
			return trials(n, func() {}, func() {
				n.Run("status")
				n.Run("destroy-controller", "manual", "--no-prompt")
				wantClean(t, h)
			}, "bootstrap", "manual/"+h.Address)
		},
		"restore": func(t *testing.T) func() e2etest.Trial {
			n, h := withController(t)
			file := filepath.Join(n.Scratch, "backup.zip")
			n.Run("create-backup", "--filename", file)
			lose := func() { h.Run("/var/lib/plenum/controller/bin/plenumd uninstall controller") }
			return trials(n, lose, func() { n.Run("status") }, "restore-backup", file)
		},
		"recover": func(t *testing.T) func() e2etest.Trial {
			n, h := withController(t)
			lose := func() {
				for _, name := range []string{"controllers.yaml", "accounts.yaml", "models.yaml"} {
					if err := os.Remove(filepath.Join(n.Home, name)); err != nil {
						t.Fatal(err)
					}
				}
			}
			return trials(n, lose, func() { n.Run("status") },
				"recover-controller", "manual", "--host", h.Address, "--reset-password")
		},
		"enrol": func(t *testing.T) func() e2etest.Trial {
			n, h := withController(t)
			return trials(n, func() {}, func() {
				n.Wait()
				n.Run("remove-machine", onlyMachine(t, n))
			}, "add-machine", "ssh:"+h.Address)
		},
		"remove-machine": func(t *testing.T) func() e2etest.Trial {
			n, _ := withController(t)
			h := n.AddHost()
			return func() e2etest.Trial {
				n.Do("add-machine", "ssh:"+h.Address)
				stopAgent(h, "machine") // so that only the client can uninstall it
				args := []string{"remove-machine", onlyMachine(t, n), "--force"}
				return e2etest.Trial{Controller: n.Controller, Args: args, Check: func() { wantClean(t, h) }}
			}
		},
	})
}

func trials(n *sshtest.Network, prepare, check func(), args ...string) func() e2etest.Trial {
	return func() e2etest.Trial {
		prepare()
		return e2etest.Trial{Controller: n.Controller, Args: args, Check: check}
	}
}

// withController returns a network with a controller on one host.
func withController(t *testing.T) (*sshtest.Network, *sshtest.Host) {
	n := sshtest.New(t)
	h := n.AddHost()
	n.Run("bootstrap", "manual/"+h.Address)
	t.Cleanup(func() { n.Run("destroy-controller", "manual", "--no-prompt", "--destroy-all-models") })
	return n, h
}

func onlyMachine(t *testing.T, n *sshtest.Network) string {
	machines := n.Status().Machines
	wantEqual(t, "the number of machines", fmt.Sprint(len(machines)), "1")
	return slices.Collect(maps.Keys(machines))[0]
}
