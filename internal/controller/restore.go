package controller

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"

	"github.com/juju/loggo"
	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/controller/apiserver"
	"github.com/plenum-agents/plenum/internal/controller/backup"
	"github.com/plenum-agents/plenum/internal/controller/blob"
	"github.com/plenum-agents/plenum/internal/controller/logs"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/controller/store"
)

// maxFileSize is far larger than any of backup.Files.
const maxFileSize = 16 << 20

// Restore writes the controller of a backup into a new directory, as a single node.
func (d Dir) Restore(ctx context.Context, from *backup.Archive, adminPassword string) error {
	if err := os.Mkdir(string(d), 0o700); err != nil {
		return err
	}
	for _, restore := range []func(*backup.Archive) error{d.restoreFiles, d.restoreBlobs, d.restoreLogs} {
		if err := restore(from); err != nil {
			return err
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	restored := errors.New("restored") // returned to stop the store
	quiet := loggo.NewContext(loggo.CRITICAL).GetLogger("store")
	cfg := store.Config{Dir: d.path("store"), Logger: quiet, Conversions: state.Conversions}
	err := store.Run(ctx, cfg, func(s *store.Store) error {
		c := state.NewController(s, nil, d.path(backup.VaultKey))
		load := func(r io.Reader) error { return c.Restore(ctx, r, adminPassword) }
		if err := from.Read(backup.Records, load); err != nil {
			return err
		}
		if err := d.checkBlobs(c); err != nil {
			return err
		}
		addresses, err := c.Addresses()
		if err != nil {
			return err
		}
		if err := d.makeFirstNode(addresses); err != nil {
			return err
		}
		return restored
	})
	if !errors.Is(err, restored) {
		return err
	}
	return files.SyncDir(string(d))
}

// makeFirstNode rewrites agent.conf, which may be from any node, for a first node with the given addresses.
func (d Dir) makeFirstNode(addresses []string) error {
	a, err := agent.Open(string(d))
	if err != nil {
		return err
	}
	_, port, err := net.SplitHostPort(addresses[0])
	if err != nil {
		return err
	}
	return a.Change(func(c *agent.Config) {
		c.Tag, c.APIAddresses = names.NewControllerAgentTag(store.FirstNode), addresses
		if c.APIListen != "" {
			c.APIListen = ":" + port
		}
	})
}

func (d Dir) restoreFiles(from *backup.Archive) error {
	for _, name := range from.Under(backup.FilesDir) {
		if !slices.Contains(backup.Files, name) {
			return fmt.Errorf("the backup has the file %q, which no controller has", name)
		}
		if err := from.Read(backup.FilesDir+name, func(r io.Reader) error {
			data, err := io.ReadAll(io.LimitReader(r, maxFileSize))
			if err != nil {
				return err
			}
			return files.WritePrivate(d.path(name), data)
		}); err != nil {
			return err
		}
	}
	_, err := agent.Open(string(d))
	return err
}

func (d Dir) restoreBlobs(from *backup.Archive) error {
	blobs, err := blob.Open(d.path("blobs"))
	for _, sum := range from.Under(backup.BlobsDir) {
		if err == nil {
			err = from.Read(backup.BlobsDir+sum, func(r io.Reader) error {
				_, err := blobs.Put(r, func(io.ReaderAt, int64) error { return nil })
				return err
			})
		}
	}
	return err
}

// checkBlobs checks that every blob that the restored records refer to is on disk. A blob is stored under the SHA-256
// of its content, so one that has changed on the way is missing.
func (d Dir) checkBlobs(c *state.Controller) error {
	restored, err := c.Backup()
	if err != nil {
		return err
	}
	for _, sum := range restored.Blobs {
		if _, err := os.Stat(filepath.Join(d.path("blobs"), sum)); err != nil {
			return fmt.Errorf("the backup has no intact copy of %s%s, which its records need", backup.BlobsDir, sum)
		}
	}
	return nil
}

func (d Dir) restoreLogs(from *backup.Archive) error {
	modelLogs, err := logs.Open(d.path("logs"), maxLogSize)
	for _, model := range from.Under(backup.LogsDir) {
		if err == nil {
			err = from.Read(backup.LogsDir+model, func(r io.Reader) error { return modelLogs.Prepend(model, r) })
		}
	}
	return err
}

// CheckPort returns an error if a stopped controller could not listen on its API port.
func (d Dir) CheckPort() error {
	a, err := agent.Open(string(d))
	if err != nil {
		return err
	}
	listener, err := net.Listen("tcp",
		cmp.Or(a.Config().APIListen, apiserver.ListenAddress(a.Config().APIAddresses[0])))
	if err != nil {
		return fmt.Errorf("the controller needs the port that its agents know: %w", err)
	}
	return listener.Close()
}
