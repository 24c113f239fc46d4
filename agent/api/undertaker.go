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

// Teardown is the model's life. A dying model is being emptied. Of a dead one,
// only its cloud and its records are left to remove.
type Teardown struct {
	Life Life `json:"life"`

	// ForceAt is when to stop waiting for hooks, agents and the cloud. Zero is never.
	ForceAt time.Time `json:"force-at,omitzero"`

	// Remaining counts the applications, units and machines that a dying model waits for.
	Remaining int `json:"remaining,omitempty"`
}

// WatchTeardown follows the model's life.
func (c UndertakerClient) WatchTeardown(ctx context.Context) iter.Seq2[Teardown, error] {
	return watch(ctx, c.Conn, undertakerWatchTeardown)
}

// Teardown reads the model's life.
func (c UndertakerClient) Teardown(ctx context.Context) (Teardown, error) {
	return get(ctx, c.Conn, undertakerTeardown)
}

// Dismantle begins to remove all that a dying model holds, and makes the model dead
// once nothing is left to wait for. With force that is at once.
func (c UndertakerClient) Dismantle(ctx context.Context, force bool) error {
	return send(ctx, c.Conn, undertakerDismantle, force)
}

// FailTeardown shows in the model's status why its removal does not get on.
func (c UndertakerClient) FailTeardown(ctx context.Context, message string) error {
	return send(ctx, c.Conn, undertakerFailTeardown, message)
}

// RemoveModel deletes a dead model. The controller keeps the list of what is left behind.
func (c UndertakerClient) RemoveModel(ctx context.Context, leftBehind []string) error {
	return send(ctx, c.Conn, undertakerRemoveModel, leftBehind)
}
