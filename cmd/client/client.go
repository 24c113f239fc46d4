// Package client is all of the plenum command, as a library. A program that calls [Main] has every
// command of Plenum's, and those of its extensions.
package client

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"
	"syscall"

	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/internal/cli"
	"github.com/plenum-agents/plenum/internal/extend"
)

// Options are what a program adds to the plenum command. The zero value is plenum itself.
type Options struct {
	// Name is the program's name, for usage lines and shell completion. The default is plenum.
	Name string

	// Extensions add their commands.
	Extensions []*extension.Extension
}

// Main runs the command in os.Args, and exits. A program that is run under the name juju shows Juju's version in
// place of its own. Under the name charmcraft it only packs.
func Main(opts Options) {
	root := cli.New()
	root.Use = cmp.Or(opts.Name, root.Use)
	if filepath.Base(os.Args[0]) == cli.JujuName {
		cli.ActAsJuju(root)
	}
	set, err := extension.NewSet(opts.Extensions...)
	if err == nil {
		err = cli.AddExtensions(root, extend.SetOf(set))
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, "ERROR", err)
		os.Exit(1)
	}

	if filepath.Base(os.Args[0]) == cli.CharmcraftName {
		root = cli.NewCharmcraft()
	}

	// The first signal lets a command tidy up. A second one ends it at once.
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Run(ctx, root, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
