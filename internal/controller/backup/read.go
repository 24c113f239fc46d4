package backup

import (
	"archive/zip"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"strings"
)

const maxManifestSize = 64 << 20

// Archive is an open backup whose checksums have been verified.
type Archive struct {
	Manifest
	entries *zip.ReadCloser
}

// Open opens a backup, and verifies the checksum of every entry.
func Open(path string) (*Archive, error) {
	entries, err := zip.OpenReader(path)
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable && !errors.Is(err, fs.ErrInvalid) {
		return nil, fmt.Errorf("cannot read the backup: %w", err)
	} else if err != nil {
		return nil, fmt.Errorf("%s is not a backup, or is damaged or cut short: %w", path, err)
	}
	a := &Archive{entries: entries}
	switch err = a.Read(manifestName, a.decodeManifest); {
	case a.Format > format:
		err = fmt.Errorf("%s has format %d, and this build reads up to %d: use a newer Plenum", path, a.Format, format)
	case err != nil:
		err = fmt.Errorf("%s is not a backup, or is damaged: %w", path, err)
	default:
		if err = a.verify(); err != nil {
			err = fmt.Errorf("%s is damaged: %w", path, err)
		}
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

func (a *Archive) decodeManifest(r io.Reader) error {
	data, err := io.ReadAll(io.LimitReader(r, maxManifestSize)) // read to the end, so that the CRC is checked
	if err != nil {
		return err
	}
	return json.Unmarshal(data, &a.Manifest)
}

func (a *Archive) verify() error {
	if a.Format < 1 || a.Controller.UUID == "" || len(a.Controller.Addresses) == 0 {
		return errors.New("its manifest names no format or no controller")
	}
	needed := []string{Records}
	for _, name := range Files {
		if name != VaultKey {
			needed = append(needed, FilesDir+name)
		}
	}
	for _, name := range append(needed, slices.Sorted(maps.Keys(a.SHA256))...) {
		if err := a.Read(name, func(r io.Reader) error {
			hash := sha256.New()
			if _, err := io.Copy(hash, r); err != nil || hex.EncodeToString(hash.Sum(nil)) == a.SHA256[name] {
				return err
			}
			return errors.New("it does not match its SHA-256")
		}); err != nil {
			return err
		}
		if err := checkBlobName(name, a.SHA256[name]); err != nil {
			return err
		}
	}
	return nil
}

// Under returns the names of the entries in one of the directories.
func (a *Archive) Under(dir string) (names []string) {
	for _, path := range slices.Sorted(maps.Keys(a.SHA256)) {
		if name, within := strings.CutPrefix(path, dir); within {
			names = append(names, name)
		}
	}
	return names
}

// Read calls read with the content of an entry.
func (a *Archive) Read(name string, read func(io.Reader) error) error {
	entry, err := a.entries.Open(name)
	if err != nil {
		return err
	}
	defer entry.Close()
	if err := read(entry); err != nil {
		return fmt.Errorf("%s: %w", name, err)
	}
	return nil
}

// Close closes the file.
func (a *Archive) Close() { _ = a.entries.Close() }
