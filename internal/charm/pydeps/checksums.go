package pydeps

import (
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/plenum-agents/plenum/internal/base/files"
)

// checksumsFile is in each environment, and lists its files as they were installed.
const checksumsFile = ".plenum-checksums.json"

// checksums has the CRC-32 of each file, by its path in the environment.
type checksums map[string]uint32

func recordChecksums(venv string) error {
	sums := checksums{}
	err := fs.WalkDir(os.DirFS(venv), ".", func(name string, file fs.DirEntry, err error) error {
		if err == nil && file.Type().IsRegular() {
			sums[name], err = checksum(filepath.Join(venv, name))
		}
		return err
	})
	if err != nil {
		return err
	}
	return files.WriteJSON(filepath.Join(venv, checksumsFile), sums)
}

// verify returns an error if an installed file is missing or has changed. It ignores files that were added later,
// and accepts an environment from an earlier agent, which has no checksums.
func verify(venv string) error {
	sums, _, err := files.ReadJSON[checksums](filepath.Join(venv, checksumsFile))
	if err != nil {
		return err
	}
	for name, want := range sums {
		path := filepath.Join(venv, name)
		got, err := checksum(path)
		if err != nil {
			return err
		}
		if got != want {
			return fmt.Errorf("%s has changed since it was installed", path)
		}
	}
	return nil
}

func checksum(path string) (uint32, error) {
	file, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer file.Close()
	hash := crc32.NewIEEE()
	_, err = io.Copy(hash, file)
	return hash.Sum32(), err
}
