package agent

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"sync"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// ConfigFile is the name of an agent's config in its data directory.
const ConfigFile = "agent.conf"

// Agent is a data directory and the config in it. It is safe for concurrent use.
type Agent struct {
	dir string

	mu      sync.Mutex
	config  Config
	changed chan struct{}
}

// Create writes a config to dir, making dir if need be, and returns its agent.
func Create(dir string, cfg Config) (*Agent, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	data, saved, err := cfg.marshalAndParse()
	if err == nil {
		err = files.MkdirAll(dir, 0o700)
	}
	if err == nil {
		err = files.WritePrivate(filepath.Join(dir, ConfigFile), data)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot create %s: %w", filepath.Join(dir, ConfigFile), err)
	}
	return &Agent{dir: dir, config: saved, changed: make(chan struct{})}, nil
}

// Open reads the config in dir.
func Open(dir string) (*Agent, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	path := filepath.Join(dir, ConfigFile)
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the agent's config: %w", err)
	}
	cfg, err := parseConfig(path, data)
	if err != nil && !hasNewerFormat(data) {
		err = files.Damaged(err)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot read the agent's config: %w", err)
	}
	return &Agent{dir: dir, config: cfg, changed: make(chan struct{})}, nil
}

// Dir returns the agent's data directory.
func (a *Agent) Dir() string { return a.dir }

// Config returns a copy of the config.
func (a *Agent) Config() Config {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.config.clone()
}

// Changed returns a channel that is closed when the config next changes. Call it
// before Config, so that no change falls between the two.
func (a *Agent) Changed() <-chan struct{} {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.changed
}

// Change edits the config. The edit is on disk before anyone can see it, and if
// it cannot be written nothing changes. So the file can hold the only copy of a
// password that the controller is about to be given.
func (a *Agent) Change(edit func(*Config)) error {
	a.mu.Lock()
	defer a.mu.Unlock()
	next := a.config.clone()
	edit(&next)
	if reflect.DeepEqual(next, a.config) {
		return nil // the comparison below takes a hundred times as long
	}

	data, err := next.Marshal()
	if before, _ := a.config.encode(); err == nil && bytes.Equal(data, before) {
		return nil
	}
	if err == nil {
		err = files.WritePrivate(filepath.Join(a.dir, ConfigFile), data)
	}
	if err != nil {
		return fmt.Errorf("cannot change %s: %w", filepath.Join(a.dir, ConfigFile), err)
	}
	a.config = next.clone()
	close(a.changed)
	a.changed = make(chan struct{})
	return nil
}
