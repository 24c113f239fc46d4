package charmhub

import (
	"archive/zip"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// contents is what the hub's protocol tells of an archive. It is read leniently, because a hub may hold charms that
// Plenum cannot run. The controller validates a charm when it is deployed.
type contents struct {
	kind                          string
	summary, description, version string
	subordinate                   bool
	bases                         []Base
	resources                     []Resource // without revisions or downloads
	metadata, config, bundle      string
}

func readContents(path string) (c contents, err error) {
	archive, err := zip.OpenReader(path)
	if err != nil {
		return c, fmt.Errorf("%s is not a charm or bundle: %w", path, err)
	}
	defer archive.Close()
	var manifest string
	for name, text := range map[string]*string{
		"metadata.yaml": &c.metadata, "config.yaml": &c.config, "manifest.yaml": &manifest,
		"bundle.yaml": &c.bundle, "version": &c.version,
	} {
		if *text, err = readText(archive, name); err != nil {
			return c, fmt.Errorf("cannot read %s: %w", path, err)
		}
	}
	c.version, _, _ = strings.Cut(strings.TrimSpace(c.version), "\n")
	switch {
	case c.metadata != "":
		c.kind, c.bundle = TypeCharm, ""
		err = c.parse(manifest)
	case c.bundle != "":
		c.kind = TypeBundle
	default:
		err = errors.New("it has neither metadata.yaml nor bundle.yaml")
	}
	if err != nil {
		return c, fmt.Errorf("cannot read %s: %w", path, err)
	}
	if len(c.bases) == 0 {
		c.bases = []Base{{anyValue, anyValue, anyValue}}
	}
	return c, nil
}

func (c *contents) parse(manifestText string) error {
	meta := yamldoc.ParseLenient("metadata.yaml", []byte(c.metadata))
	c.summary, c.description = meta.Get("summary").Text(), meta.Get("description").Text()
	c.subordinate = meta.Get("subordinate").Bool()
	for name, v := range meta.Get("resources").Fields() {
		c.resources = append(c.resources, Resource{
			Name: name, Type: cmp.Or(v.Get("type").Text(), "file"),
			Filename: v.Get("filename").Text(), Description: v.Get("description").Text(),
		})
	}
	manifest := yamldoc.ParseLenient("manifest.yaml", []byte(manifestText))
	for _, v := range manifest.Get("bases").Items() {
		architectures := v.Get("architectures").Texts()
		if len(architectures) == 0 {
			architectures = []string{anyValue}
		}
		version, _, _ := strings.Cut(v.Get("channel").Text(), "/")
		for _, architecture := range architectures {
			c.bases = append(c.bases, Base{architecture, v.Get("name").Text(), version})
		}
	}
	return errors.Join(meta.Err(), manifest.Err())
}

// readText returns a text file's content, or "" if there is no such file.
func readText(fsys fs.FS, name string) (string, error) {
	f, err := fsys.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	} else if err != nil {
		return "", err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, yamldoc.MaxSize+1))
	if err != nil {
		return "", err
	}
	if len(data) > yamldoc.MaxSize {
		return "", fmt.Errorf("%s is larger than the limit of %d MiB", name, yamldoc.MaxSize>>20)
	}
	return yamldoc.Text(name, data)
}
