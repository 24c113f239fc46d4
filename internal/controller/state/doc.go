// Package state holds the rules of a model. Facades only check access and translate.
//
// A [View] reads a model at one moment. A [Txn] is a View that can also write, and
// [Model.Change] is the one way to get one. A method that acts for an agent takes
// that agent's name first: "0" for a machine, "app/0" for a unit, or [ModelAgent].
//
// Each change stamps the scopes whose agents must look at it, and each reconciler
// reports the stamp that it has handled. That is all that watching a unit and
// waiting for a model rest on; see settle.go.
package state
