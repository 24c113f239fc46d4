package api

import (
	"context"
	"iter"
	"time"
)

// UndertakerClient has the calls that remove a model.
type UndertakerClient struct{ *Conn }

// Undertaker returns the calls that remove the model.
func (c *Conn) Undertaker() UndertakerClient { return UndertakerClient{c} }

// Teardown is the progress of a model's removal. A dying model is being emptied. A dead model has only its cloud
// resources and its records left to remove.
type Teardown struct {
	Life Life `json:"life"`

	// ForceAt is when to stop waiting for hooks, agents and the cloud. Zero means never.
	ForceAt time.Time `json:"force-at,omitzero"`

	// Remaining counts the applications, units and machines that a dying model waits for.
	Remaining int `json:"remaining,omitempty"`
}

// WatchTeardown watches the progress of the model's removal.
func (c UndertakerClient) WatchTeardown(ctx context.Context) iter.Seq2[Teardown, error] {
	return watch(ctx, c.Conn, undertakerWatchTeardown)
}

// Teardown reads the progress of the model's removal.
func (c UndertakerClient) Teardown(ctx context.Context) (Teardown, error) {
	return get(ctx, c.Conn, undertakerTeardown)
}

// Dismantle begins to remove everything in a dying model, and marks the model as dead once nothing is left to wait for.
// With force, it does not wait.
func (c UndertakerClient) Dismantle(ctx context.Context, force bool) error {
	return send(ctx, c.Conn, undertakerDismantle, force)
}

// FailTeardown records, in the model's status, why its removal is stuck.
func (c UndertakerClient) FailTeardown(ctx context.Context, message string) error {
	return send(ctx, c.Conn, undertakerFailTeardown, message)
}

// RemoveModel deletes a dead model. The controller keeps the list of what is left behind.
func (c UndertakerClient) RemoveModel(ctx context.Context, leftBehind []string) error {
	return send(ctx, c.Conn, undertakerRemoveModel, leftBehind)
}
