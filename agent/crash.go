package agent

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"runtime/debug"
	"sync"
	"time"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/bugreport"
	"github.com/plenum-agents/plenum/internal/inspect/stacks"
)

const (
	keptDumps  = 5 // so that a crash loop cannot fill the disk
	dumpLayout = "2006-01-02T15.04.05.000Z"
)

// crash is what is known of one crash.
type crash struct {
	time   time.Time
	err    error
	stacks string
}

// crashes keeps the dumps in an agent's crash directory. Each is in a directory named by its
// time, and the files of the latest are at the top too.
type crashes struct {
	agentDir string
	log      *agentLog
	fatal    chan struct{} // closed once own is set

	mu     sync.Mutex
	latest *crash // of any engine in the tree
	own    *crash // that shut the agent's own engine down
}

// onFatal takes the stacks while the workers are still running. A nested engine's error may
// or may not reach the agent's engine, and if it does, the earlier stacks are the better ones.
func (c *crashes) onFatal(err error, own bool) {
	if !isCrash(err) {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest == nil || !errors.Is(err, c.latest.err) {
		c.latest = &crash{time: time.Now(), err: err, stacks: stacks.All()}
	}
	if own && c.own == nil {
		c.own = c.latest
		close(c.fatal)
	}
}

// dumpEarly saves a fatal error as soon as it is known, in case the shutdown never ends.
func (c *crashes) dumpEarly(e *engine.Engine) { c.save(c.own, e.Snapshot(), e.History()) }

// dumpAtExit saves what the socket would have shown, if the agent ends with err because of a crash.
func (c *crashes) dumpAtExit(e *engine.Engine, err error) {
	c.mu.Lock()
	what := c.own
	c.mu.Unlock()
	switch _, stuck := errors.AsType[*engine.StuckError](err); {
	case what == nil && !isCrash(err):
		return
	case what == nil:
		what = &crash{time: time.Now(), err: err, stacks: stacks.All()}
	case stuck:
		what = &crash{what.time, err, what.stacks + "\nWhen the shutdown ran out of time:\n\n" + stacks.All()}
	}
	if dir := c.save(what, e.Inspect(context.Background()), e.History()); dir != "" {
		c.log.printf(slog.LevelInfo, "the engine's report, events and stacks are in %s", dir)
	}
}

// save writes a dump and returns its directory, or logs why it cannot.
func (c *crashes) save(what *crash, snap engine.Snapshot, events []engine.Event) string {
	about := fmt.Sprintf("%s\n%v\n", what.time.Format(time.RFC3339), what.err)
	files := bugreport.Describe(snap, events, what.stacks)
	files[bugreport.AboutFile] = []byte(about)

	top := filepath.Join(c.agentDir, bugreport.CrashDir)
	dir := filepath.Join(top, what.time.UTC().Format(dumpLayout))
	err := os.MkdirAll(dir, 0o700)
	for name, data := range files {
		for _, parent := range []string{dir, top} {
			if err == nil {
				err = os.WriteFile(filepath.Join(parent, name), data, 0o600)
			}
		}
	}
	dumps, _ := fs.Glob(os.DirFS(top), "[0-9]*Z") // the pattern is valid
	for _, old := range dumps[:max(0, len(dumps)-keptDumps)] {
		err = errors.Join(err, os.RemoveAll(filepath.Join(top, old)))
	}
	if err != nil {
		c.log.printf(slog.LevelError, "cannot save the engine's report, events and stacks: %v", err)
		return ""
	}
	return dir
}

// catchPanics has the runtime write a panic of any goroutine to the crash directory. First it
// logs and dates the panic that ended the previous run, if one did.
func (c *crashes) catchPanics() (stop func()) {
	path := filepath.Join(c.agentDir, bugreport.PanicFile)
	c.adoptPanic(path)
	if err := setCrashOutput(path); err != nil {
		c.log.printf(slog.LevelWarn, "cannot arrange to save a panic: %v", err)
	}
	return func() {
		_ = debug.SetCrashOutput(nil, debug.CrashOptions{}) // it cannot fail for nil
		_ = os.Remove(path)
		_ = os.Remove(filepath.Dir(path)) // unless it has dumps
	}
}

func setCrashOutput(path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o600)
	if err != nil {
		return err
	}
	defer file.Close() // the runtime keeps a copy
	return debug.SetCrashOutput(file, debug.CrashOptions{})
}

func (c *crashes) adoptPanic(path string) {
	text, _ := os.ReadFile(path) // without it there was no panic
	info, err := os.Stat(path)
	if err != nil || len(bytes.Trim(text, "\x00")) == 0 {
		return
	}
	reason, _, _ := bytes.Cut(text, []byte("\n"))
	snap, events := bugreport.LastRecorded(os.DirFS(c.agentDir))
	c.save(&crash{time: info.ModTime(), err: errors.New(string(reason)), stacks: string(text)}, snap, events)
	c.log.printf(slog.LevelError, "the previous run crashed at %s:\n%s", info.ModTime().Format(time.DateTime), text)
}
