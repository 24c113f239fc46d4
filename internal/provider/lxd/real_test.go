//go:build real

package lxd_test

import (
	"testing"

	"github.com/plenum-agents/plenum/agent/provider/providertest"
	"github.com/plenum-agents/plenum/internal/provider/lxd"
	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

func TestRealProvider(t *testing.T) {
	lxdtest.Run(t, func(d *lxdtest.Daemon) {
		t.Run("conforms", func(t *testing.T) {
			before := d.Inventory(t)
			providertest.Suite{Provider: lxd.Provider{}, Settings: map[string]string{"image": lxdtest.Busybox}}.Run(t)
			if after := d.Inventory(t); after != before {
				t.Errorf("LXD had\n%s\nand now has\n%s", before, after)
			}
		})
	})
}
