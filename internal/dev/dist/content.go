package main

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"

	"github.com/plenum-agents/plenum/internal/host/binaries"
)

// commands are the programs that a user has on PATH.
var commands = append([]string{"plenum"}, binaries.Programs...)

// entry is a file, or a symbolic link if it has a target.
type entry struct {
	name       string
	content    []byte
	executable bool
	target     string
}

func under(dir string, entries []entry) (moved []entry) {
	for _, e := range entries {
		e.name = path.Join(dir, e.name)
		moved = append(moved, e)
	}
	return moved
}

// programs returns the programs for arch, and the agent's programs for every other
// architecture, so that a controller can run machines of any architecture.
func (r release) programs(built, arch string) (entries []entry, err error) {
	for _, other := range r.archs {
		dir, names := "linux_"+other, binaries.Programs
		if other == arch {
			dir, names = "", commands
		}
		for _, name := range names {
			content, err := os.ReadFile(filepath.Join(built, other, name))
			if err != nil {
				return nil, err
			}
			entries = append(entries, entry{name: path.Join(dir, name), content: content, executable: true})
		}
	}
	return entries, nil
}

// docs returns the manual with its examples, and the licences that must go with the programs.
func (r release) docs() ([]entry, error) {
	deps, err := dependencies(r.source)
	if err != nil {
		return nil, err
	}
	entries := []entry{{name: "THIRD-PARTY-LICENCES", content: licenceTexts(deps)}}

	// Git knows which files are the project's, and which are left over from running an example.
	tracked, err := output(r.source, "git", "ls-files", "-z", "README.md", "docs")
	if err != nil {
		return nil, err
	}
	for name := range strings.SplitSeq(strings.TrimSuffix(tracked, "\x00"), "\x00") {
		e, err := readEntry(os.DirFS(r.source), name)
		if err != nil {
			return nil, err
		}
		entries = append(entries, e)
	}
	return entries, nil
}

func readEntry(source fs.FS, name string) (entry, error) {
	e := entry{name: name}
	info, err := fs.Lstat(source, name)
	switch {
	case err != nil:
	case info.Mode().Type() == fs.ModeSymlink:
		e.target, err = fs.ReadLink(source, name)
	default:
		e.executable = info.Mode()&0o100 != 0
		e.content, err = fs.ReadFile(source, name)
	}
	return e, err
}

func output(dir string, argv ...string) (string, error) {
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), "CGO_ENABLED=0", "GOOS=linux"), os.Stderr
	text, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s %s: %w", argv[0], argv[1], err)
	}
	return string(text), nil
}
