package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/internal/base/yamldoc"
)

// readParameters returns an action's parameters: those of a YAML file, if one is named,
// overridden by arguments such as a.b=1.
func (c console) readParameters(file string, pairs []string, asStrings bool) (map[string]any, error) {
	parameters := map[string]any{}
	if file != "" {
		data, err := c.readFile(file)
		if err != nil {
			return nil, fmt.Errorf("cannot read the parameters: %w", err)
		}
		value, err := parseYAML(file, data)
		if err != nil {
			return nil, err
		}
		if mapping, ok := value.(map[string]any); ok {
			parameters = mapping
		} else if value != nil {
			return nil, fmt.Errorf("cannot read %s: expected a mapping of parameters to values", file)
		}
	}

	for _, pair := range pairs {
		key, text, ok := strings.Cut(pair, "=")
		path := strings.Split(key, ".")
		if !ok || slices.Contains(path, "") {
			return nil, fmt.Errorf("expected a parameter as KEY=VALUE, got %q", pair)
		}
		var value any = text
		if !asStrings && text != "" {
			var err error
			if value, err = parseYAML(key, []byte(text)); err != nil {
				return nil, fmt.Errorf("cannot read the value of %q: %w; quote it, or use --string-args", key, err)
			}
		}
		setNested(parameters, path, value)
	}
	return parameters, nil
}

func setNested(mapping map[string]any, path []string, value any) {
	for _, key := range path[:len(path)-1] {
		inner, ok := mapping[key].(map[string]any)
		if !ok {
			inner = map[string]any{}
			mapping[key] = inner
		}
		mapping = inner
	}
	mapping[path[len(path)-1]] = value
}

// parseYAML returns a value that JSON can hold.
func parseYAML(file string, data []byte) (any, error) {
	doc := yamldoc.Parse(file, data)
	value := doc.Parameters()
	return value, doc.Err()
}
