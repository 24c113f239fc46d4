package pydeps

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/gofrs/flock"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// An entry that no charm links to is kept for a while, so that deploying again or going back a
// revision installs nothing.
const (
	maxUnusedEntries = 3
	maxUnusedAge     = 7 * 24 * time.Hour
)

// entry is the path of a cache entry. A virtual environment holds its own path and cannot be moved,
// so the entry is a link to one, which appears when the environment is complete. An entry from an
// earlier agent is a plain directory of packages.
type entry string

// builds holds the entry's environment, and any that a crash left unfinished.
func (e entry) builds() string { return string(e) + ".builds" }

// users holds a link to each link that was made to the entry. Its time is when the entry was
// last seen in use.
func (e entry) users() string { return string(e) + usersSuffix }

const usersSuffix = ".users"

func (e entry) lock() *flock.Flock { return flock.New(string(e) + ".lock") }

// isCurrent reports whether the file that lock holds is still in the cache. Pruning removes it.
func isCurrent(lock *flock.Flock) bool {
	held, err := lock.Stat()
	if err != nil {
		return false
	}
	current, err := os.Stat(lock.Path())
	return err == nil && os.SameFile(held, current)
}

// use makes path a link to the entry. It calls fill first, unless the entry exists and is whole.
func (e entry) use(ctx context.Context, cfg Config, path string, fill func(venv, scratch string) error) error {
	lock := e.lock()
	defer lock.Close()
	for {
		if _, err := lock.TryLockContext(ctx, 20*time.Millisecond); err != nil {
			return err
		}
		if isCurrent(lock) {
			break
		}
		if err := lock.Unlock(); err != nil {
			return err
		}
	}
	// The user is recorded first and durably, so that neither a crash nor a power cut hides it from prune.
	if err := files.MkdirAll(e.users(), 0o755); err != nil {
		return err
	}
	name := sha256.Sum256([]byte(path))
	if record := filepath.Join(e.users(), fmt.Sprintf("%x", name[:16])); !linksTo(record, path) {
		if err := files.Symlink(path, record); err != nil {
			return err
		}
	}
	if damage := verify(string(e)); damage != nil {
		cfg.logf("installing the Python dependencies again, because the cache is damaged: %v", damage)
		if err := files.Remove(string(e)); err != nil {
			return err
		}
	}
	if !exists(string(e)) {
		if err := e.build(fill); err != nil {
			return err
		}
	}
	return link(string(e), path)
}

func (e entry) build(fill func(venv, scratch string) error) error {
	// The pip of a build that crashed may still be writing, so removing its directory may fail, and
	// each build has a directory of its own.
	_ = os.RemoveAll(e.builds())
	venv := filepath.Join(e.builds(), rand.Text()[:8])
	scratch := venv + ".work"
	if err := files.MkdirAll(scratch, 0o755); err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if err := fill(venv, scratch); err != nil {
		_ = os.RemoveAll(e.builds()) // the next build or prune tries again
		return err
	}
	// A power cut must not leave half of an entry, because installing it again may need the network.
	if err := errors.Join(recordChecksums(venv), files.SyncTree(venv), files.SyncDir(e.builds())); err != nil {
		return err
	}
	return files.Symlink(venv, string(e))
}

// inUse reports whether a charm may link to the entry. A link that cannot be read counts as one.
func (e entry) inUse() bool {
	records, err := os.ReadDir(e.users())
	return err != nil || slices.ContainsFunc(records, func(record fs.DirEntry) bool {
		path, err := os.Readlink(filepath.Join(e.users(), record.Name()))
		if err != nil {
			return true
		}
		info, err := os.Lstat(path)
		if err != nil {
			return !errors.Is(err, fs.ErrNotExist)
		}
		return info.Mode().Type() == fs.ModeSymlink && linksTo(path, string(e))
	})
}

// prune removes the entries that no charm links to, except for the most recent ones.
func prune(cacheDir string) error {
	children, err := os.ReadDir(cacheDir)
	if err != nil {
		return err
	}
	var unused []entry
	lastUse, now := map[entry]time.Time{}, time.Now()
	for _, child := range children {
		name, ok := strings.CutSuffix(child.Name(), usersSuffix)
		if !ok {
			continue
		}
		e := entry(filepath.Join(cacheDir, name))
		if e.inUse() {
			_ = os.Chtimes(e.users(), now, now) // at worst, the entry is pruned sooner once it is unused
			continue
		}
		unused = append(unused, e)
		if info, err := child.Info(); err == nil && exists(string(e)) {
			lastUse[e] = info.ModTime() // a failed build has no time, and so is not kept
		}
	}
	slices.SortFunc(unused, func(a, b entry) int { return lastUse[b].Compare(lastUse[a]) })
	var errs []error
	for i, e := range unused {
		if i >= maxUnusedEntries || now.Sub(lastUse[e]) > maxUnusedAge {
			errs = append(errs, e.removeIfUnused())
		}
	}
	return errors.Join(errs...)
}

func (e entry) removeIfUnused() error {
	lock := e.lock()
	defer lock.Close()
	if locked, err := lock.TryLock(); !locked || !isCurrent(lock) || e.inUse() {
		return err
	}
	// The entry goes in one step, so that half of it is never used.
	if exists(string(e)) {
		if err := os.MkdirAll(e.builds(), 0o755); err != nil {
			return err
		}
		if err := files.Move(string(e), filepath.Join(e.builds(), rand.Text())); err != nil {
			return err
		}
	}
	for _, path := range []string{e.builds(), string(e), e.users(), lock.Path()} {
		if err := os.RemoveAll(path); err != nil {
			return err
		}
	}
	return nil
}
