package pydeps_test

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/plenum-agents/plenum/internal/charm/pydeps"
	"github.com/plenum-agents/plenum/internal/dev/damage"
)

// fakePython logs each call. As pip it copies the requirements to its target and
// then runs $FAULT.
const fakePython = `#!/bin/sh
if [ "$1" = -I ]; then
	echo probe >>"$CALLS"
	echo "{\"executable\": \"$0\", \"tag\": \"$TAG\"}"
	exit
fi
echo pip >>"$CALLS"
target=$2
mkdir "$target" && cp requirements.txt "$target/installed" && eval "$FAULT"
`

// machine has a fake python3 and an empty cache.
type machine struct {
	*testing.T
	dir string
}

func newMachine(t *testing.T) machine {
	m := machine{t, t.TempDir()}
	m.write(filepath.Join(m.dir, "python3"), fakePython)
	t.Setenv("PATH", m.dir+":"+os.Getenv("PATH"))
	t.Setenv("CALLS", filepath.Join(m.dir, "calls"))
	t.Setenv("TAG", "cpython-312")
	return m
}

func (m machine) must(err error) {
	m.Helper()
	if err != nil {
		m.Fatal(err)
	}
}

func (m machine) write(path, content string) {
	m.Helper()
	m.must(os.WriteFile(path, []byte(content), 0o755))
}

func (m machine) unit(requirements string, env ...string) pydeps.Config {
	dir := m.TempDir()
	m.write(filepath.Join(dir, "requirements.txt"), requirements)
	m.write(filepath.Join(dir, pydeps.SpecFile),
		`{"requirement-files": ["requirements.txt"], "inputs": ["requirements.txt"]}`)
	return pydeps.Config{CharmDir: dir, CacheDir: filepath.Join(m.dir, "cache"), Env: env, Logf: m.Logf}
}

// wantCalls checks the calls of python3 since the last check.
func (m machine) wantCalls(want string) {
	m.Helper()
	data, _ := os.ReadFile(os.Getenv("CALLS"))
	if got := strings.Join(strings.Fields(string(data)), " "); got != want {
		m.Errorf("got calls %q, want %q", got, want)
	}
	m.write(os.Getenv("CALLS"), "")
}

func (m machine) wantInstalled(cfg pydeps.Config, want string) {
	m.Helper()
	if err := pydeps.Install(m.Context(), cfg); err != nil {
		m.Error(err)
	}
	if got, err := os.ReadFile(filepath.Join(cfg.CharmDir, "venv", "installed")); string(got) != want {
		m.Errorf("got %q installed (%v), want %q", got, err, want)
	}
}

func (m machine) wantError(cfg pydeps.Config, want string) {
	m.Helper()
	if err := pydeps.Install(m.Context(), cfg); err == nil || !strings.HasSuffix(err.Error(), want) {
		m.Errorf("got error %v, want one that ends in %q", err, want)
	}
}

func TestCache(t *testing.T) {
	m := newMachine(t)
	m.must(pydeps.Install(t.Context(), pydeps.Config{CharmDir: t.TempDir()}))
	m.wantCalls("")

	unit := m.unit("ops")
	m.wantInstalled(unit, "ops")
	m.wantCalls("probe pip")
	m.wantInstalled(unit, "ops")
	m.wantInstalled(m.unit("ops"), "ops")
	m.wantCalls("")

	m.write(filepath.Join(unit.CharmDir, "requirements.txt"), "ops==3")
	m.wantInstalled(unit, "ops==3")
	m.wantCalls("pip")

	m.write(filepath.Join(m.dir, "python3"), fakePython+"# a patch release\n")
	m.wantInstalled(unit, "ops==3")
	m.wantCalls("probe")

	t.Setenv("TAG", "cpython-313")
	m.write(filepath.Join(m.dir, "python3"), fakePython+"# a new version of Python\n")
	m.wantInstalled(unit, "ops==3")
	m.wantCalls("probe pip")
}

func TestDamagedCacheIsInstalledAgain(t *testing.T) {
	damage.Each(t, func(t *testing.T, spoil func(string)) {
		m := newMachine(t)
		first, second := m.unit("ops"), m.unit("ops")
		m.wantInstalled(first, "ops")
		m.wantCalls("probe pip")

		venv := filepath.Join(first.CharmDir, "venv")
		m.write(filepath.Join(venv, "added.pyc"), "")
		m.wantInstalled(second, "ops")
		m.wantCalls("")

		for _, name := range []string{"installed", ".plenum-checksums.json"} {
			spoil(filepath.Join(venv, name))
			m.wantInstalled(second, "ops")
			m.wantCalls("pip")
		}
		if got, err := os.ReadFile(filepath.Join(venv, "installed")); string(got) != "ops" {
			t.Errorf("the other unit has %q installed (%v)", got, err)
		}

		probes, err := filepath.Glob(filepath.Join(first.CacheDir, "python-*.json"))
		m.must(err)
		spoil(probes[0])
		m.wantInstalled(first, "ops")
		m.wantCalls("probe")
	})
}

func TestUnitsInstallOnce(t *testing.T) {
	m := newMachine(t)
	m.wantInstalled(m.unit("other"), "other")
	m.wantCalls("probe pip")
	var group sync.WaitGroup
	for range 8 {
		unit := m.unit("ops")
		group.Go(func() { m.wantInstalled(unit, "ops") })
	}
	group.Wait()
	m.wantCalls("pip")
}

