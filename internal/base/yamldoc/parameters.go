package yamldoc

import (
	"strings"

	"go.yaml.in/yaml/v3"
)

// yaml11Booleans are the words that YAML 1.1 reads as booleans.
var yaml11Booleans = map[string]string{
	"y": "true", "yes": "true", "on": "true",
	"n": "false", "no": "false", "off": "false",
}

// Parameters is like Data, but follows the way Juju reads an action's parameters: a bare word such as yes is a boolean.
func (v Value) Parameters() any {
	if v.node != nil {
		retagBooleans(v.node)
	}
	return v.Data()
}

// IsString reports whether YAML 1.1, which Juju reads, takes the value for text and not for a number or a boolean.
func (v Value) IsString() bool {
	text, isText := v.Data().(string)
	return isText && (v.node.Style != 0 || yaml11Booleans[strings.ToLower(text)] == "")
}

func retagBooleans(n *yaml.Node) {
	if boolean, ok := yaml11Booleans[strings.ToLower(n.Value)]; ok && n.Style == 0 {
		n.Tag, n.Value = "!!bool", boolean
	}
	for i, child := range n.Content {
		if isKey := n.Kind == yaml.MappingNode && i%2 == 0; !isKey {
			retagBooleans(child)
		}
	}
}
