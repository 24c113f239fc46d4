package daemon

import (
	"context"
	"fmt"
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
	if err != nil {
		return nil, fmt.Errorf("cannot find an agent in %s (see --data-dir): %w", dir, err)
	}
	return []enginecmd.Target{{Name: info.Name, Socket: info.Socket}}, nil
}

func (l *locator) Locate(ctx context.Context, name string) (enginecmd.Target, error) {
	found, err := l.All(ctx)
	if err != nil {
		return enginecmd.Target{}, err
	}
	return enginecmd.Target{Name: name, Socket: found[0].Socket, Engine: name}, nil
}
