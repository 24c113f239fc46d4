// Package engine runs a graph of workers that depend on each other.
//
// Each worker is declared by a named manifold: the inputs that it needs and a
// way to start it. The engine starts workers after their inputs, restarts them
// with backoff when they fail, restarts their dependents with them, and stops
// them all in order. It schedules the types of
// [github.com/juju/worker/v3/dependency], so any dependency.Manifold runs on it
// unchanged.
//
// # Writing a worker
//
// A worker is a function of a context and its own config. A [Key] names a
// manifold and gives the type of its value, and a wiring function fills in the
// config from keys:
//
//	var Store = engine.Key[*sql.DB]("store")
//
//	dependency.Manifolds{
//		Store.Name(): engine.Provide(Store, engine.Fixed(dsn), openStore),
//		"server": engine.Run(func(in *engine.In) ServerConfig {
//			return ServerConfig{DB: Store.Need(in)}
//		}, serve),
//	}
//
// See [Run], [Serve], [Provide], [Value], [Once] and [Nested]. [Publish] offers a value
// that changes, and [Derive] a part of it. Three decorators apply to any manifold: [Housing]
// makes it wait for flags and fortresses, [Restart] sets its backoff, and [Policy] sets its
// timeouts, its heartbeat and its part in readiness.
//
// # Guarantees
//
//   - A manifold never has two live workers.
//   - A manifold is held until its inputs have settled, so it normally starts
//     once. An input is unsettled while it or an ancestor is held, starting or
//     stopping. A start or a stop holds dependents for at most Config.StartHold.
//   - Before the engine stops a worker it stops that worker's dependents, and
//     theirs. Each has its own time to stop, by default half of Config.StopTimeout.
//   - A worker that blocks or panics harms no other: the engine holds no lock
//     while it calls one, and a panic becomes that manifold's error.
//
// # How a worker ends
//
//	nil                      finished; it runs again when an input changes
//	dependency.ErrMissing    missing; it runs again when an input changes
//	dependency.ErrBounce     it runs again after Config.BounceDelay
//	dependency.ErrUninstall  the manifold is removed
//	a fatal error            the engine shuts down and Wait returns the error
//	any other error          it runs again after a growing delay
//
// # Debugging
//
// [Engine.Why] explains why a manifold is not running, down to the root cause.
// [Engine.Snapshot] and [Engine.Events] give state and history, [Engine.Stacks]
// gives one manifold's goroutines, and [Check] finds mistakes in a graph
// without running it.
//
// # For maintainers
//
// A node is a name in the graph, a spec is the manifold installed under that name, and a run
// is one attempt at it. The files, by job:
//
//	declaring    key, func, live, nest, housing, policy, restart, spec
//	scheduling   engine, install, cycle, node, schedule, order, timers, inbox
//	one attempt  run, context, task, supervise, outcome, backoff
//	for workers  notes, stop, log
//	observing    state, snapshot, capture, report, probe, await, stacks, check
//	explaining   why, causes, trigger, events, eventlog, changes
//
// Locks. Engine.mu guards every node and run. A change is made between begin and commit, and
// commit advances each node that the change has queued. No manifold's code runs under
// Engine.mu, not even an error's Error method. The inbox, the event log and the log queue
// have locks of their own, which may be taken under Engine.mu but never the other way round.
//
// Goroutines. Engine.loop reads the inbox and fires the timers. Each run has a goroutine,
// which calls Start, Wait and the filter. A typed worker's function has its own goroutine,
// so the run's goroutine exits once Start returns, and another calls the filter when the
// function has ended. Kill and Report get a short-lived goroutine each, since they may block.
// The log writer exists only while there is something to write. Engine.pending counts the
// runs and the log writer, and a shutdown is complete when it reaches zero.
//
// States. [State] draws the legal transitions. A node's state is never assigned by hand:
// node.derive works it out from these facts, and Engine.update publishes each change.
//
//	no run, wanted            held, or backoff until notBefore
//	no run, not wanted        node.rest: missing, finished, failed or stopped
//	a run with no worker      starting, or parked
//	a run with a worker       started
//	a run with run.stop set   stopping; it is killed once its latch has no pins
//
// Package internal/proof checks the guarantees above against a model, on random scenarios.
package engine
