// Package binaries describes the programs that an agent runs, and downloads them from
// a controller.
//
// In a directory of binaries, those for the host's architecture are at the top, and
// those for another are in linux_ARCH, which is how `go install` lays them out.
package binaries

import (
	"os"
	"path/filepath"
	"runtime"
	"strings"
)

// The programs.
const (
	Daemon = "plenumd"
	Hook   = "plenum-hook"
)

// Programs are all that an agent needs.
var Programs = []string{Daemon, Hook}

// Set is the programs of one version for one architecture.
type Set struct {
	Version string          `json:"version"`
	Arch    string          `json:"arch"`  // as Go names it
	Files   map[string]File `json:"files"` // by program
}

// File is the content of one program.
type File struct {
	SHA256 string `json:"sha256"`
	Size   int64  `json:"size"`
}

const archPrefix = "linux_"

// Dir returns the directory, at or below dir, that has the binaries for an architecture.
func Dir(dir, arch string) string {
	if arch == runtime.GOARCH {
		return dir
	}
	return filepath.Join(dir, archPrefix+arch)
}

// OtherArchitectures returns the architectures that dir has a plenumd for, apart from the host's.
func OtherArchitectures(dir string) (archs []string) {
	entries, _ := os.ReadDir(dir) // a directory that cannot be listed has none to offer
	for _, entry := range entries {
		arch, named := strings.CutPrefix(entry.Name(), archPrefix)
		if _, err := os.Stat(filepath.Join(dir, entry.Name(), Daemon)); named && err == nil && arch != runtime.GOARCH {
			archs = append(archs, arch)
		}
	}
	return archs
}

// Architectures returns the host's architecture, followed by [OtherArchitectures].
func Architectures(dir string) []string {
	return append([]string{runtime.GOARCH}, OtherArchitectures(dir)...)
}
