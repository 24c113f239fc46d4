// Package store keeps the controller's records in an embedded etcd. It knows nothing of what they mean: the rules
// are in package state.
//
// # Records and partitions
//
// A record is a JSON value of a registered [Kind], under the key PARTITION/KIND/ID. There is one [Partition] for
// each model, and one for the controller. A single etcd watch copies every key into memory, and that copy is the
// mirror. [Partition.View] reads an immutable snapshot of the mirror, and [Partition.Await] waits for the keys that
// it read to change. Neither makes a request to etcd.
//
// [Partition.Update] makes a change. A partition has a head key, which every change compares and advances. So the
// changes to a partition are serial, and the records that a change has read are still current when it commits.
// Changes that queue up behind one transaction are committed together in the next. A removal that is too large
// for one transaction goes through a journal, and readers still see it as one change.
//
// Each node of a controller is a member of one etcd cluster, and has its own mirror. A mirror can be behind, so a
// caller that must see every acknowledged change calls [Store.Sync] first.
//
// Five kinds of key are in no partition: the store's format, journals, claims, sessions and marks.
//
// # Files
//
//	store.go      Run, which starts and stops etcd and the goroutines
//	kind.go       Kind, Reader and Writer: typed access to records
//	partition.go  View and Update
//	batch.go      several changes in one transaction
//	writes.go     the operations of a transaction
//	journal.go    one removal in several transactions
//	claim.go      fairness between nodes that write to the same partition
//	await.go      waiting for records to change
//	follow.go     repeating only the work that a change concerns
//	mirror.go     the snapshots in memory, and their waiters
//	replica.go    the working copy from which snapshots are made
//	quorum.go     elections, Sync, and the errors for a node that cannot serve
//	session.go    which nodes are up, and the marks that they publish
//	members.go    adding, promoting and removing etcd members
//	format.go     the format's version, and conversions between formats
//	quota.go      what a full store refuses
//	space.go      compaction and defragmentation
//	dump.go       the whole store as a stream, for backups
//	raw.go        untyped records, for moving a partition to another store
//	log.go        etcd's log
//
// # Locks
//
// Partition.lock is held while a change's edit function runs, and while a batch commits. So an edit function must
// not block, and must not call Update. It may also run more than once, so it must be safe to repeat.
//
// mirror.mu guards the latest snapshot and the waiters. It may be taken while Partition.lock is held, and never the
// other way round. No caller's code runs under it. A snapshot needs no lock, because its records never change.
//
// # Goroutines
//
// The goroutine that calls [Run] follows the etcd watch, and is the only one that advances the mirror. Run starts
// four more goroutines, and waits for them before it returns. They stop the store if etcd stops, track elections,
// reclaim space, and call the opened callback. Updates have no goroutine of their own: one of the callers whose
// changes are in a batch commits it.
//
// # States
//
// A store is starting until Run calls opened, and is then open until Run returns. It cannot be restarted. An open
// store can always be read, but it refuses growth with [ErrFull] while it is near its quota, and all writes with
// [ErrUnavailable] while it has no majority. A write that fails with ErrUnavailable may still have been made.
//
// A partition has at most one open batch. The batch ends in one of three ways:
//
//	committed   the mirror has the changes, and each Update returns its own result
//	conflicted  a head changed first, nothing was written, and each Update runs its edit again
//	failed      each Update whose change was in the batch returns the error
//
// A node is either alone, with no listener for peers, or a member of a cluster. It stops being alone only by a
// restart of its store. A new member is a learner until [Store.Promote] makes it a voter.
package store
