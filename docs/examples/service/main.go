// Command service takes orders over HTTP, and delivers them from a queue in SQLite. It shows a
// production service built on Plenum; docs/framework/reload.md walks through it.
package main

import (
	"flag"
	"log/slog"
	"os"
	"os/signal"
	"syscall"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
)

// options are the command's flags. Unlike the settings, they cannot be reloaded.
type options struct {
	source           Source
	drain, heartbeat time.Duration
}

func main() {
	reload := make(chan os.Signal, 1)
	signal.Notify(reload, syscall.SIGHUP)

	opts := options{source: Source{Reload: reload}}
	flag.StringVar(&opts.source.Path, "settings", "settings.json", "the settings file, read again on SIGHUP")
	flag.DurationVar(&opts.drain, "drain", 10*time.Second, "how long requests have to finish at a restart")
	flag.DurationVar(&opts.heartbeat, "heartbeat", 30*time.Second, "how long one delivery may take")
	dir := flag.String("dir", "agent", "the directory for the log and crash dumps")
	metrics := flag.String("metrics", "", "the address of /metrics and the probes (default: a free loopback port)")
	flag.Parse()

	agent.Main(agent.Options{
		Name: "orders", Dir: *dir, MetricsAddress: *metrics,
		Slog:      slog.New(slog.NewTextHandler(os.Stderr, nil)),
		Manifolds: func(agent.Env) dependency.Manifolds { return manifolds(opts) },
	})
}
