package controller

import (
	"reflect"
	"testing"

	"github.com/plenum-agents/plenum/internal/controller/backup"
	"github.com/plenum-agents/plenum/internal/controller/state"
	"github.com/plenum-agents/plenum/internal/controller/store"
	"github.com/plenum-agents/plenum/internal/dev/golden"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

func TestStoredFormats(t *testing.T) {
	golden.CheckStored(t, golden.Types{
		"seed.json":      reflect.TypeFor[state.Seed](),
		"peering.json":   reflect.TypeFor[store.Peering](),
		"logs/MODEL.log": reflect.TypeFor[params.LogMessage](),
		"backup.json":    reflect.TypeFor[backup.Manifest](),
	})
}
