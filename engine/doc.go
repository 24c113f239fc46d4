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
// See [Run], [Provide], [Value], [Once] and [Nested]. [Housing] makes a manifold
// wait for flags and fortresses, and [Restart] gives it its own restart policy.
//
// # Guarantees
//
//   - A manifold never has two live workers.
//   - A manifold is held until its inputs have settled, so it normally starts
//     once. An input is unsettled while it or an ancestor is held, starting or
//     stopping, but never for longer than Config.StartHold in either of the last two.
//   - Before the engine stops a worker it stops that worker's dependents, and
//     theirs. It waits for them for at most half of Config.StopTimeout.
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
package engine
