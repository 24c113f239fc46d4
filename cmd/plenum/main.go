// Command plenum is the client: it starts controllers, deploys charms and inspects agents.
package main

import (
	"context"
	"os"
	"os/signal"
	"syscall"

	"github.com/plenum-agents/plenum/internal/cli"
)

func main() {
	// The first signal lets a command tidy up. A second one ends it at once.
	signals := []os.Signal{os.Interrupt, syscall.SIGTERM}
	if !signal.Ignored(syscall.SIGHUP) { // as it is under nohup
		signals = append(signals, syscall.SIGHUP)
	}
	ctx, stop := signal.NotifyContext(context.Background(), signals...)
	context.AfterFunc(ctx, stop)
	os.Exit(cli.Main(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr))
}
