package charm

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// sourcesDir holds copies of pip's inputs, laid out as in the repository, if any is not in the charm.
const sourcesDir = ".plenum-sources"

var (
	pipComment = regexp.MustCompile(`(^|\s)#.*`)
	pipOption  = regexp.MustCompile(
		`^(-[rcfe]|--requirement|--constraint|--find-links|--editable)[\s=]*["']?(.*?)["']?$`)
	// localPackage matches a requirement that is a relative path, and captures the path.
	localPackage = regexp.MustCompile(`^(?:[^@]*@\s*file:|file:)?` +
		`(\.[^\s;\[]*|[\w.+-]+(?:/[^\s;\[]*|\.whl|\.tar\.gz|\.zip))` +
		`(?:[\s;\[]|$)`)
)

// scanFile records a requirements file as an input, with all that it refers to.
func (d *dependencies) scanFile(ctx context.Context, given string) error {
	given = path.Clean(given)
	name := path.Join(d.dir, given)
	if d.scanned[name] {
		return nil
	}
	put(&d.scanned, name, true)
	if !onDisk(d.repo.abs(name), ".") {
		return fmt.Errorf("%s: %w", given, fs.ErrNotExist)
	}
	if err := d.scanPath(ctx, given); err != nil {
		return err
	}
	text, err := d.inputs.readText(name)
	if err != nil {
		return err
	}
	for i, line := range strings.Split(text, "\n") {
		line = strings.TrimSpace(pipComment.ReplaceAllString(line, ""))
		if err := d.scanLine(ctx, path.Dir(given), line); err != nil {
			return fmt.Errorf("%s:%d: %w", given, i+1, err)
		}
	}
	return nil
}

func (d *dependencies) scanLine(ctx context.Context, dir, line string) error {
	d.hashed = d.hashed || strings.Contains(line, "--hash")
	match := pipOption.FindStringSubmatch(line)
	if match == nil {
		return d.scanRequirement(ctx, line)
	}
	switch option, target := match[1], match[2]; {
	case option == "-e" || option == "--editable":
		return fmt.Errorf("an editable requirement cannot be shared between units; remove %q", option)
	case strings.Contains(target, "://") || path.IsAbs(target):
		return nil // not in the project
	case option == "-f" || option == "--find-links":
		return d.scanPath(ctx, path.Join(dir, target))
	default:
		return d.scanFile(ctx, path.Join(dir, target))
	}
}

func (d *dependencies) scanRequirement(ctx context.Context, requirement string) error {
	if match := localPackage.FindStringSubmatch(requirement); match != nil {
		return d.scanPath(ctx, match[1])
	}
	return nil
}

// scanPath records a file or a directory as an input, by its path from the part's directory.
func (d *dependencies) scanPath(ctx context.Context, given string) error {
	if err := d.addInput(ctx, path.Join(d.dir, given)); err != nil {
		return fmt.Errorf("%q %w", given, err)
	}
	return nil
}

// addInput records a file, or all files in a directory, by its name in the repository.
func (d *dependencies) addInput(ctx context.Context, name string) error {
	if !filepath.IsLocal(name) {
		return d.repo.outside()
	}
	target, err := d.repo.resolve(d.repo.abs(name))
	if err != nil {
		return err
	}
	found := tree{}
	if isDir(d.repo.root, target) {
		found, err = d.repo.readDir(ctx, target, toolIgnores)
	} else {
		found["."], err = diskEntry(d.repo.root, target)
	}
	if err != nil {
		return err
	}
	for below, e := range found {
		file := path.Join(name, below)
		// What is left out of the charm is left out of a package in its directory too.
		inCharm, _ := filepath.Rel(d.repo.charm, file) // both are relative, so this cannot fail
		if e.mode.IsDir() || below != "." && within(file, d.repo.charm) && !d.tree.hasFile(inCharm) {
			continue
		}
		if err := d.inputs.replace(file, e); err != nil {
			return err
		}
	}
	return nil
}

// packInputs lists the inputs in the Spec, and makes sure that they are in the charm.
func (d *dependencies) packInputs() error {
	names := slices.DeleteFunc(d.inputs.names(), func(name string) bool { return !d.inputs.hasFile(name) })
	for _, name := range names {
		if inCharm, _ := filepath.Rel(d.repo.charm, name); d.dir == d.repo.charm && d.tree.hasFile(inCharm) {
			d.Inputs = append(d.Inputs, inCharm)
		}
	}
	if len(d.Inputs) == len(names) {
		return nil
	}
	d.Dir, d.Inputs = path.Join(sourcesDir, d.dir), nil
	for _, name := range names {
		copied := path.Join(sourcesDir, name)
		d.Inputs = append(d.Inputs, copied)
		if err := d.tree.add(copied, d.inputs[name]); err != nil {
			return err
		}
	}
	return nil
}
