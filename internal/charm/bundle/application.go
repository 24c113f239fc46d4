package bundle

import (
	"encoding/base64"
	"maps"
	"net/netip"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
	"github.com/plenum-agents/plenum/internal/wire/constraints"
	"github.com/plenum-agents/plenum/internal/wire/params"
)

const (
	includeFile   = "include-file://"
	includeBase64 = "include-base64://"
)

var (
	basePattern = regexp.MustCompile(`^([a-z]+@[0-9][0-9.]*)(/[a-z]+)?$`)
	allCIDRs    = []string{"0.0.0.0/0", "::/0"}
)

// application is a validated application of the bundle.
type application struct {
	Application
	*entry
	name  string
	units []*unit

	hubResources map[string]int // the revisions that its channel has
	hubChoseBase bool           // nothing in the bundle decides the base
}

// hasCharm reports whether the charm could be read. If not, nothing can be checked against it.
func (a *application) hasCharm() bool { return a.Charm.SHA256 != "" }

// readApplication reads as much of an application as its relations need.
func (p *planner) readApplication(name string, e *entry) *application {
	a := &application{name: name, entry: e}
	p.checkName(name, e.at)
	if _, taken := p.Model.Saas[name]; taken {
		e.at.Failf("the model already has a saas with this name")
	}
	a.Base = readBase(e.field("base"))
	if a.Base == "" {
		a.Base = readBase(p.draft.base)
	}
	a.Constraints = readConstraints(e.field("constraints"))
	p.readCharm(a)
	old, exists := p.Model.Applications[name]
	if exists && a.hasCharm() && old.Charm.Meta.Name != a.Charm.Meta.Name {
		e.field("charm").Failf("the model's application of this name runs the charm %q, but this charm is %q",
			old.Charm.Meta.Name, a.Charm.Meta.Name)
	}
	return a
}

// readSettings reads the rest of an application, once its charm is settled.
func (p *planner) readSettings(a *application) {
	e := a.entry
	a.Annotations = p.readTexts(e.maps["annotations"])
	a.Trust = e.field("trust").Bool()
	if a.Trust && !p.Trust {
		e.field("trust").Failf("the application asks to be trusted; deploy with --trust to agree")
	}
	p.readUnits(a)
	a.rejectUnsupported()
	if a.hasCharm() {
		p.readOptions(a)
		p.readResources(a)
		a.readStorage()
		a.readExposure()
		a.readOffers()
	}
}

func (p *planner) checkName(name string, at yamldoc.Value) {
	if !names.IsValidApplication(name) {
		at.Failf("invalid name: use lower-case letters, digits and hyphens; " +
			"start with a letter, and put a letter in each hyphenated part")
	}
	if slices.Contains(p.Model.Leaving, name) {
		at.Failf("an application or saas with this name is still being removed from the model; wait, and try again")
	}
}

// pathIn resolves a path relative to the file that v is in.
func pathIn(v yamldoc.Value, path string) string {
	if filepath.IsAbs(path) {
		return path
	}
	path = filepath.Join(filepath.Dir(v.File()), path)
	if _, err := strconv.Atoi(path); err == nil { // it would be taken for a revision
		return "./" + path
	}
	return path
}

func (p *planner) readCharm(a *application) {
	v := a.field("charm")
	ref := v.Text()
	uploaded, found := p.Model.Charms[ref]
	switch {
	case found && !params.IsHubURL(ref):
		a.Charm = uploaded
	case ref == "":
		a.at.Failf("no charm is given; " +
			"an overlay can omit the charm only for an application that the bundle already has")
	case strings.HasPrefix(ref, "local:"):
		v.Failf("the model has no charm %q: give a path, as export-bundle does with --charms", ref)
	case !strings.HasPrefix(ref, ".") && !filepath.IsAbs(ref):
		p.findOnHub(a)
	case p.Disk == nil:
		v.Failf("the client did not upload %q: "+
			"it must exist, and be named in the bundle rather than in an overlay", ref)
	case p.mayRead(v, ref):
		if read, err := p.Disk.Charm(pathIn(v, ref)); err != nil {
			v.Failf("%v", err)
		} else {
			a.Charm = read
		}
	}
}

