package home

import (
	"reflect"

	"github.com/plenum-agents/plenum/internal/host/remote"
)

// ownKeysFile has a copy of each controller's ownKeys, by the controller's UUID.
const ownKeysFile = "plenum-controllers.yaml"

// ownKeys are the keys in controllers.yaml that only Plenum knows. The juju command drops them whenever it rewrites
// that file, which it does after every login.
type ownKeys struct {
	LocalDir     string     `yaml:"local-dir,omitempty"`
	LXDDir       string     `yaml:"lxd-dir,omitempty"`
	Host         remote.SSH `yaml:"ssh,omitempty"`
	Nodes        []Node     `yaml:"nodes,omitempty"`
	LocalAddress string     `yaml:"local-address,omitempty"`
}

func (k ownKeys) isEmpty() bool { return reflect.ValueOf(k).IsZero() }

func (h Home) copyOwnKeys(controllers map[string]controllerRecord) error {
	copies := file[ownKeys]{ByName: map[string]ownKeys{}}
	for _, record := range controllers {
		if record.UUID != "" && !record.isEmpty() {
			copies.ByName[record.UUID] = record.ownKeys
		}
	}
	return copies.write(h.path(ownKeysFile))
}

// restoreOwnKeys fills in the records that have lost their ownKeys. It ignores a damaged copy, which the next update
// replaces.
func (h Home) restoreOwnKeys(controllers map[string]controllerRecord) {
	var copies file[ownKeys]
	if copies.read(h.path(ownKeysFile)) != nil {
		return
	}
	for name, record := range controllers {
		if record.isEmpty() {
			record.ownKeys = copies.ByName[record.UUID]
			controllers[name] = record
		}
	}
}
