package yamldoc

import (
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Strings reads a JSON or YAML map of keys to text, in which null is "". The values may be secret, so
// errors never quote them. They may also be large, so MaxSize does not apply.
func Strings(file string, data []byte) (map[string]string, error) {
	// JSON comes first, because YAML refuses the surrogate pairs that Python writes.
	var values map[string]string
	text, err := Text(file, data)
	if err != nil || json.Unmarshal([]byte(text), &values) == nil {
		return values, err
	}
	if len(text) > maxText {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", file, maxText>>20)
	}
	var root yaml.Node
	if err := yaml.Unmarshal([]byte(text), &root); err != nil {
		return nil, syntaxError(file, text, err)
	}
	doc := Value{doc: &document{file: file}}
	if len(root.Content) > 0 {
		doc.node = doc.doc.expand(root.Content[0], 0)
	}
	values = map[string]string{}
	for key, v := range doc.Fields() {
		value := v.Text()
		if !v.IsNull() && v.node.Tag == "!!binary" && (v.node.Decode(&value) != nil || !utf8.ValidString(value)) {
			v.Failf("not UTF-8 text")
		}
		values[key] = value
	}
	if err := doc.Err(); err != nil {
		return nil, err
	}
	return values, nil
}
