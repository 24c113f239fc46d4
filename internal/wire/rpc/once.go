package rpc

import "context"

// OnceHeader carries the key of [WithOnce] in an HTTP request.
const OnceHeader = "X-Plenum-Once"

type onceKey struct{}

// WithOnce returns a context whose calls carry a key. The controller makes a call's changes only the first time
// that it sees the key, and gives later calls the same answer. An older controller ignores the key.
func WithOnce(ctx context.Context, key string) context.Context {
	if key == "" {
		return ctx
	}
	return context.WithValue(ctx, onceKey{}, key)
}

// OnceKey returns the key of a handler's call, if it has one.
func OnceKey(ctx context.Context) string {
	key, _ := ctx.Value(onceKey{}).(string)
	return key
}