// readBase reads a base or a series.
func readBase(v yamldoc.Value) string {
	text := v.Text()
	if match := basePattern.FindStringSubmatch(text); match != nil {
		return match[1]
	}
	if text != "" && bases[text] == "" {
		v.Failf("expected a base such as ubuntu@24.04, or a series such as noble, got %q", text)
	}
	return bases[text]
}

func readConstraints(v yamldoc.Value) constraints.Value {
	value, err := constraints.Parse(v.Text())
	if err != nil {
		v.Failf("%v", err)
	}
	return value
}

// readText returns an option's or an annotation's value, which may come from a file.
func (p *planner) readText(v yamldoc.Value) (text string, ok bool) {
	path, plain := strings.CutPrefix(v.Text(), includeFile)
	encoded := false
	if !plain {
		path, encoded = strings.CutPrefix(path, includeBase64)
	}
	switch {
	case !plain && !encoded:
		return v.Text(), !v.IsMap() && !v.IsList()
	case p.Disk == nil:
		v.Failf("the client did not include the file %q: write the value in place", path)
		return "", false
	case !p.mayRead(v, path):
		return "", false
	}
	if p.included > maxIncluded {
		return "", false // the limit has been reported already
	}
	data, err := p.Disk.Include(pathIn(v, path))
	p.included += len(data)
	switch {
	case err != nil:
		v.Failf("cannot include the file: %v", err)
	case p.included > maxIncluded:
		v.Failf("a bundle can include at most %d MiB; make a large file a resource", maxIncluded>>20)
	case encoded:
		return base64.StdEncoding.EncodeToString(data), true
	case !utf8.Valid(data):
		v.Failf("%s is not UTF-8 text: save it as UTF-8, or use %s", path, includeBase64)
	default:
		return string(data), true
	}
	return "", false
}

func (p *planner) readTexts(values map[string]yamldoc.Value) map[string]string {
	texts := map[string]string{}
	for _, key := range sortedKeys(values) {
		if text, ok := p.readText(values[key]); ok {
			texts[key] = text
		}
	}
	return texts
}

func (p *planner) readOptions(a *application) {
	given := p.readTexts(a.maps["options"])
	a.Options = map[string]string{}
	for _, key := range sortedKeys(given) {
		checked, err := a.Charm.Config.Check(map[string]string{key: given[key]})
		if err != nil {
			a.maps["options"][key].Failf("%s", strings.TrimPrefix(err.Error(), "option "+strconv.Quote(key)+": "))
		}
		maps.Copy(a.Options, checked)
	}
}

// readResources checks the resources. Without a Disk it reads no files, because the client uploads them itself.
func (p *planner) readResources(a *application) {
	a.Resources = map[string]Resource{}
	for _, name := range sortedKeys(a.maps["resources"]) {
		v := a.maps["resources"][name]
		err := a.Charm.Meta.CheckResource(name)
		switch revision, notNumber := strconv.Atoi(v.Text()); {
		case err != nil:
		case notNumber == nil && a.Channel == "":
			v.Failf("only a charm from the hub has revisions of resources: give the path of a file")
		case notNumber == nil && revision == params.ChannelRevision:
			if inChannel, has := a.hubResources[name]; has {
				a.Resources[name] = Resource{Revision: &inChannel}
			}
		case notNumber == nil:
			a.Resources[name] = Resource{Revision: &revision}
		case p.Disk == nil && a.Channel != "":
			v.Failf("the client uploads no file for a charm from the hub: give a revision, or attach the file later")
		case p.Disk != nil && p.mayRead(v, v.Text()):
			a.Resources[name], err = p.Disk.Resource(pathIn(v, v.Text()))
		}
		if err != nil {
			v.Failf("%v", err)
		}
	}
	p.addHubResources(a)
}

