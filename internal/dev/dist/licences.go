package main

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// dependency is the part of a module that one directory's licence files cover.
type dependency struct {
	path, version string
	text          string // the content of the licence files
}

var licenceFile = regexp.MustCompile(`^(?i:licen[cs]e|copying|notice)(\.(md|txt|golang|libyaml))?$`)

// dependencies returns what the programs link. A package's licence is in its directory, or the nearest parent.
func dependencies(source string) ([]dependency, error) {
	const format = "{{with .Module}}{{if not .Main}}{{.Path}}\t{{.Version}}\t{{.Dir}}\t{{$.Dir}}{{end}}{{end}}"
	packages, err := output(source, "go", "list", "-deps", "-f", format, "./cmd/...")
	if err != nil {
		return nil, err
	}
	found := map[string]dependency{}
	for line := range strings.Lines(packages) {
		fields := strings.Split(strings.TrimSuffix(line, "\n"), "\t")
		d, root := dependency{version: fields[1]}, fields[2]
		for dir := fields[3]; d.text == ""; dir = filepath.Dir(dir) {
			if len(dir) < len(root) {
				return nil, fmt.Errorf("%s has no licence", fields[0])
			}
			d.path = fields[0] + dir[len(root):]
			if d.text, err = licencesIn(dir); err != nil {
				return nil, err
			}
		}
		found[d.path] = d
	}
	byPath := func(a, b dependency) int { return strings.Compare(a.path, b.path) }
	return slices.SortedFunc(maps.Values(found), byPath), nil
}

func licencesIn(dir string) (text string, err error) {
	entries, err := os.ReadDir(dir)
	for _, e := range entries {
		if licenceFile.MatchString(e.Name()) {
			content, err := os.ReadFile(filepath.Join(dir, e.Name()))
			if err != nil {
				return "", err
			}
			text += string(content) + "\n"
		}
	}
	return text, err
}

// licenceTexts returns the notices that the licences require a distribution to include.
func licenceTexts(deps []dependency) []byte {
	text := []byte("Go's standard library has the licence that golang.org/x/sys has below.\n")
	for _, d := range deps {
		text = fmt.Appendf(text, "\n======== %s %s\n\n%s", d.path, d.version, d.text)
	}
	return text
}
