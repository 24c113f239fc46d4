package charm

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// Config is the content of config.yaml: a charm's options, by name.
//
// Values are held as canonical text and typed only for the wire, so that a
// string such as 1.10 is never mistaken for a number on its way.
type Config map[string]Option

// Option is a setting that a charm declares, and that an operator can change.
type Option struct {
	Type        string  `json:"type"` // one of the Type constants
	Description string  `json:"description,omitempty"`
	Default     *string `json:"default,omitempty"` // canonical text; nil for none
}

// The types of an option.
const (
	TypeString  = "string"
	TypeInt     = "int"
	TypeFloat   = "float"
	TypeBoolean = "boolean"
	TypeSecret  = "secret"
)

var secretURI = regexp.MustCompile(`^secret:(//[0-9a-f-]{36}/)?[0-9a-z]{20}$`)

// Check returns values as canonical text, or an error that names every unknown
// option and every value of the wrong type.
func (c Config) Check(values map[string]string) (map[string]string, error) {
	checked := make(map[string]string, len(values))
	var errs []error
	var unknown []string
	for _, name := range slices.Sorted(maps.Keys(values)) {
		option, ok := c[name]
		if !ok {
			unknown = append(unknown, strconv.Quote(name))
			continue
		}
		text, err := option.canonical(values[name])
		if err != nil {
			errs = append(errs, fmt.Errorf("option %q: %w", name, err))
		}
		checked[name] = text
	}
	if unknown != nil {
		errs = append(errs, fmt.Errorf("unknown option %s: config.yaml defines %s",
			strings.Join(unknown, ", "), listKeys(c)))
	}
	if errs != nil {
		return nil, errors.Join(errs...)
	}
	return checked, nil
}

// Settings returns every option's typed value: the one in values, else its
// default, else nil. Values that no option takes, as after a refresh that
// dropped an option or changed its type, are ignored.
func (c Config) Settings(values map[string]string) map[string]any {
	settings := make(map[string]any, len(c))
	for name, option := range c {
		var value any
		if text, ok := values[name]; ok {
			value = option.Typed(text)
		}
		if value == nil && option.Default != nil {
			value = option.Typed(*option.Default)
		}
		settings[name] = value
	}
	return settings
}

// AtDefault returns the sorted names of the options that values sets to their defaults.
func (c Config) AtDefault(values map[string]string) (names []string) {
	for name, text := range values {
		if option := c[name]; option.Default != nil && *option.Default == text {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return names
}

// Typed returns text as a string, int64, float64 or bool, by the option's type,
// or nil if it is not a value of that type.
func (o Option) Typed(text string) any {
	trimmed := strings.TrimSpace(text)
	switch o.Type {
	case TypeInt:
		if n, err := strconv.ParseInt(trimmed, 10, 64); err == nil {
			return n
		}
	case TypeFloat:
		if f, err := strconv.ParseFloat(trimmed, 64); err == nil && !math.IsInf(f, 0) && !math.IsNaN(f) {
			return f
		}
	case TypeBoolean:
		if b, ok := yamldoc.ParseBool(trimmed); ok {
			return b
		}
	case TypeSecret:
		if trimmed == "" || secretURI.MatchString(trimmed) {
			return trimmed
		}
	default:
		if utf8.ValidString(text) {
			return text
		}
	}
	return nil
}

func (o Option) canonical(text string) (string, error) {
	switch value := o.Typed(text).(type) {
	case nil:
	case string:
		return value, nil
	default:
		encoded, err := json.Marshal(value)
		return string(encoded), err
	}
	switch o.Type {
	case TypeInt, TypeFloat, TypeBoolean:
		return "", fmt.Errorf("expected %s, got %.80q", o.Type, text)
	case TypeSecret:
		// The user may have given the secret itself, so the error does not quote it.
		return "", errors.New("expected the URI of a secret, as printed by add-secret")
	default:
		return "", errors.New("expected UTF-8 text; encode binary data as base64")
	}
}

// ParseConfigYAML reads an operator's settings file: a mapping of options to
// values, which may sit under the application's name. Values stay as typed.
// The options that the file names without a value are returned as unset.
func ParseConfigYAML(file, app string, data []byte) (values map[string]string, unset []string, err error) {
	doc := yamldoc.Parse(file, data)
	for name, v := range doc.Fields() {
		if name == app && (v.IsMap() || v.IsNull()) {
			doc = v
			break
		}
	}
	values = map[string]string{}
	for name, v := range doc.Fields() {
		v = withoutSource(v)
		switch {
		case v.IsNull():
			unset = append(unset, name)
			continue
		case v.IsMap():
			v.Failf("expected an option of %q with a single value, got a mapping", app)
		}
		values[name] = v.Text()
	}
	if err := doc.Err(); err != nil {
		return nil, nil, err
	}
	return values, unset, nil
}

// withoutSource returns the value of a setting that is written as model-config prints it, beside its source.
func withoutSource(v yamldoc.Value) yamldoc.Value {
	if !v.IsMap() {
		return v
	}
	for source, value := range map[string]string{"source": "value", "Source": "Value"} { // in YAML, and in JSON
		if !v.Get(source).IsNull() && !v.Get(value).IsNull() {
			return v.Get(value)
		}
	}
	return v
}

func parseConfig(doc yamldoc.Value) Config {
	var config Config
	for name, v := range doc.Get("options").Fields() {
		put(&config, name, parseOption(v))
	}
	for key, v := range doc.Fields() {
		if config == nil && key != "options" && v.IsMap() {
			v.Failf(`options belong under the key "options"`)
		}
	}
	return config
}

func parseOption(v yamldoc.Value) Option {
	o := Option{Type: cmp.Or(v.Get("type").Text(), TypeString), Description: v.Get("description").Text()}
	if !slices.Contains([]string{TypeString, TypeInt, TypeFloat, TypeBoolean, TypeSecret}, o.Type) {
		v.Get("type").Failf("expected string, int, float, boolean or secret, got %q", o.Type)
	}
	given := v.Get("default")
	text := given.Text()
	if given.IsNull() || text == "" && o.Typed(text) == nil {
		return o
	}
	if o.Type == TypeString && !given.IsString() {
		given.Warnf("Juju refuses a string option whose default reads as a number or a boolean; put it in quotes")
	}
	if o.Type == TypeInt {
		text = fmt.Sprint(given.Data()) // YAML also writes integers as 0x1f, 0644 and 1_000
	}
	text, err := o.canonical(text)
	if err != nil {
		given.Failf("%v", err)
	}
	o.Default = &text
	return o
}

// listKeys names a map's keys for an error message.
func listKeys[V any](m map[string]V) string {
	return cmp.Or(strings.Join(slices.Sorted(maps.Keys(m)), ", "), "none")
}
