package state

import (
	"context"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// Await calls check now, and whenever what it read has changed, until it is done or fails.
func (m *Model) Await(ctx context.Context, check func(View) (done bool, err error)) error {
	return m.records.Await(ctx, func(r *store.Reader) (bool, error) { return readIfModelExists(r, check) })
}

// Poll is Await for an RPC call that is safe to repeat. Instead of waiting, it returns an [rpc.Later].
func (m *Model) Poll(ctx context.Context, check func(View) (done bool, err error)) error {
	return polling(m.records)(ctx, func(r *store.Reader) (bool, error) { return readIfModelExists(r, check) })
}

// Watch calls read on the model and returns the result, or an [rpc.Later] while the result has the given digest.
func Watch[T any](ctx context.Context, m *Model, digest string, read func(View) (T, error)) (rpc.Box[T], error) {
	return watch(ctx, polling(m.records), digest, func(r *store.Reader) (T, error) {
		return readIfModelExists(r, read)
	})
}

// awaiter is either [store.Partition.Await] or the result of polling.
type awaiter func(context.Context, func(*store.Reader) (done bool, err error)) error

func polling(p *store.Partition) awaiter {
	return func(ctx context.Context, check func(*store.Reader) (bool, error)) error {
		stale, err := p.Check(ctx, check)
		if stale != nil {
			return rpc.Later{Until: stale}
		}
		return err
	}
}

func watch[T any](
	ctx context.Context, await awaiter, digest string, read func(*store.Reader) (T, error),
) (box rpc.Box[T], err error) {
	err = await(ctx, func(r *store.Reader) (bool, error) {
		value, err := read(r)
		if err != nil {
			return false, err
		}
		data, err := json.Marshal(value)
		sum := sha256.Sum256(data)
		if now := base64.RawURLEncoding.EncodeToString(sum[:12]); now != digest {
			box = rpc.Box[T]{Value: value, Digest: now}
		}
		return box.Digest != "", err
	})
	return box, err
}
