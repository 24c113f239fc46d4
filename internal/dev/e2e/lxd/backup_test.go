//go:build real

package lxd_test

import (
	"path/filepath"
	"testing"

	"github.com/plenum-agents/plenum/internal/provider/lxd/lxdtest"
)

func TestRealRestoreKeepsContainers(t *testing.T) {
	t.Parallel()
	lxdtest.Run(t, func(lxd *lxdtest.Daemon) {
		s := bootstrap(t, lxd, lxdtest.Busybox)
		s.Do("deploy", s.charm("app", "", ""))
		file := filepath.Join(s.Scratch, "backup.zip")
		s.Run("create-backup", "--filename", file)
		s.Exec("app/0", "echo kept >/data")
		s.Do("restore-backup", file, "--replace")
		s.wantEqual("the container's data", s.Exec("app/0", "cat /data"), "kept")
	})
}
