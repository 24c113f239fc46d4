package bundle_test

import (
	"cmp"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	gocmp "github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/plenum-agents/plenum/internal/charm"
	"github.com/plenum-agents/plenum/internal/charm/bundle"
	"github.com/plenum-agents/plenum/internal/wire/hubrpc"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

const options = `options:
  text: {type: string}
  other: {type: string}
  port: {type: int}
  ratio: {type: float}
  debug: {type: boolean}
`

var metadata = map[string]string{
	"web": "requires: {db: {interface: sql, limit: 1}}\nprovides: {site: http}\n" +
		"resources: {page: {type: file, filename: page}}",
	"db":  "provides: {sql: sql}\npeers: {ring: ring}\nstorage: {data: {type: filesystem, multiple: {range: 1-3}}}",
	"two": "provides: {main: sql, replica: sql}",
	"sub": "subordinate: true\nrequires: {host: {interface: juju-info, scope: container}}",
}

// disk has charms and other files, by path.
type disk struct {
	charms map[string]bundle.Charm
	files  map[string]string
}

func newDisk(t testing.TB) disk {
	d := disk{charms: map[string]bundle.Charm{}, files: map[string]string{
		"motd": "hello\n", "more/motd": "nested", "binary": "\xff\x00",
	}}
	for name, text := range metadata {
		dir := t.TempDir()
		for file, text := range map[string]string{
			"metadata.yaml": "name: " + name + "\n" + text, "config.yaml": options, "dispatch": "#!/bin/sh\n",
		} {
			if err := os.WriteFile(filepath.Join(dir, file), []byte(text), 0o700); err != nil {
				t.Fatal(err)
			}
		}
		c, err := charm.Pack(t.Context(), dir, io.Discard)
		if err != nil {
			t.Fatal(err)
		}
		d.charms[name] = bundle.Charm{Charm: *c, SHA256: name, Path: "./" + name}
	}
	return d
}

func (d disk) Charm(path string) (bundle.Charm, error) {
	c, found := d.charms[path]
	if !found {
		return c, fmt.Errorf("cannot read charm %q", path)
	}
	return c, nil
}

func (d disk) Resource(path string) (bundle.Resource, error) {
	data, err := d.Include(path)
	return bundle.Resource{Path: "./" + path, SHA256: string(data)}, err
}

func (d disk) Include(path string) ([]byte, error) {
	text, found := d.files[path]
	if !found {
		return nil, fs.ErrNotExist
	}
	return []byte(text), nil
}

// world is a model that plans can be carried out on.
type world struct {
	bundle.Env
	t testing.TB
}

func newWorld(t testing.TB, d disk) *world {
	return &world{t: t, Env: bundle.Env{
		Disk: d, Trust: true,
		Model: bundle.Model{Applications: map[string]bundle.Application{}, Machines: map[string]bundle.Machine{},
			Saas: map[string]bundle.Saas{}},
		Hub: func(q hubrpc.Query) (hubrpc.Found, error) {
			return hubrpc.Found{}, fmt.Errorf("no %s on the hub", q.Name)
		},
		Offer: func(url params.OfferURL) ([]charm.Endpoint, error) {
			return bundle.FindOffer(url, func(f params.OfferFilters) (list params.Results[params.Offer], _ error) {
				if f.Filters[0].Name == "store" {
					endpoints := []params.RemoteEndpoint{{Name: "sql", Role: "provider", Interface: "sql"}}
					list.Results = append(list.Results, params.Offer{
						OfferDetails: params.OfferDetails{Endpoints: endpoints},
					})
				}
				return list, nil
			})
		},
	}}
}

// plan takes a bundle, and then overlays that are in another directory.
func (w *world) plan(texts ...string) ([]bundle.Change, error) {
	files := []bundle.File{{Name: "bundle.yaml", Data: []byte(texts[0])}}
	for _, text := range texts[1:] {
		files = append(files, bundle.File{Name: "more/overlay.yaml", Data: []byte(text)})
	}
	return bundle.Plan(files, w.Env)
}

// deploy returns what it did, a line for each change. It checks that nothing is left to do.
func (w *world) deploy(texts ...string) (lines []string) {
	w.t.Helper()
	changes, err := w.plan(texts...)
	if err != nil {
		w.t.Fatalf("%v\nin:\n%s", err, texts)
	}
	hosts := map[bundle.Host]string{}
	for _, change := range changes {
		w.apply(change, hosts)
		lines = append(lines, change.String())
	}
	if again, err := w.plan(texts...); len(again) > 0 || err != nil {
		w.t.Fatalf("deploying again gives %v, %v\nof:\n%s", again, err, texts)
	}
	return lines
}

func (w *world) apply(change bundle.Change, hosts map[bundle.Host]string) {
	m := &w.Model
	addMachine := func(machine bundle.Machine) string {
		id := strconv.Itoa(len(m.Machines))
		m.Machines[id] = machine
		return id
	}
	edit := func(name string, edit func(*bundle.Application)) {
		app, found := m.Applications[name]
		if !found {
			w.t.Fatalf("cannot %s: there is no such application", change)
		}
		edit(&app)
		m.Applications[name] = app
	}
	switch c := change.(type) {
	case bundle.Deploy:
		c.Exposed, c.Offers, c.Annotations = map[string][]string{}, map[string][]string{}, map[string]string{}
		m.Applications[c.Name] = c.Application
	case bundle.AddMachine:
		hosts[c.Host] = addMachine(bundle.Machine{
			Base: c.Base, Constraints: c.Constraints, Annotations: map[string]string{},
		})
	case bundle.AddUnit:
		id := cmp.Or(c.Host.ID, hosts[c.Host])
		if c.Host == (bundle.Host{}) {
			id = addMachine(bundle.Machine{Base: m.Applications[c.Application].Base, Annotations: map[string]string{}})
		} else if id == "" {
			w.t.Fatalf("cannot %s: it has not been added", c)
		}
		edit(c.Application, func(a *bundle.Application) { a.Units = append(a.Units, id) })
	case bundle.Relate:
		m.Relations = append(m.Relations, c.Relation)
	case bundle.Consume:
		endpoints, _ := w.Offer(c.URL)
		m.Saas[c.Name] = bundle.Saas{URL: c.URL.String(), Endpoints: endpoints}
	case bundle.Offer:
		edit(c.Application, func(a *bundle.Application) { a.Offers[c.Name] = c.Endpoints })
	case bundle.Expose:
		edit(c.Application, func(a *bundle.Application) { maps.Copy(a.Exposed, c.Sources) })
	case bundle.Annotate:
		annotations := m.Applications[c.Application].Annotations
		if c.Application == "" {
			annotations = m.Machines[cmp.Or(c.Machine.ID, hosts[c.Machine])].Annotations
		}
		maps.Copy(annotations, c.Annotations)
		maps.DeleteFunc(annotations, func(_, value string) bool { return value == "" })
	case bundle.Refresh:
		edit(c.Application, func(a *bundle.Application) { a.Charm = c.Charm; maps.Copy(a.Resources, c.Resources) })
	case bundle.Attach:
		edit(c.Application, func(a *bundle.Application) { a.Resources[c.Name] = c.Resource })
	case bundle.Configure:
		edit(c.Application, func(a *bundle.Application) { maps.Copy(a.Options, c.Options) })
	case bundle.Constrain:
		edit(c.Application, func(a *bundle.Application) { a.Constraints = c.Constraints })
	case bundle.Trust:
		edit(c.Application, func(a *bundle.Application) { a.Trust = true })
	}
}

func (w *world) export() string {
	w.t.Helper()
	text, err := bundle.Export(w.Model, params.ExportArgs{})
	if err != nil {
		w.t.Fatal(err)
	}
	return string(text)
}

func want[T any](t testing.TB, got, want T) {
	t.Helper()
	if diff := gocmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func lines(text string) []string { return strings.Split(strings.TrimSpace(text), "\n") }