func TestFailuresAreNotCached(t *testing.T) {
	m := newMachine(t)
	m.wantError(m.unit("ops", "FAULT=seq 5000; echo ERROR: no ops >&2; exit 1"), "4999\n5000\nERROR: no ops")
	m.wantError(m.unit("ops", "FAULT=echo ImportError: No module named pip; exit 1"), "has no pip; install python3-pip")
	m.wantInstalled(m.unit("ops"), "ops")
	m.wantCalls("probe pip pip pip")

	unit := m.unit("ops")
	t.Setenv("PATH", t.TempDir())
	m.wantError(unit, "python3 is not on this machine's PATH; install python3 and python3-pip")
}

func TestCancel(t *testing.T) {
	m := newMachine(t)
	started := filepath.Join(m.dir, "started")
	m.must(syscall.Mkfifo(started, 0o600))
	unit := m.unit("ops", `FAULT=sleep 600 >"$STARTED"`, "STARTED="+started)
	ctx, cancel := context.WithCancel(t.Context())
	done := make(chan error)
	go func() { done <- pydeps.Install(ctx, unit) }()

	child, err := os.Open(started)
	cancel()
	m.must(err)
	defer child.Close()
	if err := <-done; !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v, want context.Canceled", err)
	}
	_, _ = child.Read(make([]byte, 1)) // returns once pip's child has ended
	m.wantInstalled(m.unit("ops"), "ops")
}

func TestAfterACrash(t *testing.T) {
	m := newMachine(t)
	unit := m.unit("ops")
	m.wantInstalled(unit, "ops")
	venv := filepath.Join(unit.CharmDir, "venv")
	entry, err := os.Readlink(venv)
	m.must(err)

	// The entry was never finished, and an earlier charm left its own venv.
	unfinished, err := os.Readlink(entry)
	m.must(err)
	m.must(os.Remove(entry))
	m.must(os.Remove(venv))
	m.must(os.MkdirAll(filepath.Join(venv, "bin"), 0o755))
	m.wantInstalled(unit, "ops")
	m.wantCalls("probe pip pip")
	if _, err := os.Stat(unfinished); err == nil {
		t.Error("the unfinished entry is still there")
	}
}

func TestPruning(t *testing.T) {
	m := newMachine(t)
	entryOf := func(unit pydeps.Config) string {
		entry, err := os.Readlink(filepath.Join(unit.CharmDir, "venv"))
		m.must(err)
		return entry
	}
	lastUsed := func(entry string, ago time.Duration) {
		m.must(os.Chtimes(entry+".users", time.Time{}, time.Now().Add(-ago)))
	}
	wantKept := func(entry string, want bool) {
		t.Helper()
		left, err := filepath.Glob(entry + "*")
		m.must(err)
		if _, err := os.Stat(filepath.Join(entry, "installed")); want && err != nil || !want && left != nil {
			t.Errorf("got %q of an entry, want it kept: %v", left, want)
		}
	}
	staying := m.unit("staying")
	m.wantInstalled(staying, "staying")
	var units []pydeps.Config
	for _, name := range []string{"a", "b", "c", "d"} {
		units = append(units, m.unit(name))
		m.wantInstalled(units[len(units)-1], name)
	}
	var entries []string
	for i, unit := range units {
		entries = append(entries, entryOf(unit))
		lastUsed(entries[i], time.Duration(i+1)*time.Hour)
		m.must(os.RemoveAll(unit.CharmDir))
	}
	lastUsed(entryOf(staying), 1000*time.Hour)

	m.wantInstalled(m.unit("new"), "new")
	for i, want := range []bool{true, true, true, false} {
		wantKept(entries[i], want)
	}
	lastUsed(entries[1], 8*24*time.Hour)
	m.wantInstalled(m.unit("new"), "new")
	for i, want := range []bool{true, false, true} {
		wantKept(entries[i], want)
	}
	wantKept(entryOf(staying), true)
	m.wantInstalled(m.unit("d"), "d")
}

func TestEntryOfAnEarlierAgent(t *testing.T) {
	m := newMachine(t)
	unit := m.unit("ops")
	key := fmt.Sprintf(`%q {[] ["requirements.txt"] [] ["requirements.txt"]}`, filepath.Join(m.dir, "python3"))
	digest := sha256.Sum256([]byte(key + "ops\n3\n"))
	entry := filepath.Join(unit.CacheDir, fmt.Sprintf("cpython-312-%x", digest[:16]))
	m.must(os.MkdirAll(entry, 0o755))
	m.write(filepath.Join(entry, "installed"), "earlier")

	m.wantInstalled(m.unit("other"), "other") // which prunes
	m.wantInstalled(unit, "earlier")
}

func TestNewerSpecIsRefused(t *testing.T) {
	m := newMachine(t)
	unit := m.unit("ops")
	m.write(filepath.Join(unit.CharmDir, pydeps.SpecFile), `{"version": 3, "requirements": {}}`)
	m.wantError(unit, "has version 3, and this agent reads up to 2; upgrade the model")
}

func TestEnvironmentOutlivesTheMachineThatBuiltIt(t *testing.T) {
	m := newMachine(t)
	shared, first, second := t.TempDir(), m.unit("ops"), m.unit("ops")
	first.CacheDir, second.CacheDir = filepath.Join(t.TempDir(), "cache"), filepath.Join(t.TempDir(), "cache")
	m.must(errors.Join(os.Symlink(shared, first.CacheDir), os.Symlink(shared, second.CacheDir)))
	m.wantInstalled(first, "ops")
	m.wantInstalled(second, "ops")
	m.wantCalls("probe pip")

	m.must(os.Remove(first.CacheDir))
	if _, err := os.Stat(filepath.Join(second.CharmDir, "venv", "installed")); err != nil {
		t.Error(err)
	}
}
