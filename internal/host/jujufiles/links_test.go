package jujufiles_test

import (
	"cmp"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/host/jujufiles"
)

var machine = names.NewMachineTag("3")

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// create makes files under root. A path that ends in a slash is a directory.
func create(t *testing.T, root string, paths ...string) {
	t.Helper()
	for _, path := range paths {
		dir, file := filepath.Split(path)
		must(t, os.MkdirAll(filepath.Join(root, dir), 0o755))
		if file != "" {
			must(t, os.WriteFile(filepath.Join(root, path), nil, 0o644))
		}
	}
}

func newHost(t *testing.T, paths ...string) jujufiles.Links {
	l := jujufiles.Links{Root: t.TempDir(), MachineDir: filepath.Join(t.TempDir(), "it's $HOME")}
	create(t, l.Root, append(paths, "usr/bin/", "var/lib/")...)
	create(t, l.MachineDir, "units/unit-web-0/charm/dispatch")
	must(t, jujufiles.WritePrograms(l.MachineDir, "echo"))
	return l
}

// tree lists what is under root, with an @ after each link.
func tree(t *testing.T, root string) (paths []string) {
	must(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type() == fs.ModeSymlink {
			path += "@"
		}
		paths = append(paths, path)
		return err
	}))
	return paths
}

func TestLinksLeadToTheProgramsAndFollowTheUnits(t *testing.T) {
	l := newHost(t)
	must(t, l.Update(machine))
	run := func(program string, args ...string) string {
		output, _ := exec.Command(filepath.Join(l.Root, program), args...).CombinedOutput()
		return strings.TrimSpace(string(output))
	}
	const jujud = "var/lib/juju/tools/machine-3/jujud"
	if got := run(jujud, "version"); !regexp.MustCompile(`^3\.6\.0-[a-z]+-a..64$`).MatchString(got) {
		t.Errorf("the version is %q", got)
	}
	if got := run(jujud, "machine"); !strings.Contains(got, "only the command") {
		t.Errorf("another command printed %q", got)
	}
	if got, want := run("usr/bin/juju-exec", "-u"), "juju-exec --data-dir "+l.MachineDir+" -- -u"; got != want {
		t.Errorf("plenumd got %q, want %q", got, want)
	}

	must(t, os.RemoveAll(filepath.Join(l.MachineDir, "units")))
	create(t, l.MachineDir, "units/unit-db-1/charm/metadata.yaml")
	must(t, l.Update(machine))
	agents := filepath.Join(l.Root, "var/lib/juju/agents")
	_, err := os.Stat(filepath.Join(agents, "unit-db-1/charm/metadata.yaml"))
	if got := tree(t, agents); err != nil || !slices.Equal(got, []string{".", "unit-db-1@"}) {
		t.Errorf("the agents are %q (%v)", got, err)
	}
}

func TestOnlyWhatPlenumMadeIsRemoved(t *testing.T) {
	for name, test := range map[string]struct {
		before, later []string
		problem       string
		links         int // after an update
	}{
		"a clean host":       {links: 3},
		"an empty directory": {before: []string{"var/lib/juju/agents/"}, links: 3},
		"a charm's file":     {later: []string{"var/lib/juju/storage/data"}, links: 3},
		"another juju-exec":  {before: []string{"usr/bin/juju-exec"}, problem: "does not belong", links: 2},
		"Juju":               {before: []string{"var/lib/juju/agents/machine-0/agent.conf"}, problem: "Juju agent"},
		"Juju, later":        {later: []string{"var/lib/juju/tools/machine-0/jujud"}, problem: "Juju agent"},
	} {
		t.Run(name, func(t *testing.T) {
			l := newHost(t, test.before...)
			_ = l.Update(machine) // the second update's result is checked
			create(t, l.Root, test.later...)
			err := l.Update(machine)
			if !strings.Contains(fmt.Sprint(err), cmp.Or(test.problem, "<nil>")) {
				t.Errorf("the update gave %v", err)
			}
			if got := tree(t, l.Root); strings.Count(strings.Join(got, ""), "@") != test.links {
				t.Errorf("want %d links in %q", test.links, got)
			}
			must(t, l.Remove())
			must(t, l.Remove())
			want := tree(t, newHost(t, append(test.before, test.later...)...).Root)
			if got := tree(t, l.Root); !slices.Equal(got, want) {
				t.Errorf("the host has %q, want %q", got, want)
			}
		})
	}
}
