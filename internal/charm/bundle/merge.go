package bundle

import (
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// draft is a bundle with its overlays applied. It keeps the values as they were
// written, so that each still knows its file and line.
type draft struct {
	root, base, machines yamldoc.Value
	applications         map[string]*entry
	saas                 map[string]yamldoc.Value
	relations            []yamldoc.Value
}

// entry is one application of a draft.
type entry struct {
	at     yamldoc.Value // where it is first named
	fields map[string]yamldoc.Value
	maps   map[string]map[string]yamldoc.Value
}

// An overlay replaces a plain field, and merges a map by key.
var (
	plainFields = []string{
		"base", "channel", "charm", "constraints", "expose", "num_units", "plan", "revision", "to", "trust",
	}
	mapFields = []string{
		"annotations", "bindings", "devices", "exposed-endpoints", "offers", "options", "resources", "storage",
	}

	overlayOnly = []string{"exposed-endpoints", "offers"}

	// informationalSections are ignored: they are for people and other tools. Anchors usually go in "variables".
	informationalSections = []string{
		"comment", "description", "docs", "issues", "name", "source", "tags", "type", "variables", "website",
	}
)

func merge(documents []yamldoc.Value) draft {
	root := documents[0]
	d := draft{
		root: root, base: root.Get("default-base"), machines: root.Get("machines"),
		applications: map[string]*entry{}, saas: map[string]yamldoc.Value{},
	}
	for i, document := range documents {
		d.apply(document, i > 0)
	}
	return d
}

func (d *draft) apply(document yamldoc.Value, overlay bool) {
	// Relations are added last, so that this document's removals do not delete its own relations.
	defer func() { d.relations = append(d.relations, document.Get("relations").Items()...) }()
	if base := baseIn(document, "default-base"); !base.IsNull() && base.Text() != "" {
		d.base = base
	}
	for key, section := range document.Fields() {
		switch key {
		case "applications":
			for name, v := range section.Fields() {
				d.applyApplication(name, v, overlay)
			}
		case "saas":
			for name, v := range section.Fields() {
				d.saas[name] = v
				if overlay && v.IsNull() {
					delete(d.saas, name)
					d.removeRelationsOf(name)
				}
			}
		case "machines":
			d.machines = section
		case "default-base", "series", "relations":
		case "services":
			section.Failf(`this section is now called "applications"`)
		case "bundle":
			section.Failf("Kubernetes bundles are not supported")
		default:
			if !slices.Contains(informationalSections, key) && !strings.HasPrefix(key, "x-") {
				section.Failf("unknown section: expected applications, machines, relations, saas or default-base")
			}
		}
	}
}

func (d *draft) applyApplication(name string, body yamldoc.Value, overlay bool) {
	if overlay && body.IsNull() {
		delete(d.applications, name)
		d.removeRelationsOf(name)
		return
	}
	e := d.applications[name]
	if e == nil {
		e = &entry{at: body, fields: map[string]yamldoc.Value{}, maps: map[string]map[string]yamldoc.Value{}}
		d.applications[name] = e
	}
	for key, v := range body.Fields() {
		switch {
		case key == "series" || key == "base":
			e.fields["base"] = baseIn(body, "base")
		case key == "scale" && !body.Get("num_units").IsNull():
			v.Failf("give either scale or num_units")
		case key == "scale":
			e.fields["num_units"] = v
		case slices.Contains(plainFields, key):
			e.fields[key] = v
		case slices.Contains(overlayOnly, key) && !overlay:
			v.Failf(`this belongs in an overlay: put it in a second document, after a line of "---"`)
		case slices.Contains(mapFields, key):
			e.mergeMap(key, v)
		default:
			known := slices.Sorted(slices.Values(slices.Concat(plainFields, mapFields)))
			v.Failf("unknown key: expected one of %s", strings.Join(known, ", "))
		}
	}
}

func (e *entry) mergeMap(field string, v yamldoc.Value) {
	if v.IsNull() || e.maps[field] == nil {
		e.maps[field] = map[string]yamldoc.Value{}
	}
	for key, value := range v.Fields() {
		e.maps[field][key] = value
		if value.IsNull() {
			delete(e.maps[field], key)
		}
	}
}

// field returns a plain field, which is null if no document has it.
func (e *entry) field(key string) yamldoc.Value {
	if v, given := e.fields[key]; given {
		return v
	}
	return e.at.Get(key)
}

func (d *draft) removeRelationsOf(name string) {
	d.relations = slices.DeleteFunc(d.relations, func(pair yamldoc.Value) bool {
		return slices.ContainsFunc(pair.Texts(), func(spec string) bool { return applicationOf(spec) == name })
	})
}

// baseIn returns a mapping's base, which it may give under key or as a series.
func baseIn(mapping yamldoc.Value, key string) yamldoc.Value {
	base, series := mapping.Get(key), mapping.Get("series")
	if base.IsNull() {
		return series
	}
	if !series.IsNull() && readBase(base) != readBase(series) {
		series.Failf("%q does not match the %s %q", series.Text(), key, base.Text())
	}
	return base
}
