package hubtest

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const releasedAt = "2025-03-04T05:06:07.123456+00:00"

var (
	risks          = []string{"stable", "candidate", "beta", "edge"}
	architectures  = []string{"amd64", "arm64", "armhf", "ppc64el", "riscv64", "s390x"}
	versionPattern = regexp.MustCompile(`^(NA|\d+(\.\d+)?)$`)
	refreshFields  = strings.Fields("bases config-yaml download id license metadata-yaml name publisher resources " +
		"revision summary type version")
)

type channel struct{ track, risk, branch string }

// parseChannel needs a risk, as the service does.
func parseChannel(text, defaultTrack string) (channel, bool) {
	words := strings.Split(text, "/")
	if slices.Contains(risks, words[0]) {
		words = slices.Insert(words, 0, defaultTrack)
	}
	if len(words) < 2 || len(words) > 3 || slices.Contains(words, "") || !slices.Contains(risks, words[1]) {
		return channel{}, false
	}
	return channel{words[0], words[1], strings.Join(words[2:], "")}, true
}

// String leaves out the track "latest", as the service does.
func (c channel) String() string {
	return strings.TrimSuffix(strings.TrimPrefix(c.track+"/"+c.risk+"/"+c.branch, "latest/"), "/")
}

func (p *pkg) id() string { return fmt.Sprintf("%x", sha256.Sum256([]byte("id of "+p.name)))[:32] }

// releasesFor returns what a channel has, followed by what it falls back to.
func (p *pkg) releasesFor(c channel) (found []release) {
	for {
		for _, r := range p.releases {
			if r.channel == c {
				found = append(found, r)
			}
		}
		switch {
		case c.branch != "":
			c.branch = ""
		case c.risk == "stable":
			return found
		default:
			c.risk = risks[slices.Index(risks, c.risk)-1]
		}
	}
}

type action struct {
	Action            string          `json:"action"`
	InstanceKey       string          `json:"instance-key"`
	ID                string          `json:"id"`
	Name              string          `json:"name"`
	Channel           string          `json:"channel"`
	Revision          *int            `json:"revision"`
	Base              json.RawMessage `json:"base"`
	ResourceRevisions []struct {
		Name     string `json:"name"`
		Revision *int   `json:"revision"`
	} `json:"resource-revisions"`

	base *base
}

type installed struct {
	InstanceKey     string `json:"instance-key"`
	ID              string `json:"id"`
	Revision        int    `json:"revision"`
	Base            base   `json:"base"`
	TrackingChannel string `json:"tracking-channel"`
}

func (h *Hub) refresh(r *http.Request) (object, *refusal) {
	var request struct {
		Context []installed `json:"context"`
		Actions []action    `json:"actions"`
		Fields  []string    `json:"fields"`
	}
	if refused := decode(r, &request); refused != nil {
		return nil, refused
	}
	if request.Context == nil || len(request.Actions) == 0 {
		return nil, malformed("missing-context", "context must be a list, and actions must not be empty")
	}
	if refused := checkFields(request.Fields, refreshFields); refused != nil {
		return nil, refused
	}
	var results []object
	keys := map[string]bool{"": true}
	for _, a := range slices.Backward(request.Actions) {
		if keys[a.InstanceKey] {
			return nil, malformed("instance-key-not-unique", "instance-key %q", a.InstanceKey)
		}
		keys[a.InstanceKey] = true
		if refused := a.check(request.Context); refused != nil {
			return nil, refused
		}
		result := h.act(a)
		result["instance-key"] = a.InstanceKey
		result["charm"] = pick(result["charm"], request.Fields)
		results = append(results, result)
	}
	return object{"error-list": []object{}, "results": results}, nil
}

// check refuses a malformed action, and fills in its base and, for a refresh, its channel.
func (a *action) check(context []installed) *refusal {
	if err := json.Unmarshal(a.Base, &a.base); err != nil {
		return malformed("api-error", "base must be an object or null: %v", err)
	}
	if a.Action == "refresh" {
		i := slices.IndexFunc(context, func(c installed) bool { return c.InstanceKey == a.InstanceKey })
		if i < 0 || a.ID == "" {
			return malformed("missing-context", "a refresh needs an id and a context")
		}
		a.Channel, a.base = context[i].TrackingChannel, &context[i].Base
	}
	_, isChannel := parseChannel(a.Channel, "latest")
	switch {
	case !slices.Contains([]string{"install", "download", "refresh"}, a.Action):
		return malformed("api-error", "unknown action %q", a.Action)
	case (a.ID == "") == (a.Name == ""):
		return malformed("bad-argument", "give either an id or a name")
	case len(a.ResourceRevisions) > 0 && a.Action != "download":
		return malformed("bad-argument", "only a download takes resource-revisions")
	case a.Revision != nil && a.Channel != "":
		return malformed("bad-argument", "give either a revision or a channel")
	case a.Revision != nil:
		return nil
	case !isChannel:
		return malformed("invalid-channel", "channel %q", a.Channel)
	case a.base == nil:
		return malformed("missing-charm-base", "a channel needs a base")
	case !slices.Contains(architectures, a.base.Architecture) || !versionPattern.MatchString(a.base.Channel) ||
		a.base.Name == "" || a.base.Name == "all":
		return malformed("bad-argument", "base %v", *a.base)
	}
	return nil
}

