package cli

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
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
		value, err := parseYAML(data)
		if err != nil {
			return nil, fmt.Errorf("cannot read %s: %w", file, err)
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
			if value, err = parseYAML([]byte(text)); err != nil {
				return nil, fmt.Errorf("cannot read the value of %q, so quote it or give --string-args: %w", key, err)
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
func parseYAML(data []byte) (value any, err error) {
	var doc yaml.Node
	if err := yaml.Unmarshal(data, &doc); err != nil {
		return nil, err
	}
	retag(&doc)
	err = doc.Decode(&value)
	return value, err
}

// olderBooleans are those of YAML 1.1, which Juju reads.
var olderBooleans = map[string]string{"y": "true", "yes": "true", "on": "true", "n": "false", "no": "false", "off": "false"}

// retag makes keys and dates text, and bare words such as yes booleans.
func retag(node *yaml.Node) {
	if boolean, ok := olderBooleans[strings.ToLower(node.Value)]; ok && node.Kind == yaml.ScalarNode && node.Style == 0 {
		node.Tag, node.Value = "!!bool", boolean
	} else if node.Tag == "!!timestamp" {
		node.Tag = "!!str"
	}
	for i, child := range node.Content {
		if isKey := node.Kind == yaml.MappingNode && i%2 == 0; !isKey {
			retag(child)
		} else if child.Kind == yaml.ScalarNode && child.Tag != "!!merge" {
			child.Tag = "!!str"
		}
	}
}
