package charm

import (
	"cmp"
	"math"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/juju/names/v4"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// Meta is the content of metadata.yaml.
type Meta struct {
	Name          string              `json:"name"`
	Summary       string              `json:"summary,omitempty"`
	Description   string              `json:"description,omitempty"`
	Subordinate   bool                `json:"subordinate,omitempty"`
	Endpoints     []Endpoint          `json:"endpoints,omitempty"`      // sorted by name
	ExtraBindings []string            `json:"extra-bindings,omitempty"` // sorted
	Storage       map[string]Storage  `json:"storage,omitempty"`
	Resources     map[string]Resource `json:"resources,omitempty"`
}

// Role is an endpoint's part in a relation.
type Role string

// The roles of an endpoint.
const (
	RoleProvider Role = "provider"
	RoleRequirer Role = "requirer"
	RolePeer     Role = "peer"
)

// Scope says which units of a relation see each other.
type Scope string

// The scopes of an endpoint.
const (
	ScopeGlobal    Scope = "global"
	ScopeContainer Scope = "container"
)

// JujuInfo is the name and the interface of the endpoint that every charm
// provides without declaring it.
const JujuInfo = "juju-info"

// Endpoint is one end of a possible relation.
type Endpoint struct {
	Name      string `json:"name"`
	Role      Role   `json:"role"`
	Interface string `json:"interface"`
	Scope     Scope  `json:"scope"`
	Limit     int    `json:"limit,omitempty"` // on the number of relations; 0 for none
	Optional  bool   `json:"optional,omitempty"`
}

// Storage is a kind of storage that a charm asks for.
type Storage struct {
	Description string `json:"description,omitempty"`
	Location    string `json:"location,omitempty"`
	MinimumSize uint64 `json:"minimum-size,omitempty"` // in MiB
	CountMin    int    `json:"count-min"`
	CountMax    int    `json:"count-max"` // -1 for no limit
	ReadOnly    bool   `json:"read-only,omitempty"`
	Shared      bool   `json:"shared,omitempty"`
	Block       bool   `json:"block,omitempty"` // only if CountMin is 0, because no unit can be given block storage
}

// Resource is a file that an operator supplies.
type Resource struct {
	Filename    string `json:"filename"` // never has a directory
	Description string `json:"description,omitempty"`
}

// Endpoint returns the named endpoint, which may be the implicit juju-info.
func (m Meta) Endpoint(name string) (Endpoint, bool) {
	if i := slices.IndexFunc(m.Endpoints, func(e Endpoint) bool { return e.Name == name }); i >= 0 {
		return m.Endpoints[i], true
	}
	if name == JujuInfo {
		return Endpoint{Name: JujuInfo, Role: RoleProvider, Interface: JujuInfo, Scope: ScopeGlobal}, true
	}
	return Endpoint{}, false
}

const machineCharmsOnly = "this is a Kubernetes charm, and only machine charms are supported"

var (
	endpointName = regexp.MustCompile("^" + names.RelationSnippet + "$")
	storageName  = regexp.MustCompile("^" + names.StorageNameSnippet + "$")
	storageRange = regexp.MustCompile(`^(\d{1,6})(?:-(\d{1,6})|([-+]))?$`)
	storageSize  = regexp.MustCompile(`^(\d{1,9}(?:\.\d+)?) ?(?:([MGTP])(?:i?B)?)?$`)
)

func parseMeta(doc yamldoc.Value) Meta {
	m := Meta{
		Name:        required(doc.Get("name")),
		Summary:     doc.Get("summary").Text(),
		Description: doc.Get("description").Text(),
		Subordinate: doc.Get("subordinate").Bool(),
	}
	if !names.IsValidApplication(m.Name) {
		doc.Get("name").Failf("%q is not valid: use lower-case letters, digits and hyphens; "+
			"start with a letter, and put a letter in each hyphenated part", m.Name)
	}
	rejectKubernetes(doc)
	m.parseEndpoints(doc)
	for name, v := range doc.Get("storage").Fields() {
		if !storageName.MatchString(name) {
			v.Failf("not a valid storage name: use lower-case letters, digits and hyphens")
		}
		put(&m.Storage, name, parseStorage(v))
	}
	for name, v := range doc.Get("resources").Fields() {
		if !isFileName(name) {
			v.Failf("not a valid resource name")
		}
		put(&m.Resources, name, parseResource(v))
	}
	return m
}

func rejectKubernetes(doc yamldoc.Value) {
	for _, v := range doc.Get("containers").Fields() {
		v.Failf(machineCharmsOnly)
	}
	if v := doc.Get("series"); slices.Contains(v.Texts(), "kubernetes") {
		v.Failf(machineCharmsOnly)
	}
	if v := doc.Get("assumes"); slices.ContainsFunc(v.Items(), needsKubernetes) {
		v.Failf("k8s-api: " + machineCharmsOnly)
	}
}

// needsKubernetes reports whether an "assumes" expression can be true only on Kubernetes.
func needsKubernetes(v yamldoc.Value) bool {
	if !v.IsMap() {
		return strings.HasPrefix(v.Text(), "k8s-api")
	}
	choices := v.Get("any-of").Items()
	return slices.ContainsFunc(v.Get("all-of").Items(), needsKubernetes) ||
		len(choices) > 0 && !slices.ContainsFunc(choices, func(v yamldoc.Value) bool { return !needsKubernetes(v) })
}

func (m *Meta) parseEndpoints(doc yamldoc.Value) {
	sections := map[string]string{}
	declare := func(section, name string, v yamldoc.Value) {
		if other, ok := sections[name]; ok {
			v.Failf("the name is already used in %s", other)
		} else if !endpointName.MatchString(name) {
			v.Failf("not a valid endpoint name: use lower-case letters, digits, hyphens and underscores")
		}
		sections[name] = section
	}
	hasPrincipal := false
	for _, section := range []struct {
		key  string
		role Role
	}{{"provides", RoleProvider}, {"requires", RoleRequirer}, {"peers", RolePeer}} {
		warnIfEmpty(doc.Get(section.key))
		for name, v := range doc.Get(section.key).Fields() {
			declare(section.key, name, v)
			e := parseEndpoint(name, section.role, v)
			toPrincipal := m.Subordinate && e.Role == RoleRequirer && e.Scope == ScopeContainer
			if isReserved(name, m.Name) && !toPrincipal {
				v.Failf("the name is reserved")
			}
			if isReserved(e.Interface, m.Name) && e.Role != RoleRequirer {
				v.Failf("the interface %q is reserved", e.Interface)
			}
			hasPrincipal = hasPrincipal || toPrincipal
			m.Endpoints = append(m.Endpoints, e)
		}
	}
	if m.Subordinate && !hasPrincipal {
		doc.Get("subordinate").Failf(`a subordinate must require an endpoint with "scope: container"`)
	}
	for name, v := range doc.Get("extra-bindings").Fields() {
		declare("extra-bindings", name, v)
		m.ExtraBindings = append(m.ExtraBindings, name)
	}
	slices.SortFunc(m.Endpoints, func(a, b Endpoint) int { return cmp.Compare(a.Name, b.Name) })
	slices.Sort(m.ExtraBindings)
}

func parseEndpoint(name string, role Role, v yamldoc.Value) Endpoint {
	e := Endpoint{Name: name, Role: role, Scope: ScopeGlobal}
	if !v.IsMap() {
		e.Interface = v.Text()
		if e.Interface == "" {
			v.Failf("an interface is required")
		}
		return e
	}
	e.Interface = required(v.Get("interface"))
	e.Optional = v.Get("optional").Bool()
	e.Scope = cmp.Or(Scope(v.Get("scope").Text()), ScopeGlobal)
	if e.Scope != ScopeGlobal && e.Scope != ScopeContainer {
		v.Get("scope").Failf("expected global or container, got %q", e.Scope)
	}
	var err error
	limit := v.Get("limit")
	if e.Limit, err = strconv.Atoi(cmp.Or(limit.Text(), "0")); err != nil || e.Limit < 0 {
		limit.Failf("expected a number of relations, got %q", limit.Text())
	}
	return e
}

// isReserved reports whether name belongs to Juju and is not for this charm to use.
func isReserved(name, charm string) bool {
	return (name == "juju" || strings.HasPrefix(name, "juju-")) && !strings.HasPrefix(charm, "juju-")
}

func parseStorage(v yamldoc.Value) Storage {
	kind := v.Get("type")
	if kind.Text() != "filesystem" && kind.Text() != "block" {
		kind.Failf("expected filesystem, got %q", kind.Text())
	}
	s := Storage{
		Block:       kind.Text() == "block",
		Description: v.Get("description").Text(),
		Location:    v.Get("location").Text(),
		MinimumSize: parseSize(v.Get("minimum-size")),
		ReadOnly:    v.Get("read-only").Bool(),
		Shared:      v.Get("shared").Bool(),
	}
	s.CountMin, s.CountMax = parseRange(v.Get("multiple").Get("range"))
	if s.Block && s.CountMin > 0 {
		kind.Failf("block storage is not supported, only filesystem storage")
	}
	return s
}

// parseSize returns a size in MiB, rounded up.
func parseSize(v yamldoc.Value) uint64 {
	match := storageSize.FindStringSubmatch(cmp.Or(v.Text(), "0"))
	if match == nil {
		v.Failf("expected a size such as 500M or 10G, got %q", v.Text())
		return 0
	}
	number, _ := strconv.ParseFloat(match[1], 64) // the pattern admits only numbers
	return uint64(math.Ceil(math.Ldexp(number, 10*strings.Index("MGTP", match[2]))))
}

func parseRange(v yamldoc.Value) (least, most int) {
	if match := storageRange.FindStringSubmatch(cmp.Or(v.Text(), "1")); match != nil {
		least, _ = strconv.Atoi(match[1]) // the pattern admits only numbers
		most, _ = strconv.Atoi(cmp.Or(match[2], match[1]))
		if match[3] != "" {
			return least, -1
		}
	}
	if most < max(least, 1) {
		v.Failf("expected a count such as 2, 1-4 or 0+, got %q", v.Text())
	}
	return least, most
}

func parseResource(v yamldoc.Value) Resource {
	switch kind := v.Get("type"); kind.Text() {
	case "", "file":
	case "oci-image":
		kind.Failf("oci-image: " + machineCharmsOnly)
	default:
		kind.Failf("expected file, got %q", kind.Text())
	}
	r := Resource{Filename: required(v.Get("filename")), Description: v.Get("description").Text()}
	if !isFileName(r.Filename) {
		v.Get("filename").Failf("expected a file name without a directory, got %q", r.Filename)
	}
	return r
}

func isFileName(name string) bool {
	return filepath.IsLocal(name) && name != "." && !strings.ContainsAny(name, "/\x00")
}
