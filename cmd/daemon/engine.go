package daemon

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/inspect/enginecmd"
)

// engineCommand is `plenum engine` for the agent on this host.
func engineCommand() *cobra.Command {
	var l locator
	cmd := enginecmd.New(&l, enginecmd.Extras{})
	cmd.PersistentFlags().StringVar(&l.dir, "data-dir", "",
		"the agent's data directory (default: the one that this program is installed in)")
	return cmd
}

// locator finds the agent in one data directory, and the engines nested in it.
type locator struct{ dir string }

func (l *locator) All(context.Context) ([]enginecmd.Target, error) {
	dir := l.dir
	if dir == "" {
		self, err := os.Executable()
		if err != nil {
			return nil, err
		}
		dir = filepath.Dir(filepath.Dir(self))
	}
	info, err := introspect.Find(dir)
	if err == nil {
		return []enginecmd.Target{{Name: info.Name, Socket: info.Socket}}, nil
	}
	err = fmt.Errorf("cannot find an agent in %s (see --data-dir): %w", dir, err)
	if !errors.Is(err, introspect.ErrNotRunning) {
		return nil, err
	}
	files := func(context.Context) (fs.FS, error) { return os.DirFS(dir), nil }
	return []enginecmd.Target{{Name: dir, Down: err, Files: files}}, nil
}

func (l *locator) Locate(ctx context.Context, name string) (enginecmd.Target, error) {
	found, err := l.All(ctx)
	if err != nil {
		return enginecmd.Target{}, err
	}
	target := found[0]
	target.Name, target.Engine = name, name
	return target, nil
}
