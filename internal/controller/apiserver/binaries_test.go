package apiserver_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/controllertest"
	"github.com/plenum-agents/plenum/internal/host/binaries"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func TestBinariesArePublishedOnDemand(t *testing.T) {
	t.Parallel()
	c, ctx := controllertest.New(t), t.Context()
	user, archs := c.User(), []string{runtime.GOARCH, "mips"}
	for _, arch := range archs {
		dir := binaries.Dir(filepath.Join(c.Agent.Dir(), "bin"), arch)
		must(t, os.MkdirAll(dir, 0o700))
		for _, program := range binaries.Programs {
			must(t, os.WriteFile(filepath.Join(dir, program), []byte(program+" for "+arch), 0o600))
		}
	}
	if published, err := c.State.Binaries(version.Current); len(published) > 0 || err != nil {
		t.Errorf("before anyone has asked there are %v, %v", published, err)
	}

	for _, arch := range archs {
		set, err := binaries.Describe(ctx, user, binaries.ModelVersion, arch)
		must(t, err)
		dir := t.TempDir()
		must(t, binaries.Download(ctx, user, set, dir))
		for _, program := range binaries.Programs {
			if content, err := os.ReadFile(filepath.Join(dir, program)); string(content) != program+" for "+arch {
				t.Errorf("%s for %s is %q, %v", program, arch, content, err)
			}
		}

		blob := filepath.Join(c.Agent.Dir(), "blobs", set.Files[binaries.Daemon].SHA256)
		must(t, os.WriteFile(blob, []byte("rot"), 0o600))
		dir = t.TempDir()
		err = binaries.Download(ctx, user, set, dir)
		if left, _ := os.ReadDir(dir); !errors.Is(err, binaries.ErrCorrupt) || len(left) > 0 {
			t.Errorf("a corrupt download gives %v, and leaves %v", err, left)
		}
	}

	_, err := binaries.Describe(ctx, user, "9.9.9", runtime.GOARCH)
	wantError(t, "another version", err, rpc.NotFound)
	_, err = binaries.Describe(ctx, user, version.Current, "sparc")
	wantError(t, "another architecture", err, rpc.NotFound)
}
