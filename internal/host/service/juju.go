package service

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/host/jujufiles"
)

func jujuLinks() jujufiles.Links { return jujufiles.Links{Root: "/", MachineDir: Machine.Dir()} }

// UpdateJujuLinks gives the installed machine agent Juju's paths, and its service Juju's name. It leaves alone whatever
// is not Plenum's, and then returns an error that says so.
func UpdateJujuLinks(ctx context.Context, machine names.Tag) error {
	err := jujuLinks().Update(machine)
	if errors.Is(err, jujufiles.ErrJuju) {
		return errors.Join(err, RemoveJujuLinks())
	}
	alias := filepath.Join(unitDir, "jujud-"+machine.String()+".service")
	if _, statErr := os.Lstat(alias); !errors.Is(statErr, fs.ErrNotExist) || !Machine.HasService() {
		return err
	}
	return errors.Join(err, files.Symlink(Machine.unitFile(), alias), systemctl(ctx, "daemon-reload"))
}

// RemoveJujuLinks undoes UpdateJujuLinks.
func RemoveJujuLinks() error {
	err := jujuLinks().Remove()
	aliases, _ := filepath.Glob(filepath.Join(unitDir, "jujud-machine-*.service")) // the pattern is valid
	for _, alias := range aliases {
		if target, _ := os.Readlink(alias); target == Machine.unitFile() {
			err = errors.Join(err, files.Remove(alias))
		}
	}
	return err
}
