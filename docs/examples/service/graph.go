package main

import (
	"database/sql"
	"net/http"
	"time"

	"github.com/juju/worker/v3/dependency"

	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/flags"
	"github.com/plenum-agents/plenum/workers/childprocess"
	"github.com/plenum-agents/plenum/workers/httpserver"
	"github.com/plenum-agents/plenum/workers/keyed"
	"github.com/plenum-agents/plenum/workers/periodic"
)

var (
	settings   = engine.Key[*engine.Live[Settings]]("settings")
	dbSettings = engine.Key[DatabaseSettings]("db-settings")
	address    = engine.Key[httpserver.Config]("address")
	leaseFile  = engine.Key[string]("lease-file")
	command    = engine.Key[childprocess.Config]("sidecar-command")
	db         = engine.Key[*sql.DB]("db")
	orders     = engine.Key[*Orders]("orders")
	listener   = engine.Key[*httpserver.Server]("listener")
	lease      = engine.Key[*engine.Live[bool]]("lease")
	leader     = engine.Key[engine.Flag]("leader")

	ifLeader = engine.Housing{Flags: []string{leader.Name()}}
	rerun    = engine.Policy{Rerun: true}
	optional = engine.Policy{Optional: true}
	mustRun  = engine.Policy{MustRun: true}
)

func manifolds(opts options) dependency.Manifolds {
	draining, beating := engine.Policy{StopTimeout: opts.drain}, engine.Policy{Heartbeat: opts.heartbeat}
	return dependency.Manifolds{
		// A reload restarts only the workers whose part of the settings has changed.
		settings.Name():   engine.Publish(settings, engine.Fixed(opts.source), watchSettings),
		dbSettings.Name(): engine.Derive(dbSettings, settings, Settings.database),
		address.Name():    engine.Derive(address, settings, Settings.address),
		leaseFile.Name():  engine.Derive(leaseFile, settings, Settings.leaseFile),
		command.Name():    engine.Derive(command, settings, Settings.sidecar),

		db.Name():     engine.Provide(db, dbSettings.Need, openDatabase),
		orders.Name(): rerun.Decorate(engine.Once(orders, db.Need, migrate)),

		listener.Name(): httpserver.Listen(listener, address.Need),
		"api": draining.Decorate(httpserver.Serve(listener, func(in *engine.In) http.Handler {
			return newAPI(settings.Need(in), orders.Need(in))
		})),
		"consumer": beating.Decorate(engine.Run(func(in *engine.In) ConsumerConfig {
			return ConsumerConfig{Settings: settings.Need(in), Orders: orders.Need(in)}
		}, consume)),

		lease.Name():  engine.Publish(lease, leaseFile.Need, holdLease),
		leader.Name(): flags.When(leader, lease, func(held bool) bool { return held }),
		"cleanup": ifLeader.Decorate(periodic.Manifold(func(in *engine.In) periodic.Config {
			return periodic.Config{Job: orders.Need(in).DeleteOld, Period: time.Hour, Jitter: time.Minute}
		})),

		"tenants": optional.Decorate(keyed.Manifold(func(in *engine.In) keyed.Config[Tenant] {
			return keyed.Config[Tenant]{
				Items: keyed.From(settings.Need(in), Settings.tenants), Manifold: reporter(orders.Need(in)),
			}
		})),
		"sidecar": mustRun.Decorate(childprocess.Manifold(command.Need)),
	}
}