func failure(a action, code string, extra object) object {
	e := object{"code": code, "message": "the stand-in has no such thing"}
	if extra != nil {
		e["extra"] = extra
	}
	return object{"result": "error", "name": a.Name, "error": e}
}

func (h *Hub) act(a action) object {
	p := h.packages[a.Name]
	for _, other := range h.packages {
		if other.id() == a.ID {
			p = other
		}
	}
	switch {
	case p == nil && a.Name == "":
		return failure(a, "id-not-found", nil)
	case p == nil:
		return failure(a, "name-not-found", nil)
	case a.Revision != nil:
		return h.byRevision(p, a)
	}
	c, _ := parseChannel(a.Channel, p.defaultTrack)
	suggestions := []base{}
	for _, r := range p.releasesFor(c) {
		suggestions = append(suggestions, r.base)
		fits := func(has, wants string) bool { return has == "all" || has == wants }
		if a.base.Name != "NA" && fits(r.base.Architecture, a.base.Architecture) && fits(r.base.Name, a.base.Name) &&
			fits(r.base.Channel, a.base.Channel) {
			result := h.success(p, a, r.revision, r.resources)
			result["effective-channel"], result["released-at"] = r.channel.String(), releasedAt
			return result
		}
	}
	if a.base.Name == "NA" && len(suggestions) > 0 {
		return failure(a, "invalid-charm-base", object{"default-bases": suggestions})
	}
	releases := []object{}
	for _, r := range p.releases {
		releases = append(releases, object{"channel": r.channel.String(), "base": r.base})
	}
	return failure(a, "revision-not-found", object{"releases": releases})
}

func (h *Hub) byRevision(p *pkg, a action) object {
	rev := p.revisions[*a.Revision]
	if rev == nil {
		return failure(a, "revision-not-found", nil)
	}
	var resources []Resource
	for _, wanted := range a.ResourceRevisions {
		i := slices.IndexFunc(p.resources, func(r Resource) bool {
			return r.Name == wanted.Name && wanted.Revision != nil && r.Revision == *wanted.Revision
		})
		if i < 0 {
			return failure(a, "charm-resource-not-found", nil)
		}
		resources = append(resources, p.resources[i])
	}
	return h.success(p, a, rev, resources)
}

func (h *Hub) success(p *pkg, a action, rev *revision, resources []Resource) object {
	entity := h.describeRevision(p, rev)
	entity["type"], entity["id"], entity["name"], entity["summary"] = rev.kind, p.id(), p.name, rev.metadata.Summary
	entity["resources"] = h.describeResources(p, rev, resources)
	return object{"result": a.Action, "id": p.id(), "name": p.name, "charm": entity}
}

func (h *Hub) describeRevision(p *pkg, rev *revision) object {
	number := rev.Revision.Revision
	return object{
		"revision": number, "version": strconv.Itoa(number), "created-at": releasedAt, "bases": rev.bases,
		"download":      h.offerFile(fmt.Sprintf("%s_%d.%s", p.id(), number, rev.kind), rev.Archive, false),
		"subordinate":   rev.metadata.Subordinate,
		"metadata-yaml": rev.files["metadata.yaml"], "bundle-yaml": rev.files["bundle.yaml"],
		"config-yaml": cmp.Or(rev.files["config.yaml"], "{}\n"),
	}
}

func (h *Hub) describeResources(p *pkg, rev *revision, resources []Resource) []object {
	described := []object{}
	for _, r := range resources {
		declared := rev.metadata.Resources[r.Name]
		file := h.offerFile(fmt.Sprintf("charm_%s.%s_%d", p.id(), r.Name, r.Revision), []byte(r.Content), true)
		if r.ClaimedSize != 0 {
			file["size"] = r.ClaimedSize
		}
		described = append(described, object{
			"name": r.Name, "type": cmp.Or(declared.Type, "file"), "revision": r.Revision,
			"filename": declared.Filename, "description": declared.Description, "download": file,
		})
	}
	return described
}
