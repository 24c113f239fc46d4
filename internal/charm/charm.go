// Package charm reads, packs and unpacks Juju machine charms.
//
// A charm travels as a zip archive. The client makes one with [Pack], the
// controller validates it with [ReadArchive], and a unit agent unpacks it with
// [Deploy]. All three see a charm as the same checked tree of files, so they all accept the same charms.
// docs/charms/charm-format.md describes the format.
package charm

import (
	"errors"
	"io/fs"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// Charm is everything that a charm declares.
type Charm struct {
	Meta       Meta        `json:"meta"`
	Config     Config      `json:"config,omitempty"`
	Actions    Actions     `json:"actions,omitempty"`
	Metrics    Metrics     `json:"metrics,omitempty"`
	Manifest   Manifest    `json:"manifest,omitzero"`
	LXDProfile *LXDProfile `json:"lxd-profile,omitempty"` // nil if the charm has none
	Version    string      `json:"version,omitempty"`

	// Warnings describe faults in the charm's files that do not stop it from being deployed. They are not stored.
	Warnings []string `json:"-"`
}

// Metrics holds the metrics that a charm may record, by name.
type Metrics map[string]Metric

// Metric is one entry of metrics.yaml. Built-in metrics have no type.
type Metric struct {
	Type        string `json:"type,omitempty"` // gauge or absolute
	Description string `json:"description,omitempty"`
}

// Manifest says what a charm was built for.
type Manifest struct {
	Bases []Base `json:"bases,omitempty"`
}

// Systems returns the bases as they are written in commands, such as ubuntu@24.04.
func (m Manifest) Systems() (systems []string) {
	for _, b := range m.Bases {
		track, _, _ := strings.Cut(b.Channel, "/")
		systems = append(systems, b.Name+"@"+track)
	}
	return systems
}

// Base is an operating system, such as ubuntu with the channel 24.04.
type Base struct {
	Name          string   `json:"name"`
	Channel       string   `json:"channel"`
	Architectures []string `json:"architectures,omitempty"`
}

// readCharm reads and validates the files that describe the charm in t.
func readCharm(t tree) (*Charm, error) {
	if !t.has("metadata.yaml") {
		return nil, noMetadataError(t)
	}
	var c Charm
	for _, file := range []struct {
		name  string
		parse func(yamldoc.Value)
	}{
		{"metadata.yaml", func(v yamldoc.Value) { c.Meta = parseMeta(v) }},
		{"config.yaml", func(v yamldoc.Value) { c.Config = parseConfig(v) }},
		{"actions.yaml", func(v yamldoc.Value) { c.Actions = parseActions(v, c.Meta.Name) }},
		{"metrics.yaml", func(v yamldoc.Value) { c.Metrics = parseMetrics(v) }},
		{"manifest.yaml", func(v yamldoc.Value) { c.Manifest = parseManifest(v) }},
		{"lxd-profile.yaml", func(v yamldoc.Value) { c.LXDProfile = parseLXDProfile(v) }},
	} {
		data, err := t.read(file.name)
		if err != nil && t.has(file.name) { // an absent file reads as an empty one
			return nil, err
		}
		doc := yamldoc.ParseLenient(file.name, data)
		file.parse(doc)
		if doc.Err() != nil {
			return nil, doc.Err()
		}
		c.Warnings = append(c.Warnings, doc.Warnings()...)
	}
	version, err := t.readText("version")
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	c.Version, _, _ = strings.Cut(strings.TrimSpace(version), "\n")
	if err := checkInterpreters(t); err != nil {
		return nil, err
	}
	return &c, nil
}

func noMetadataError(t tree) error {
	for _, name := range t.names() {
		if dir, file, _ := strings.Cut(name, "/"); file == "metadata.yaml" {
			return errors.New("no metadata.yaml at the top of the charm, but there is one in " + dir + "/")
		}
	}
	return errors.New("no metadata.yaml, so this is not a charm")
}

func parseMetrics(doc yamldoc.Value) Metrics {
	var metrics Metrics
	for name, v := range doc.Get("metrics").Fields() {
		m := Metric{Type: v.Get("type").Text(), Description: v.Get("description").Text()}
		switch builtIn := strings.HasPrefix(name, "juju"); {
		case builtIn && m != Metric{}:
			v.Failf(`a name that starts with "juju" is built in, and takes no type or description`)
		case !builtIn && m.Type != "gauge" && m.Type != "absolute":
			v.Get("type").Failf("expected gauge or absolute, got %q", m.Type)
		}
		put(&metrics, name, m)
	}
	return metrics
}

func parseManifest(doc yamldoc.Value) Manifest {
	var m Manifest
	for _, v := range doc.Get("bases").Items() {
		m.Bases = append(m.Bases, parseBase(v))
	}
	return m
}

func parseBase(v yamldoc.Value) Base {
	return Base{
		Name:          required(v.Get("name")),
		Channel:       required(v.Get("channel")),
		Architectures: v.Get("architectures").Texts(),
	}
}

// warnIfEmpty warns of a key that Plenum accepts without a value, but Juju does not.
func warnIfEmpty(v yamldoc.Value) {
	if v.IsEmpty() {
		v.Warnf("Juju refuses this key without a value; remove the key")
	}
}

// required returns the text of a value that must be given.
func required(v yamldoc.Value) string {
	if v.Text() == "" {
		v.Failf("a value is required")
	}
	return v.Text()
}

// put sets a key, and creates the map on first use. This keeps an empty map nil, as it is after a round
// trip through JSON.
func put[M ~map[string]V, V any](m *M, key string, value V) {
	if *m == nil {
		*m = M{}
	}
	(*m)[key] = value
}
