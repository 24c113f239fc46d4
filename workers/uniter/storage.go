package uniter

import (
	"fmt"
	"os"

	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/workers/uniter/internal/plan"
)

// storage returns the unit's storage as a hook sees it. A storage hook sees its own instance as attached, whether the
// instance is being attached or detached.
func (u *uniter) storage(h plan.Hook) tools.Storage {
	attached := u.state.Storage
	if h.Kind == plan.StorageAttached {
		attached = u.state.AfterHook(h).Storage
	}
	return tools.Storage{Dir: u.path("storage"), Attached: attached, Hook: h.Storage}
}

// makeStorage creates the directory for a storage-attached hook. The directory stays, even after it is detached, until
// the unit's own directory is removed, so that a refresh loses no data.
func (u *uniter) makeStorage(h plan.Hook) error {
	if h.Kind != plan.StorageAttached {
		return nil
	}
	if err := os.MkdirAll(u.storage(h).Location(h.Storage), 0o755); err != nil {
		return fmt.Errorf("cannot make the storage %s: %w", h.Storage, err)
	}
	return nil
}
