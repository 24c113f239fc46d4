package uniter

import (
	"fmt"
	"os"

	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// storage returns the unit's storage as a hook sees it: with the instance that it
// is about, whether that is coming or going.
func (u *uniter) storage(h plan.Hook) tools.Storage {
	attached := u.state.Storage
	if h.Kind == plan.StorageAttached {
		attached = u.state.AfterHook(h).Storage
	}
	return tools.Storage{Dir: u.path("storage"), Attached: attached, Hook: h.Storage}
}

// makeStorage makes the directory that a hook is about to announce. It stays, even
// once detached, until the unit's own directory is removed: a refresh loses no data.
func (u *uniter) makeStorage(h plan.Hook) error {
	if h.Kind != plan.StorageAttached {
		return nil
	}
	if err := os.MkdirAll(u.storage(h).Location(h.Storage), 0o755); err != nil {
		return fmt.Errorf("cannot make the storage %s: %w", h.Storage, err)
	}
	return nil
}
