package facade

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// These methods let the user end, on the target, a migration whose source is lost.

// sourceTimeout is how long a source has to show that it is not lost.
const sourceTimeout = 10 * time.Second

func addArrivals(t table) {
	handle(t, params.ListArrivals, controllerUser, listArrivals)
	handle(t, params.CompleteArrival, controllerUser, completeArrival)
	handle(t, params.DiscardArrival, controllerUser, discardArrival)
}

func listArrivals(_ context.Context, s *Session, _ rpc.None) (params.Arrivals, error) {
	arrivals, err := s.State.Arrivals()
	return params.Arrivals{Models: arrivals}, err
}

func completeArrival(ctx context.Context, s *Session, a api.Arrival) (none rpc.None, err error) {
	if _, err := s.State.Model(a.ModelUUID); err == nil {
		return none, nil // an earlier call, or the source, has completed it
	}
	model, found, err := s.arrival(a)
	switch {
	case err != nil:
		return none, err
	case !found:
		return none, fmt.Errorf("the arriving model is %w: its migration has been aborted or begun again", rpc.NotFound)
	case !model.Whole:
		return none, refuse("only a part of the model has arrived, so it can only be discarded")
	}
	switch owner, err := s.askSource(ctx, model); {
	case err != nil:
		return none, err
	case owner == ownedBySource:
		return none, errSourceAnswers
	case owner == ownedByAnother:
		return none, refuse("the source has since moved the model to another controller, so discard this copy")
	}
	return none, s.State.Activate(ctx, a)
}

func discardArrival(ctx context.Context, s *Session, a api.Arrival) (none rpc.None, err error) {
	if _, err := s.State.Model(a.ModelUUID); err == nil {
		return none, refuse("the model has arrived, and this controller runs it")
	}
	model, found, err := s.arrival(a)
	if err != nil || !found {
		return none, err
	}
	switch owner, err := s.askSource(ctx, model); {
	case err != nil:
		return none, err
	case owner == ownedBySource:
		return none, errSourceAnswers
	case owner == ownedByTarget:
		return none, refuse("the source has handed the model over to this controller, so this copy is the only one")
	}
	return none, s.State.DiscardImport(ctx, a)
}

var errSourceAnswers = refuse("the source still answers, and it ends the migration by itself; " +
	"if it cannot, stop all its nodes for good and try again")

func refuse(message string) error { return &rpc.Error{Code: rpc.NotValid, Message: message} }

func (s *Session) arrival(a api.Arrival) (_ params.ArrivingModel, found bool, err error) {
	all, err := s.State.Arrivals()
	i := slices.IndexFunc(all, func(m params.ArrivingModel) bool { return m.Arrival == a })
	if i < 0 {
		return params.ArrivingModel{}, false, err
	}
	return all[i], true, nil
}

// ownership is what a migration's source says of the model.
type ownership int

const (
	ownerUnknown ownership = iota // the source does not answer, or does not know the model
	ownedBySource
	ownedByTarget
	ownedByAnother
)

// askSource needs no credentials, because a controller redirects a login to a model that it has handed over before
// it checks the password.
func (s *Session) askSource(ctx context.Context, model params.ArrivingModel) (ownership, error) {
	own, err := s.State.UUID()
	if err != nil || model.Source.UUID == "" { // a source of the first release does not say where it is
		return ownerUnknown, err
	}
	dialCtx, cancel := context.WithTimeout(ctx, sourceTimeout)
	defer cancel()
	conn, err := rpc.Dial(dialCtx, rpc.Target{
		Addresses: model.Source.Addresses, CACert: model.Source.CACert, ModelUUID: model.ModelUUID, Tag: "machine-0",
	})
	if err == nil {
		conn.Close()
		return ownedBySource, nil
	}
	redirect, moved := errors.AsType[*rpc.Redirect](err)
	_, answered := errors.AsType[*rpc.Error](err)
	switch {
	case moved && redirect.UUID == own:
		return ownedByTarget, nil
	case moved:
		return ownedByAnother, nil
	case answered && !errors.Is(err, rpc.ModelNotFound):
		return ownedBySource, nil
	}
	return ownerUnknown, ctx.Err()
}
