// Package hosts is the work that the client does on hosts itself, because it needs the user's SSH keys or because
// no controller is running. It runs plenumd on this host, and uses ssh and lxc for other hosts.
//
// Each operation takes plain options, and tells the user how it is going through a [client.Reporter].
//
//	bootstrap.go   create a controller
//	restore.go     create a controller from a backup
//	swap.go        put a restored controller in the place of the old one, or undo that
//	recover.go     find a controller from its data directory, and write the client's files again
//	ha.go          add and replace a controller's nodes
//	start.go       start a controller that is down, and its local machines
//	destroy.go     remove a controller or a model
//	nodes.go       record a controller's nodes, and remove them from their hosts
//	enrol.go       turn an existing host into a machine
//	release.go     remove the agent from an enrolled host
//	process.go     reach one agent process, here or on another host
//	find.go        list a model's agents, and find one by name
//	restart.go     restart an agent
//	diagnose.go    say why a controller does not answer
//	daemon.go      find and run plenumd
package hosts
