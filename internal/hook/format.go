package hook

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Format is how a tool prints a value. It is a pflag.Value.
type Format string

// The formats.
const (
	Smart Format = "smart" // plain text for simple values, and YAML for the rest
	JSON  Format = "json"
	YAML  Format = "yaml"
)

func (f *Format) String() string { return string(*f) }

// Type is part of pflag.Value.
func (*Format) Type() string { return "format" }

// Set is part of pflag.Value.
func (f *Format) Set(name string) error {
	*f = Format(name)
	if *f != Smart && *f != JSON && *f != YAML {
		return errors.New("expected smart, json or yaml")
	}
	return nil
}

// render converts a value to JSON first, so that the value has the same shape in every format.
func (f Format) render(value any) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil || f == JSON {
		return out.Bytes(), err
	}
	var plain any
	decoder := json.NewDecoder(&out)
	decoder.UseNumber()
	if err := decoder.Decode(&plain); err != nil {
		return nil, err
	}
	if text, ok := smartText(plain); ok && f == Smart {
		if text != "" && !strings.HasSuffix(text, "\n") {
			text += "\n"
		}
		return []byte(text), nil
	}
	out.Reset()
	document := yaml.NewEncoder(&out)
	document.SetIndent(2)
	err := errors.Join(document.Encode(bareNumbers(plain)), document.Close())
	return out.Bytes(), err
}

// smartText returns a value as plain text, if it is simple enough.
func smartText(value any) (string, bool) {
	switch value := value.(type) {
	case nil:
		return "", true
	case string:
		return value, true
	case bool:
		if value {
			return "True", true
		}
		return "False", true
	case []any:
		lines := make([]string, len(value))
		for i, item := range value {
			line, ok := item.(string)
			if !ok {
				return "", false
			}
			lines[i] = line
		}
		return strings.Join(lines, "\n"), true
	}
	return "", false
}

// bareNumbers keeps YAML from quoting numbers, or rounding them.
func bareNumbers(value any) any {
	switch value := value.(type) {
	case json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Value: value.String()}
	case []any:
		for i, item := range value {
			value[i] = bareNumbers(item)
		}
	case map[string]any:
		for key, item := range value {
			value[key] = bareNumbers(item)
		}
	}
	return value
}
