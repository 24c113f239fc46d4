package e2etest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Files are the files of a charm, by path.
type Files map[string]string

// prelude starts every test charm's dispatch. It records the hook, and gives the
// script $hook, $scratch, and a way to wait for the test.
const prelude = `#!/bin/sh
set -eu
scratch='%s'
hook=${JUJU_DISPATCH_PATH#*/}
echo "$hook${JUJU_REMOTE_UNIT:+ $JUJU_REMOTE_UNIT}" >>"$scratch/hooks-$(echo "$JUJU_UNIT_NAME" | tr / -)"
pause() { touch "$scratch/$1.reached"; until [ -e "$scratch/$1" ]; do sleep 0.02; done; }
`

// Charm writes a shell charm and returns its path. The metadata is the text of metadata.yaml,
// without the name. The script runs for every hook and action; `pause NAME` in it
// waits until the test calls Touch(NAME).
func (c *Controller) Charm(name, metadata, script string, more ...Files) string {
	c.t.Helper()
	dir, err := os.MkdirTemp(c.Scratch, name+"-")
	c.must(err)
	for _, files := range append([]Files{{
		"metadata.yaml": "name: " + name + "\n" + metadata,
		"dispatch":      fmt.Sprintf(prelude, c.Scratch) + script + "\n",
	}}, more...) {
		for path, text := range files {
			path = filepath.Join(dir, path)
			c.must(os.MkdirAll(filepath.Dir(path), 0o700))
			c.must(os.WriteFile(path, []byte(text), 0o700))
		}
	}
	return dir
}

// Hooks returns the hooks that a unit has begun since Hooks was last called for it.
// Each item is the hook's name, followed by a space and the remote unit if the hook has one.
func (c *Controller) Hooks(unit string) []string {
	name := "hooks-" + strings.ReplaceAll(unit, "/", "-")
	all := strings.FieldsFunc(c.Read(name), func(r rune) bool { return r == '\n' })
	fresh := all[c.seen[name]:]
	c.seen[name] = len(all)
	return fresh
}

// WantHooks checks what Hooks returns.
func (c *Controller) WantHooks(unit string, want ...string) {
	c.t.Helper()
	if got := c.Hooks(unit); !slices.Equal(got, want) {
		c.t.Fatalf("%s ran %q, want %q", unit, got, want)
	}
}

// Touch makes a file in Scratch.
func (c *Controller) Touch(name string) {
	c.t.Helper()
	c.must(os.WriteFile(filepath.Join(c.Scratch, name), nil, 0o600))
}

// Remove removes a file from Scratch.
func (c *Controller) Remove(name string) {
	c.t.Helper()
	c.must(os.Remove(filepath.Join(c.Scratch, name)))
}

// Read returns the trimmed text of a file in Scratch, or "" if there is none.
func (c *Controller) Read(name string) string {
	text, _ := os.ReadFile(filepath.Join(c.Scratch, name))
	return strings.TrimSpace(string(text))
}

// AwaitPause waits until a hook has reached `pause name`.
func (c *Controller) AwaitPause(name string) {
	c.t.Helper()
	Eventually(c.t, func() error { return os.Remove(filepath.Join(c.Scratch, name+".reached")) })
}
