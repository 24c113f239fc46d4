// Package introspect lets tools look into a running agent, with no controller.
//
// A [Server] listens on a unix socket that only its owner can use, and a [Client]
// talks to it. [Find] gives the socket of the agent that runs in a directory. The
// socket speaks plain HTTP, so curl works too:
//
//	GET  /report                     the snapshot as JSON, with the workers' reports
//	GET  /graph?format=F&reduced=1   the graph; see package graph
//	GET  /why?manifold=M             the chain to the root cause; without M, all root causes
//	GET  /history                    the recent events, as lines of JSON
//	GET  /events                     the same, and then each new event
//	GET  /stacks?manifold=M          the goroutines of M; without M, all
//	GET  /recording                  the flight recording, as a zip file
//	GET  /bug-report                 the same, with the snapshot, stacks, metrics, log and crash dumps
//	POST /bounce?manifold=M          restart M
//	GET  /debug/pprof/NAME           profiles, labelled by engine and manifold
//
// All but the last take engine=NAME, to address a nested engine.
//
// The server also listens on TCP, where it changes nothing and gives no error text:
//
//	GET /metrics   for Prometheus; with compact=true, only a few series for each healthy nested engine
//	GET /healthz   200 while the engine answers, and no worker has missed its heartbeat
//	GET /readyz    200 while every manifold is started, finished, gated on purpose or optional
package introspect
