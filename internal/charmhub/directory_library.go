package charmhub

import (
	"archive/zip"
	"context"
	"encoding/json"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm"
)

var libraryPatch = regexp.MustCompile(`(?m)^LIBPATCH\b[^=\n]*=\s*(\d{1,9})`)

// libraries returns the libraries that a charm publishes, best first. They are in the lib directory of the hub itself,
// of the charm's source project, and of its archives. Nothing is packed, because packing may need these libraries.
func (d directory) libraries(name string) ([]library, error) {
	s, err := d.openArchives(name)
	if s == nil {
		return nil, err
	}
	places := []fs.FS{os.DirFS(d.path)}
	for i, builds := range [][]build{s.own, s.published} {
		for _, b := range builds {
			archive, err := zip.OpenReader(b.path)
			if err != nil {
				return nil, err
			}
			defer archive.Close()
			places = append(places, archive)
		}
		if i == 0 {
			places = append(places, os.DirFS(filepath.Join(d.path, name)))
		}
	}
	var all []library
	for _, place := range places {
		found, err := librariesIn(place, name)
		if err != nil {
			return nil, err
		}
		all = append(all, found...)
	}
	return all, nil
}

func librariesIn(fsys fs.FS, owner string) (found []library, err error) {
	files, _ := fs.Glob(fsys, "lib/charms/"+strings.ReplaceAll(owner, "-", "_")+"/v*/*.py") // the pattern is good
	for _, file := range files {
		l := library{Charm: owner, Name: strings.TrimSuffix(path.Base(file), ".py")}
		if l.API, err = strconv.Atoi(path.Base(path.Dir(file))[1:]); err != nil || l.Name == "__init__" {
			continue
		}
		if l.Content, err = readText(fsys, file); err != nil {
			return nil, err
		}
		if match := libraryPatch.FindStringSubmatch(l.Content); match != nil {
			l.Patch, _ = strconv.Atoi(match[1]) // the pattern admits only numbers
		}
		l.ID, l.Hash = hashText(owner + "." + l.Name)[:32], hashLibrary(l.Content)
		found = append(found, l)
	}
	return found, nil
}

// libraryText fetches a library for a source project in the directory.
func (d directory) libraryText(_ context.Context, lib charm.Library) (string, error) {
	all, err := d.libraries(lib.Charm)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(all, libraryQuery{lib.Charm, lib.Name, &lib.API, lib.Patch}.matches)
	if i < 0 {
		return "", fmt.Errorf("library %s not found in the offline hub %s", lib, d.path)
	}
	return all[i].Content, nil
}

func (d directory) listLibraries(r *http.Request) (libraryReply, error) {
	var queries []libraryQuery
	if err := json.NewDecoder(r.Body).Decode(&queries); err != nil {
		return libraryReply{}, badArgument(err)
	}
	reply := libraryReply{[]library{}}
	for _, q := range queries {
		all, err := d.libraries(q.Charm)
		if err != nil {
			return libraryReply{}, err
		}
		for _, l := range all {
			isSame := func(other library) bool { return other.ID == l.ID && other.API == l.API }
			if q.matches(l) && !slices.ContainsFunc(reply.Libraries, isSame) {
				l.Content = ""
				reply.Libraries = append(reply.Libraries, l)
			}
		}
	}
	return reply, nil
}

func (d directory) getLibrary(r *http.Request) (library, error) {
	all, err := d.libraries(r.PathValue("name"))
	if err != nil {
		return library{}, err
	}
	matches := func(key string, value int) bool {
		return r.FormValue(key) == "" || r.FormValue(key) == strconv.Itoa(value)
	}
	for _, l := range all {
		if l.ID == r.PathValue("id") && matches("api", l.API) && matches("patch", l.Patch) {
			return l, nil
		}
	}
	return library{}, notFoundf("the offline hub has no such library")
}
