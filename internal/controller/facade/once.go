package facade

import (
	"context"
	"fmt"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// changeKeys gives each change of a call its own key, derived from the call's. See [rpc.WithOnce].
type changeKeys struct {
	prefix string
	used   int
}

type changeKeysKey struct{}

// withChangeKeys prepares the keys for a call. Only the user's calls have any, so an agent cannot fill the store
// with receipts.
func (s *Session) withChangeKeys(ctx context.Context, name rpc.Name) context.Context {
	key := rpc.OnceKey(ctx)
	if key == "" || s.role() != modelUser {
		return ctx
	}
	return context.WithValue(ctx, changeKeysKey{}, &changeKeys{prefix: key + " " + name.String()})
}

// nextChangeKey returns the key for the call's next change, or "" if the call has no key.
func nextChangeKey(ctx context.Context) string {
	keys, found := ctx.Value(changeKeysKey{}).(*changeKeys)
	if !found {
		return ""
	}
	keys.used++
	return fmt.Sprint(keys.prefix, " ", keys.used)
}
