package uniter_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/juju/loggo"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/workers/internal/workertest"
	"github.com/plenum-agents/plenum/workers/uniter"
)

func TestDamagedHookBinaryPutsTheUnitInError(t *testing.T) {
	t.Parallel()
	u := newUnit(t, controllertest.New(t), dispatch)
	empty := filepath.Join(t.TempDir(), "plenum-hook")
	if err := os.WriteFile(empty, nil, 0o700); err != nil {
		t.Fatal(err)
	}
	err := uniter.Run(t.Context(), uniter.Config{
		API: u.Dial("app/0").Unit(), Agent: u.agent, HookBinary: empty,
		Logging: loggo.NewContext(loggo.WARNING), Registerer: prometheus.NewRegistry(),
	})
	shown := read(u, func(v state.View, _ string) ([]params.Obstacle, error) {
		return v.Settlement(allConnected).Errors, nil
	}, "")
	want := empty + " is damaged"
	if !errors.Is(err, files.ErrDamaged) || len(shown) != 1 || !strings.Contains(shown[0].Message, want) {
		t.Errorf("the uniter ended with %v, and the model's errors are %v", err, shown)
	}
	workertest.Want(t, "the hooks that committed", u.committed(), nil)
}
