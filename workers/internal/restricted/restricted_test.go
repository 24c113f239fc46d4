package restricted_test

import (
	"errors"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/hook/hooktest"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/workers/internal/restricted"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
)

func TestMain(m *testing.M) { hooktest.Main(m) }

func newHook(t *testing.T, script string) restricted.Hook {
	a := workertest.Agent(t)
	return restricted.Hook{
		Name: "probe", Agent: a,
		Binary:    workertest.Charm(t, a, map[string]string{"hooks/probe": "#!/bin/sh\n" + script}),
		Logging:   loggo.NewContext(loggo.INFO),
		Durations: prometheus.NewSummaryVec(prometheus.SummaryOpts{Name: "durations"}, []string{"result"}),
	}
}

func TestHookCanLogButNotReachTheUnit(t *testing.T) {
	h := newHook(t, `juju-log hello && ! config-get && echo "$JUJU_UNIT_NAME $JUJU_MODEL_UUID $EXTRA" >out`)
	if err := h.Run(t.Context(), nil, "EXTRA=$(text)"); err != nil {
		t.Fatal(err)
	}
	workertest.Want(t, "output", workertest.Lines(t, h.Agent, "out"), []string{"app/0 model-uuid $(text)"})
}

func TestTimeoutIsTheCharmsFailure(t *testing.T) {
	h := newHook(t, "sleep 600")
	h.Timeout = 50 * time.Millisecond
	if err := h.Run(t.Context(), nil); !errors.Is(err, restricted.ErrFailed) {
		t.Errorf("got %v, want a failed hook", err)
	}
}

func TestRecoverKillsWhatADeadAgentLeft(t *testing.T) {
	h, left := newHook(t, ""), exec.CommandContext(t.Context(), "sleep", "600")
	left.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := left.Start(); err != nil {
		t.Fatal(err)
	}
	id, err := process.Identify(left.Process.Pid)
	err = errors.Join(err, files.WriteJSON(filepath.Join(h.Agent.Dir(), "probe.running"), id), h.Recover(t.Context()))
	if err != nil {
		t.Fatal(err)
	}
	if id.Running() {
		t.Fatal("the process is still running")
	}
	_ = left.Wait()
}
