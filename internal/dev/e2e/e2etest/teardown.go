package e2etest

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

func (c *Controller) tearDown() {
	if c.t.Failed() {
		c.dump()
	}
	if err := c.destroy(); err != nil {
		c.t.Error(err)
	}
}

// destroy destroys the home and its controllers. A data race, or anything left behind, is an error.
func (c *Controller) destroy() error {
	defer os.RemoveAll(c.root)
	var errs []error
	controllers, _ := os.ReadDir(filepath.Join(c.Home, "controllers"))
	for _, entry := range controllers {
		_, err := c.Try("destroy-controller", entry.Name(), "--no-prompt", "--destroy-all-models", "--force")
		errs = append(errs, err)
	}
	return errors.Join(append(errs, c.races(), c.leftovers())...)
}

// WantNothingLeft fails the test if the home has a file or a process.
func (c *Controller) WantNothingLeft() {
	c.t.Helper()
	c.must(c.leftovers())
}

func (c *Controller) leftovers() error {
	var errs []error
	for _, dir := range []string{c.Home, c.tmp()} {
		if left, _ := os.ReadDir(dir); len(left) > 0 {
			errs = append(errs, fmt.Errorf("%s still has %v", dir, left))
		}
	}
	if left := c.processes(); len(left) > 0 {
		errs = append(errs, fmt.Errorf("processes are still running: %q", left))
	}
	return errors.Join(errs...)
}

// races returns the data races that any plenumd of this home has reported.
func (c *Controller) races() (err error) {
	reports, _ := filepath.Glob(filepath.Join(c.root, "race.*"))
	for _, path := range reports {
		report, _ := os.ReadFile(path)
		err = errors.Join(err, fmt.Errorf("plenumd has a data race:\n%s", report))
	}
	return err
}

// processes returns the command lines of the processes whose environment is from this home.
func (c *Controller) processes() (commands []string) {
	environments, _ := filepath.Glob("/proc/[0-9]*/environ")
	for _, path := range environments {
		if env, _ := os.ReadFile(path); bytes.Contains(env, []byte(c.root+"/")) {
			command, _ := os.ReadFile(filepath.Join(filepath.Dir(path), "cmdline"))
			commands = append(commands, strings.ReplaceAll(string(command), "\x00", " "))
		}
	}
	return commands
}

// dump logs the model's status, and the end of each agent's log.
func (c *Controller) dump() {
	for _, args := range [][]string{{"status"}, {"engine", "why"}} {
		output, err := c.Try(args...)
		c.t.Logf("plenum %s (%v):\n%s", strings.Join(args, " "), err, output)
	}
	_ = filepath.WalkDir(c.Home, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && (entry.Name() == "agent.log" || entry.Name() == "parent.log") {
			text, _ := os.ReadFile(path)
			c.t.Logf("%s:\n%s", path, text[max(0, len(text)-8<<10):])
		}
		return nil
	})
}
