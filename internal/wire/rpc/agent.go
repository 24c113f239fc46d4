package rpc

import (
	"context"
	"iter"
)

// AgentCall is a [Method] of the agents' API, where the argument and the result each travel in a [Box].
type AgentCall[P, R any] Name

// Boxed returns the method as it is on the wire.
func (m AgentCall[P, R]) Boxed() Method[Box[P], Box[R]] { return Method[Box[P], Box[R]](m) }

// Call calls the method.
func (m AgentCall[P, R]) Call(ctx context.Context, c *Client, arg P) (R, error) {
	result, err := m.Boxed().Call(ctx, c, Box[P]{Value: arg})
	return result.Value, err
}

// AgentWatch is like an [AgentCall], but replies only once the result's digest differs from the request's.
type AgentWatch[P, R any] Name

// Boxed returns the method as it is on the wire.
func (m AgentWatch[P, R]) Boxed() Method[Box[P], Box[R]] { return Method[Box[P], Box[R]](m) }

// Watch yields the current result, and then each different result. It ends by yielding an error.
func (m AgentWatch[P, R]) Watch(ctx context.Context, c *Client, arg P) iter.Seq2[R, error] {
	return func(yield func(R, error) bool) {
		seen := Box[P]{Value: arg}
		for {
			next, err := m.Boxed().Call(ctx, c, seen)
			if !yield(next.Value, err) || err != nil {
				return
			}
			seen.Digest = next.Digest
		}
	}
}
