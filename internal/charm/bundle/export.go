package bundle

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/plenum-agents/plenum/internal/wire/params"
)

type exportedDocument struct {
	Saas         map[string]exportedSaas        `yaml:"saas,omitempty"`
	Applications map[string]exportedApplication `yaml:"applications,omitempty"`
	Machines     map[string]exportedMachine     `yaml:"machines,omitempty"`
	Relations    []Relation                     `yaml:"relations,omitempty"`
}

type exportedSaas struct {
	URL string `yaml:"url"`
}

type exportedMachine struct {
	Base        string          `yaml:"base,omitempty"`
	Series      string          `yaml:"series,omitempty"`
	Constraints string          `yaml:"constraints,omitempty"`
	Annotations map[string]text `yaml:"annotations,omitempty"`
}

type exportedApplication struct {
	Charm           string `yaml:"charm,omitempty"`
	Channel         text   `yaml:"channel,omitempty"`
	Revision        *int   `yaml:"revision,omitempty"`
	exportedMachine `yaml:",inline"`

	Units     int               `yaml:"num_units,omitempty"`
	To        []string          `yaml:"to,omitempty,flow"`
	Expose    bool              `yaml:"expose,omitempty"`
	Trust     bool              `yaml:"trust,omitempty"`
	Options   map[string]any    `yaml:"options,omitempty"` // of the type that the charm gives each
	Storage   map[string]string `yaml:"storage,omitempty"`
	Resources map[string]any    `yaml:"resources,omitempty"` // a path, or a revision

	// These go in the overlay.
	Exposed map[string]exportedExposure `yaml:"exposed-endpoints,omitempty"`
	Offers  map[string]exportedOffer    `yaml:"offers,omitempty"`
}

type exportedExposure struct {
	CIDRs []string `yaml:"expose-to-cidrs"`
}

type exportedOffer struct {
	Endpoints []string `yaml:"endpoints"`
}

// text is a user's string. All but the simplest go in double quotes, the one style that is always exact.
type text string

var simpleText = regexp.MustCompile(`^[\w./][\w./ @-]*$`)

func (t text) MarshalYAML() (any, error) {
	if simpleText.MatchString(string(t)) {
		return string(t), nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: string(t)}, nil
}

// Export returns a model as a bundle, followed by an overlay if it needs one. A charm or
// resource that has a Path is named by it, and one from the hub by its revision there. Any other
// charm is named by its URL, and any other resource is left out.
func Export(m Model, include params.ExportArgs) ([]byte, error) {
	if len(m.Applications)+len(m.Saas) == 0 {
		return nil, errors.New("the model has no applications to export")
	}
	x := exporter{include: include}
	base := exportedDocument{
		Saas:         map[string]exportedSaas{},
		Applications: map[string]exportedApplication{},
		Machines:     map[string]exportedMachine{},
		Relations: slices.SortedFunc(slices.Values(m.Relations), func(a, b Relation) int {
			return slices.Compare(a[:], b[:])
		}),
	}
	overlay := exportedDocument{Applications: map[string]exportedApplication{}}
	for name, s := range m.Saas {
		base.Saas[name] = exportedSaas{s.URL}
	}
	for name, app := range m.Applications {
		base.Applications[name] = x.application(app)
		if access := exportAccess(app); len(access.Exposed)+len(access.Offers) > 0 {
			overlay.Applications[name] = access
		}
		for _, id := range app.Units {
			base.Machines[id] = x.machine(m.Machines[id])
		}
	}

	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	err := encoder.Encode(base)
	if err == nil && len(overlay.Applications) > 0 {
		err = encoder.Encode(overlay)
	}
	if err == nil {
		err = encoder.Close()
	}
	return out.Bytes(), cmp.Or(x.err, err)
}

// exporter keeps the first error.
type exporter struct {
	include params.ExportArgs
	err     error
}

func (x *exporter) text(key, value string) text {
	if strings.HasPrefix(value, includeFile) || strings.HasPrefix(value, includeBase64) {
		x.err = cmp.Or(x.err,
			fmt.Errorf("cannot export %q: a bundle would read its value as the name of a file to include", key))
	}
	return text(value)
}

func (x *exporter) machine(m Machine) exportedMachine {
	exported := exportedMachine{Base: m.Base, Constraints: m.Constraints.String(), Annotations: map[string]text{}}
	if x.include.Series {
		exported.Series = Series(m.Base)
	}
	for key, value := range m.Annotations {
		exported.Annotations[key] = x.text(key, value)
	}
	return exported
}

func (x *exporter) application(app Application) exportedApplication {
	exported := exportedApplication{
		exportedMachine: x.machine(Machine{Base: app.Base, Constraints: app.Constraints, Annotations: app.Annotations}),

		Charm: app.Charm.String(), Units: len(app.Units), To: app.Units, Trust: app.Trust, Expose: isFullyExposed(app),
		Options: map[string]any{}, Storage: map[string]string{}, Resources: map[string]any{},
	}
	fromHub := app.Channel != "" && app.Charm.Path == ""
	if fromHub {
		url, _ := params.ParseHubURL(app.Charm.URL)
		exported.Charm, exported.Channel, exported.Revision = url.Name, text(app.Channel), url.Revision
	}
	options := map[string]string{}
	for key, option := range app.Charm.Config {
		if x.include.Defaults && option.Default != nil {
			options[key] = *option.Default
		}
	}
	maps.Copy(options, app.Options)
	for key, value := range options {
		exported.Options[key] = app.Charm.Config[key].Typed(value)
		if _, isText := exported.Options[key].(string); isText {
			exported.Options[key] = x.text(key, value)
		}
	}
	for name, directive := range params.StorageDirectives(app.Storage, app.StorageSizes) {
		exported.Storage[name] = directive.String()
	}
	for name, resource := range app.Resources {
		if resource.Path != "" {
			exported.Resources[name] = resource.Path
		} else if fromHub && resource.Revision != nil {
			exported.Resources[name] = *resource.Revision
		}
	}
	return exported
}

func isFullyExposed(app Application) bool {
	return len(app.Exposed) == 1 && slices.Equal(app.Exposed[""], allCIDRs)
}

func exportAccess(app Application) exportedApplication {
	access := exportedApplication{Exposed: map[string]exportedExposure{}, Offers: map[string]exportedOffer{}}
	for endpoint, cidrs := range app.Exposed {
		if !isFullyExposed(app) {
			access.Exposed[endpoint] = exportedExposure{cidrs}
		}
	}
	for name, endpoints := range app.Offers {
		access.Offers[name] = exportedOffer{endpoints}
	}
	return access
}
