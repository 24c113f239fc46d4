// Package linearizability checks that the store, with its mirror and its batches, behaves as a single copy would.
//
// Its tests run three nodes as processes. Clients read and change records through all the nodes at once, while nodes
// are killed, paused and cut off. Porcupine then looks for an order of the calls that respects real time and explains
// every answer. The package is a module of its own, so that programs that import Plenum do not require porcupine.
//
//	model_test.go    the calls, and what a single copy answers to them
//	node_test.go     a node's process, which serves the calls from its store
//	cluster_test.go  starting, killing and pausing the processes
//	network_test.go  the proxies between the nodes, which can be cut
//	history_test.go  the clients, and the record of their calls
//	faults_test.go   the rounds of faults
package linearizability