func (a *application) readStorage() {
	a.Storage, a.StorageSizes = map[string]int{}, map[string]uint64{}
	for _, name := range sortedKeys(a.maps["storage"]) {
		v := a.maps["storage"][name]
		_, directive, err := params.ParseStorage(name + "=" + v.Text())
		if err == nil {
			a.Storage[name], err = directive.Instances(name, a.Charm.Meta.Storage[name].MinimumSize)
			a.StorageSizes[name] = directive.Size
		}
		if err == nil {
			err = a.Charm.Meta.CheckStorage(map[string]int{name: a.Storage[name]})
		}
		if err != nil {
			v.Failf("%v", err)
		}
	}
}

func (p *planner) readUnits(a *application) {
	v := a.field("num_units")
	count, err := strconv.Atoi(v.Text())
	switch {
	case !v.IsNull() && (err != nil || count < 0):
		v.Failf("expected a number of units, got %q", v.Text())
		count = len(a.field("to").Texts()) // avoids a second error about "to"
	case count > maxUnits-p.units:
		v.Failf("a bundle can have at most %d units", maxUnits)
		count = len(a.field("to").Texts())
	}
	p.units += count
	if a.Charm.Meta.Subordinate {
		machineKeys := map[string]bool{
			"num_units":   count > 0,
			"to":          a.field("to").Texts() != nil,
			"constraints": a.Constraints.String() != "",
		}
		for key, given := range machineKeys {
			if given {
				a.field(key).Failf("not allowed for a subordinate, which gets one unit for each unit of its principal")
			}
		}
		return
	}
	for index := range count {
		a.units = append(a.units, &unit{application: a, index: index})
	}
}

func (a *application) rejectUnsupported() {
	if v := a.field("plan"); v.Text() != "" {
		v.Failf("metering plans are not supported")
	}
	for _, name := range sortedKeys(a.maps["devices"]) {
		a.maps["devices"][name].Failf("devices are not supported")
	}
	for _, endpoint := range sortedKeys(a.maps["bindings"]) {
		v := a.maps["bindings"][endpoint]
		if space := v.Text(); space != "" && space != "alpha" {
			v.Failf("spaces are not supported, so the only allowed space is alpha")
		}
		a.checkBinding(endpoint, v)
	}
}

// checkBinding checks that the charm has the named endpoint. The empty name means all endpoints.
func (a *application) checkBinding(name string, at yamldoc.Value) {
	_, found := a.Charm.Meta.Endpoint(name)
	if a.hasCharm() && name != "" && !found && !slices.Contains(a.Charm.Meta.ExtraBindings, name) {
		at.Failf("the charm %q has no such endpoint", a.Charm.Meta.Name)
	}
}

func (a *application) readExposure() {
	a.Exposed = map[string][]string{}
	if a.field("expose").Bool() {
		a.Exposed[""] = allCIDRs
	}
	for _, endpoint := range sortedKeys(a.maps["exposed-endpoints"]) {
		v := a.maps["exposed-endpoints"][endpoint]
		a.checkBinding(endpoint, v)
		allowOnly(v, "expose-to-cidrs", "expose-to-spaces")
		if spaces := v.Get("expose-to-spaces"); spaces.Texts() != nil {
			spaces.Failf("spaces are not supported: use expose-to-cidrs")
		}
		var cidrs []string
		for _, text := range v.Get("expose-to-cidrs").Texts() {
			prefix, err := netip.ParsePrefix(text)
			if err != nil {
				v.Get("expose-to-cidrs").Failf("expected a CIDR such as 10.0.0.0/24, got %q", text)
			}
			cidrs = append(cidrs, prefix.Masked().String())
		}
		a.Exposed[endpoint] = asSet(cidrs)
		if cidrs == nil {
			a.Exposed[endpoint] = allCIDRs
		}
	}
}

func allowOnly(mapping yamldoc.Value, keys ...string) {
	for key, v := range mapping.Fields() {
		if !slices.Contains(keys, key) {
			v.Failf("unknown key: expected one of %s", strings.Join(keys, ", "))
		}
	}
}

func asSet(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
