package state_test

import (
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/dev/golden"
)

// Stores, backups and migrations all carry these records, so a change to one may need an entry in Conversions.
func TestStoredFormats(t *testing.T) { golden.CheckStored(t, store.Kinds()) }
