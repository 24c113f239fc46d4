package home

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	disk "github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/host/remote"
)

// Host says how to reach an enrolled machine without asking the controller.
type Host struct {
	SSH     remote.SSH `json:"ssh"`
	Address string     `json:"address"`
}

// hostFile is keyed by the model and not by its controller, so that the records stay valid after a migration.
func (h Home) hostFile(modelUUID, machine string) string {
	return h.path("hosts", modelUUID, machine+".json")
}

// Hosts returns a model's enrolled machines, by ID.
func (h Home) Hosts(modelUUID string) (map[string]Host, error) {
	entries, err := os.ReadDir(h.path("hosts", modelUUID))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	hosts := map[string]Host{}
	for _, entry := range entries {
		machine, _ := strings.CutSuffix(entry.Name(), ".json")
		if host, found, err := disk.ReadJSON[Host](h.hostFile(modelUUID, machine)); err != nil {
			return nil, err
		} else if found {
			hosts[machine] = host
		}
	}
	return hosts, nil
}

// RecordHost records an enrolled machine.
func (h Home) RecordHost(modelUUID, machine string, host Host) error {
	path := h.hostFile(modelUUID, machine)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return disk.WriteJSON(path, host)
}

// ForgetHost removes the record of an enrolled machine.
func (h Home) ForgetHost(modelUUID, machine string) error {
	err := removeFile(h.hostFile(modelUUID, machine))
	_ = syscall.Rmdir(h.path("hosts", modelUUID)) // Rmdir fails unless the directory is empty
	_ = syscall.Rmdir(h.path("hosts"))
	return err
}
