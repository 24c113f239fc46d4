// Command daemon keeps short-lived notes, and serves them over HTTP. It shows a
// program built on Plenum; docs/framework/tutorial.md walks through it.
package main

import (
	"flag"
	"net/http"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/workers/httpserver"
	"github.com/plenum-agents/plenum/workers/periodic"
)

var (
	settings = engine.Key[*engine.Live[Settings]]("settings")
	notesDir = engine.Key[string]("notes-dir")
	address  = engine.Key[httpserver.Config]("address")
	store    = engine.Key[*Store]("store")
	listener = engine.Key[*httpserver.Server]("listener")
	backup   = engine.Key[string]("backup")
)

func manifolds(path string, env agent.Env) dependency.Manifolds {
	requests := newRequestCounter(env.Registerer)
	return dependency.Manifolds{
		settings.Name(): engine.Publish(settings, engine.Fixed(path), watchSettings),
		notesDir.Name(): engine.Derive(notesDir, settings, func(s Settings) string { return s.Notes }),
		address.Name():  engine.Derive(address, settings, Settings.address),
		store.Name():    engine.Provide(store, notesDir.Need, openStore),
		listener.Name(): httpserver.Listen(listener, address.Need),
		"server": httpserver.Serve(listener, func(in *engine.In) http.Handler {
			return newHandler(store.Need(in), requests)
		}),

		backup.Name(): engine.Once(backup, wireJob, backUp),
		"expiry": periodic.Manifold(func(in *engine.In) periodic.Config {
			in.After(backup.Name()) // no note is deleted until there is a backup
			return periodic.Config{Job: wireJob(in).expire, Period: time.Minute}
		}),
	}
}

func wireJob(in *engine.In) Job { return Job{Settings: settings.Need(in), Store: store.Need(in)} }

func main() {
	path := flag.String("settings", "settings.json", "the settings file")
	socket := flag.String("socket", "notes.sock", "the debug socket")
	metrics := flag.String("metrics", "", "the address of /metrics (default: a free loopback port)")
	flag.Parse()

	agent.Main(agent.Options{
		Name: "notes", Socket: *socket, MetricsAddress: *metrics,
		Manifolds: func(env agent.Env) dependency.Manifolds { return manifolds(*path, env) },
	})
}
