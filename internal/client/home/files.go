package home

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"
	"go.yaml.in/yaml/v3"

	disk "github.com/plenum-agents/plenum/internal/base/files"
)

// unknownKeys are the keys that other clients wrote. They are written back unchanged.
type unknownKeys map[string]yaml.Node

// file is the shape of all three files: a record for each controller.
type file[Record any] struct {
	ByName  map[string]Record `yaml:"controllers"`
	Current string            `yaml:"current-controller,omitempty"` // in controllers.yaml
	Rest    unknownKeys       `yaml:",inline"`
}

type controllerRecord struct {
	UUID      string   `yaml:"uuid"`
	Addresses []string `yaml:"api-endpoints,flow"`
	CACert    string   `yaml:"ca-cert"`
	Cloud     string   `yaml:"cloud,omitempty"`
	ownKeys   `yaml:",inline"`
	Rest      unknownKeys `yaml:",inline"`
}

type accountRecord struct {
	User     string      `yaml:"user"`
	Password string      `yaml:"password,omitempty"`
	Pending  []string    `yaml:"pending-passwords,omitempty"` // newest first; see password.go
	Rest     unknownKeys `yaml:",inline"`
}

type modelsRecord struct {
	ByName  map[string]modelRecord `yaml:"models"`
	Current string                 `yaml:"current-model,omitempty"`
	Rest    unknownKeys            `yaml:",inline"`
}

type modelRecord struct {
	UUID string      `yaml:"uuid"`
	Type string      `yaml:"type,omitempty"`
	Rest unknownKeys `yaml:",inline"`
}

type files struct {
	controllers file[controllerRecord]
	accounts    file[accountRecord]
	models      file[modelsRecord]
}

// read takes no lock. Each file is replaced whole, and controllers.yaml is written
// last and read first, so a controller that it lists is in the others too.
func (h Home) read() (f files, err error) {
	err = errors.Join(
		f.controllers.read(h.path("controllers.yaml")),
		f.accounts.read(h.path("accounts.yaml")),
		f.models.read(h.path("models.yaml")),
	)
	h.restoreOwnKeys(f.controllers.ByName)
	return f, err
}

// update edits the files under a lock on their directory, which leaves no lock file behind.
func (h Home) update(edit func(*files) error) error {
	if err := os.MkdirAll(string(h), 0o700); err != nil {
		return fmt.Errorf("cannot make the client's directory: %w", err)
	}
	lock := flock.New(string(h), flock.SetFlag(os.O_RDONLY))
	if err := lock.Lock(); err != nil {
		return fmt.Errorf("cannot lock %s: %w", h, err)
	}
	defer lock.Close()

	f, err := h.read()
	if err != nil {
		return err
	}
	if err := edit(&f); err != nil {
		return err
	}
	err = errors.Join(
		f.accounts.write(h.path("accounts.yaml")), f.models.write(h.path("models.yaml")),
		h.copyOwnKeys(f.controllers.ByName),
	)
	if err != nil {
		return err
	}
	return f.controllers.write(h.path("controllers.yaml"))
}

func (f *file[Record]) read(path string) error {
	data, err := os.ReadFile(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := yaml.Unmarshal(data, f); err != nil {
		return fmt.Errorf("cannot read %s: %w", path, err)
	}
	if f.ByName == nil {
		f.ByName = map[string]Record{}
	}
	return nil
}

// write saves the file, or removes it if it would be empty.
func (f *file[Record]) write(path string) error {
	if len(f.ByName)+len(f.Rest) == 0 {
		return removeFile(path)
	}
	var data bytes.Buffer
	encoder := yaml.NewEncoder(&data)
	encoder.SetIndent(2)
	if err := encoder.Encode(f); err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return writeFile(path, data.Bytes())
}

// writeFile skips the write and its sync if the file is unchanged, as two of the three files usually are.
func writeFile(path string, data []byte) error {
	if info, err := os.Stat(path); err == nil && info.Mode() == 0o600 {
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, data) {
			return nil
		}
	}
	dir := filepath.Dir(path)
	err := disk.MkdirAll(dir, 0o700)
	if err == nil {
		err = disk.WritePrivate(path, data)
	}
	if err != nil {
		return fmt.Errorf("cannot write %s: %w", path, err)
	}
	return nil
}
