package pylock

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/plenum-agents/plenum/internal/charm/pydeps"
)

const requirementsFormat = "requirements.txt"

// Poetry returns what "poetry export" gives for the project in dir, with more arguments. Paths are absolute.
func (t Tools) Poetry(ctx context.Context, dir string, args []string) (pydeps.Lock, error) {
	// Without a lock file, Poetry would write one into the project.
	if _, err := os.Stat(filepath.Join(dir, "poetry.lock")); err != nil {
		return pydeps.Lock{}, errors.New(`the project has no poetry.lock; run "poetry lock"`)
	}
	export := func(format string) ([]byte, error) {
		// Poetry's cache goes by the name of an index, so it could give the URLs of another project's index.
		own := []string{"export", "--no-cache", "--no-interaction", "--no-ansi", "--format=" + format}
		return t.run(ctx, poetry, format, dir, append(own, args...)...)
	}
	// This format needs no network and works for every lock file, but does not say which index has which package.
	output, err := export(requirementsFormat)
	if err != nil {
		return pydeps.Lock{}, err
	}
	if !indexOption.Match(output) {
		return parseRequirements(string(output))
	}
	if output, err = export(pylockFormat); err != nil {
		return pydeps.Lock{}, fmt.Errorf("%w\na project with its own index needs a lock file from Poetry 2, "+
			"and its indexes must be reachable", err)
	}
	return parsePylock(output, dir)
}

var (
	indexOption = regexp.MustCompile(`(?m)^--(extra-)?index-url\b`)
	hashOption  = regexp.MustCompile(`\s+--hash=(\S+)`)
	// exportedLine captures a name, a version, a URL, the URL of an editable package, and a marker.
	exportedLine = regexp.MustCompile(
		`^(?:([\w.-]+)(?:\[[^\]]*\])?(?:==([^\s;]+)| @ (\S+))|-e (\S+))(?:\s*;\s*(.*))?$`)
)

// parseRequirements reads the requirements that Poetry exports.
func parseRequirements(text string) (pydeps.Lock, error) {
	lock := pydeps.Lock{PythonInMarkers: true}
	for line := range strings.Lines(strings.ReplaceAll(text, "\\\n", "")) {
		var hashes []string
		for _, match := range hashOption.FindAllStringSubmatch(line, -1) {
			hashes = append(hashes, match[1])
		}
		if line = strings.TrimSpace(hashOption.ReplaceAllString(line, "")); line == "" {
			continue
		}
		match := exportedLine.FindStringSubmatch(line)
		if match == nil {
			return lock, fmt.Errorf("cannot read %q, which Poetry exported", line)
		}
		p := pydeps.Package{Name: match[1], Version: match[2], Marker: match[5]}
		if address := match[3] + match[4]; address == "" {
			p.Hashes = hashes
		} else {
			address, fragment, _ := strings.Cut(address, "#")
			options, _ := url.ParseQuery(fragment) // keeps the options that are valid
			source := location{URL: address, Subdirectory: options.Get("subdirectory")}.source("")
			source.Hashes = hashes
			p.Sources = []pydeps.Source{source}
		}
		lock.Packages = append(lock.Packages, p)
	}
	return lock, nil
}
