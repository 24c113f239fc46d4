package hubtest

import (
	"maps"
	"net/http"
	"slices"
	"strings"
)

// Publisher and Category are those of everything on the hub.
const (
	Publisher = "Example Makers"
	Category  = "kitchen"
)

// infoFields lists the fields that Juju and python-libjuju ask for.
func infoFields() []string {
	known := strings.Fields(`result.categories.featured result.categories.name result.contains-charms.name
		result.contains-charms.package-id result.contains-charms.store-url result.description result.license
		result.publisher.display-name result.store-url result.summary channel-map.revision.created-at
		default-release.resources default-release.revision.subordinate default-release.revision.config-yaml
		default-release.revision.metadata-yaml default-release.revision.bundle-yaml`)
	for field := range strings.FieldsSeq(`channel.name channel.released-at channel.risk channel.track
		channel.base.architecture channel.base.name channel.base.channel revision.revision revision.version
		revision.download.size revision.bases.architecture revision.bases.name revision.bases.channel`) {
		known = append(known, "default-release."+field, "channel-map."+field)
	}
	return known
}

func fieldsOf(r *http.Request) ([]string, *refusal) {
	fields := strings.FieldsFunc(r.FormValue("fields"), func(c rune) bool { return c == ',' })
	return append(fields, "type", "id", "name"), checkFields(fields, infoFields())
}

func (h *Hub) info(r *http.Request) (object, *refusal) {
	fields, refused := fieldsOf(r)
	if refused != nil {
		return nil, refused
	}
	p := h.packages[r.PathValue("name")]
	if p == nil || len(p.releases) == 0 {
		return nil, &refusal{http.StatusNotFound, "resource-not-found", "No charm or bundle with that name."}
	}
	chosen, _ := p.defaultRelease(r.FormValue("channel"))
	return pick(h.describe(p, chosen), fields).(object), nil
}

// defaultRelease returns the release of a channel and true, or else the most stable one of the default track.
func (p *pkg) defaultRelease(asked string) (release, bool) {
	if c, ok := parseChannel(asked, p.defaultTrack); ok && len(p.releasesFor(c)) > 0 {
		return p.releasesFor(c)[0], true
	}
	for _, risk := range risks {
		if found := p.releasesFor(channel{track: p.defaultTrack, risk: risk}); len(found) > 0 {
			return found[0], false
		}
	}
	return p.releases[0], false
}

func (h *Hub) describe(p *pkg, chosen release) object {
	entry := func(r release) object {
		return object{
			"channel": object{
				"name": r.channel.String(), "track": r.channel.track, "risk": r.channel.risk,
				"released-at": releasedAt, "base": r.base,
			},
			"revision":  h.describeRevision(p, r.revision),
			"resources": h.describeResources(p, r.revision, r.resources),
		}
	}
	var channelMap []object
	for _, r := range p.releases {
		channelMap = append(channelMap, entry(r))
	}
	return object{
		"type": chosen.revision.kind, "id": p.id(), "name": p.name,
		"default-release": entry(chosen), "channel-map": channelMap,
		"result": object{
			"summary": chosen.revision.metadata.Summary, "description": chosen.revision.metadata.Description,
			"license": "", "store-url": "https://hub.example/" + p.name,
			"publisher":  object{"display-name": Publisher},
			"categories": []object{{"name": Category, "featured": false}},
		},
	}
}

func (h *Hub) find(r *http.Request) (object, *refusal) {
	fields, refused := fieldsOf(r)
	if refused != nil {
		return nil, refused
	}
	for key := range r.Form {
		if !slices.Contains(strings.Fields("q fields type category channel publisher"), key) || r.FormValue(key) == "" {
			return nil, malformed("api-error", "unknown or empty parameter %q", key)
		}
	}
	passes := func(filter, value string) bool { return r.FormValue(filter) == "" || r.FormValue(filter) == value }
	results := []any{}
	for _, name := range slices.Sorted(maps.Keys(h.packages)) {
		p := h.packages[name]
		if len(p.releases) == 0 {
			continue
		}
		chosen, inChannel := p.defaultRelease(r.FormValue("channel"))
		text := strings.ToLower(name + " " + chosen.revision.metadata.Summary)
		if strings.Contains(text, strings.ToLower(r.FormValue("q"))) && (inChannel || r.FormValue("channel") == "") &&
			passes("type", chosen.revision.kind) && passes("category", Category) && passes("publisher", Publisher) {
			results = append(results, pick(h.describe(p, chosen), fields))
		}
	}
	return object{"results": results}, nil
}
