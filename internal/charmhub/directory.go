package charmhub

import (
	"archive/zip"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm"
)

// firstOwnRevision is the lowest revision of a user's own build or resource. No published revision comes near it.
const firstOwnRevision = 1_000_000

// ownRevision derives a revision from a file's content. Because no counter is kept, the directory may be read-only, and
// every client, controller node and restored backup agrees on the number.
func ownRevision(f File) int {
	n, _ := strconv.ParseInt(f.SHA256[:15], 16, 64) // it is hex, and fits
	return firstOwnRevision + int(n%(9*firstOwnRevision))
}

// directory is an offline hub. It reads its files afresh for each request.
type directory struct {
	path  string
	cache cache  // keeps what it packs
	url   string // where it is served
}

// build is an archive in an offline hub.
type build struct {
	contents
	revision int
	path     string
	file     File
}

// shelf is all that a directory has under one name.
type shelf struct {
	directory
	name      string
	record    record
	own       []build // the user's, which answer for every channel
	published []build // the highest revision is first
}

// archiveName matches NAME.charm, Juju's NAME_r7.charm and charmcraft's NAME_amd64.charm, and the same for bundles.
var archiveName = regexp.MustCompile(`^([a-z][a-z0-9-]*)(?:_r(\d{1,9})|_.+)?\.(?:charm|bundle)$`)

func (d directory) entries() ([]fs.DirEntry, error) {
	entries, err := os.ReadDir(d.path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the offline hub: %w", err)
	}
	return entries, nil
}

// names returns the sorted names that the directory may have something for.
func (d directory) names() (names []string, err error) {
	entries, err := d.entries()
	for _, entry := range entries {
		name := strings.TrimSuffix(entry.Name(), recordSuffix)
		if match := archiveName.FindStringSubmatch(name); match != nil {
			name = match[1]
		}
		if CheckName(name) == nil {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names), err
}

// open returns what the directory has under a name, or nil for nothing. It packs a source project only if no archive
// of the user's has the name.
func (d directory) open(ctx context.Context, name string) (*shelf, error) {
	s, err := d.openArchives(name)
	if s == nil {
		return nil, err
	}
	if len(s.own) == 0 {
		if err := s.addProject(ctx); err != nil {
			return nil, err
		}
	}
	if len(s.own)+len(s.published) == 0 {
		return nil, nil
	}
	return s, nil
}

// openArchives is open without any packing. It returns nil only for a bad name, or with an error.
func (d directory) openArchives(name string) (*shelf, error) {
	entries, err := d.entries()
	if err != nil || CheckName(name) != nil {
		return nil, err
	}
	s := &shelf{directory: d, name: name}
	if s.record, err = readRecord(d.path, name); err != nil {
		return nil, err
	}
	for _, entry := range entries {
		if err := s.addArchive(entry.Name()); err != nil {
			return nil, err
		}
	}
	slices.SortFunc(s.published, func(a, b build) int { return cmp.Compare(b.revision, a.revision) })
	return s, nil
}

// addArchive adds a file of the directory, if it belongs to the shelf.
func (s *shelf) addArchive(file string) error {
	match := archiveName.FindStringSubmatch(file)
	isNamed := match != nil && match[1] == s.name
	recorded := slices.IndexFunc(s.record.Revisions, func(r savedRevision) bool { return r.File == file })
	if !isNamed && recorded < 0 {
		return nil
	}
	b, err := s.readBuild(filepath.Join(s.path, file))
	switch {
	case err != nil:
		return err
	case recorded >= 0 && s.record.Revisions[recorded].SHA256 == b.file.SHA256:
		saved := s.record.Revisions[recorded]
		b.revision = saved.Revision
		if len(saved.Bases) > 0 { // an old charm has no manifest
			b.bases = saved.Bases
		}
	case isNamed && match[2] == "":
		s.own = append(s.own, b)
		return nil
	case recorded >= 0:
		return fmt.Errorf("%s has changed since it was downloaded: download it again, or name it %s.%s if it is "+
			"your own build", b.path, s.name, b.kind)
	default:
		b.revision, _ = strconv.Atoi(match[2]) // the pattern admits only numbers
	}
	s.published = append(s.published, b)
	return nil
}

func (s *shelf) readBuild(path string) (b build, err error) {
	b.path = path
	if b.file, err = s.describeFile(path); err != nil {
		return b, err
	}
	b.revision = ownRevision(b.file)
	b.contents, err = readContents(path)
	return b, err
}

func (s *shelf) describeFile(path string) (File, error) {
	f, err := measureFile(path)
	f.URL = s.downloadURL(f.SHA256)
	return f, err
}

func (s *shelf) downloadURL(sha256 string) string {
	return s.url + "/download/" + s.name + "/" + sha256
}

// addProject packs the directory that has the shelf's name, if that holds a charm or a bundle.
func (s *shelf) addProject(ctx context.Context) error {
	dir := filepath.Join(s.path, s.name)
	has := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	var pack func(io.Writer) error
	switch {
	case has("bundle.yaml"):
		pack = func(w io.Writer) error { return packBundle(dir, w) }
	case has("charmcraft.yaml") || has("metadata.yaml"):
		pack = func(w io.Writer) error {
			_, err := charm.Packer{FetchLibrary: s.libraryText}.Pack(ctx, dir, w)
			return err
		}
	default:
		if _, err := os.Stat(dir); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		} else if _, linkErr := os.Readlink(dir); err != nil && linkErr == nil {
			return fmt.Errorf("%s is a link to nothing", dir)
		}
		return nil
	}
	path, err := s.cache.add(pack)
	if err != nil {
		return err
	}
	b, err := s.readBuild(path)
	s.own = append(s.own, b)
	return err
}

// packBundle writes the same bytes for the same bundle.yaml and README.md.
func packBundle(dir string, w io.Writer) error {
	archive := zip.NewWriter(w)
	for _, name := range []string{"bundle.yaml", "README.md"} {
		text, err := readText(os.DirFS(dir), name)
		if err == nil && text == "" && name == "bundle.yaml" {
			err = errors.New("bundle.yaml is empty")
		}
		if err != nil {
			return fmt.Errorf("cannot read bundle %s: %w", dir, err)
		}
		file, err := archive.Create(name)
		if err != nil {
			return err
		}
		if _, err := io.WriteString(file, text); err != nil {
			return err
		}
	}
	return archive.Close()
}
