// Package state holds the rules of a controller and its models. Facades only check access and translate, and package
// store only keeps the records.
//
// # Reading and writing
//
// A [Controller] has the records that belong to no model, and returns a [Model] for each model. A [View] is a
// snapshot of one model, which [Read], [Watch] and [Model.Await] provide. A [Txn] is a View that can also write, and
// [Model.Change] provides one. A method that acts for an agent takes that agent's name first, as self: "0" for a
// machine, "app/0" for a unit, or [ModelAgent].
//
// If a change returns an error, none of its writes are committed. So a method may write first and check afterwards.
//
// # Stamps
//
// A scope is a part of a model that some agent must keep up with, such as one unit or one application. A change
// stamps each scope that it affects with the change's revision. Each of an agent's reconcilers reports the latest
// stamp that it has handled. Agents use the stamps to find new work, and `plenum wait` compares them with the
// reports. A missing stamp therefore skips a hook without any error, and [Controller.CheckStamps] finds that in tests.
//
// # Files
//
//	basics        model.go, watch.go, settle.go (stamps and settling), settler.go (for a wait), stamp_check.go
//	controller    controller.go, auth.go, user.go, nodes.go, lease.go (which node runs a model), backup.go,
//	              renewal.go (requests for new certificates)
//	models        models.go, settings.go, teardown.go, annotations.go
//	machines      machine.go, machine_add.go, machine_keep.go, enrol.go, instance.go, profile.go, ingress.go
//	applications  application.go, application_remove.go, scale.go, trust.go, leadership.go
//	files         charm.go, charm_info.go, resource.go, resource_list.go, binaries.go, blobs.go
//	the hub       hub_setting.go, charm_hub.go (its charms, and the channels that applications follow)
//	units         unit.go, uniter.go (a hook's commit), ports.go, metrics.go
//	storage       storage.go, storage_user.go (the operator's calls)
//	actions       action.go, action_prune.go, operation.go
//	agents        agent.go, status.go, upgrade.go, upgrade_controller.go
//	relations     relation.go, membership.go (the units in a relation, and their data)
//	offers        link.go (both ends), offer.go and consumer.go (the offer's end), saas.go (the consumer's end)
//	secrets       secret.go, secret_unit.go, secret_user.go, secret_events.go
//	migration     migration.go (the source), export.go, arrival.go (the target)
//	extensions    extension.go (calls and upgrades), extension_record.go, extension_check.go
//	for clients   fullstatus.go, entities.go, inspect.go, bundle.go, removal_info.go, planning.go, describe.go,
//	              condition.go (for a wait)
//
// Each kind of record is declared in the file for its subject. docs/contributing/checklists.md says how to add one.
//
// # Locks and goroutines
//
// This package has no locks and starts no goroutines. A Controller and a Model are safe for concurrent use. A View or
// a Txn belongs to the callback that received it.
//
// The store runs one model's changes one at a time, under that model's lock, and runs a change again after a
// conflict. So a change's callback must be safe to repeat, must not block, and must not start another change.
//
// # States
//
// Machines, units, applications, relations, saases and models have a life, which only moves forward:
//
//	machine      alive, dying, dead once its agent is done, removed by the provisioner
//	unit         alive, dying, dead once its agent is done, removed by its machine's deployer
//	application  alive, dying, removed with its last unit or relation
//	relation     alive, dying, removed when its last local unit leaves
//	saas         alive, dying, removed once its link and relations have ended
//	model        alive, dying, dead once it is empty, removed by the undertaker
//
// Force, or an agent that never started, skips the waits. For most of these, a destroy method begins a removal, a reap
// method finishes it if nothing remains, and a remove method deletes the records.
//
// Every step of a removal calls MarkRemoval, so that the store refuses it neither for its size nor at the quota.
//
// A migration goes through QUIESCE, IMPORT, VALIDATION, SUCCESS, LOGTRANSFER and REAP, and then the model is replaced
// by a redirect. Before SUCCESS it can instead go to ABORT and then ABORTDONE; see nextPhases. From IMPORT to REAP,
// the model is frozen: Change refuses, and only [Model.ChangeEvenIfFrozen] can write.
package state
