// Command daemon keeps short-lived notes, and serves them over HTTP. It shows a
// program built on Plenum; docs/framework/tutorial.md walks through it.
package main

import (
	"flag"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags/gate"
)

var (
	settings   = engine.Key[Settings]("settings")
	store      = engine.Key[*Store]("store")
	backupGate = engine.Key[*gate.Lock]("backup-gate")
	backedUp   = engine.Key[engine.Flag]("backed-up")

	ifBackedUp = engine.Housing{Flags: []string{backedUp.Name()}}
)

func manifolds(path string, env agent.Env) dependency.Manifolds {
	return dependency.Manifolds{
		settings.Name(): engine.Provide(settings, engine.Fixed(path), watchSettings),
		store.Name():    engine.Provide(store, settings.Need, openStore),
		"server": engine.Run(func(in *engine.In) ServerConfig {
			return ServerConfig{Address: settings.Need(in).Listen, Store: store.Need(in), Metrics: env.Registerer}
		}, serve),

		// No note is deleted until there is a backup.
		backupGate.Name(): gate.Manifold(backupGate, nil),
		backedUp.Name():   gate.Flag(backedUp, backupGate),
		"backup": engine.Run(func(in *engine.In) BackupConfig {
			return BackupConfig{Dir: settings.Need(in).Backups, Store: store.Need(in), Done: backupGate.Opens(in)}
		}, backUp),
		"expiry": ifBackedUp.Decorate(engine.Run(func(in *engine.In) ExpiryConfig {
			return ExpiryConfig{Keep: settings.Need(in).Keep, Store: store.Need(in)}
		}, expire)),
	}
}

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
