package yamldoc

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Value is a node in a document, with its location. A missing or null value reads as the zero
// value of any kind. A value of the wrong kind does too, and also records an error. So a
// caller reads all that it needs, and then checks Err once.
type Value struct {
	doc  *document
	node *yaml.Node // nil if missing
	path string     // the keys that lead here, for errors
	line int
}

// Err returns the first error that was recorded anywhere in the document.
func (v Value) Err() error { return v.doc.err }

// Errs returns all the errors that were recorded in the file, in the order of its lines.
func (v Value) Errs() (errs []error) {
	slices.SortStableFunc(v.doc.failures, func(a, b failure) int { return a.line - b.line })
	for _, f := range v.doc.failures {
		errs = append(errs, f.err)
	}
	return errs
}

// File returns the name of the value's file.
func (v Value) File() string { return v.doc.file }

// Failf records an error at this value.
func (v Value) Failf(format string, args ...any) {
	cause := fmt.Sprintf(format, args...)
	if v.path != "" {
		cause = v.path + ": " + cause
	}
	v.doc.failf(v.line, "%s", cause)
}

// Warnf records a warning at this value.
func (v Value) Warnf(format string, args ...any) {
	v.doc.warnf(v.line, "%s%s", v.prefix(": "), fmt.Sprintf(format, args...))
}

// Warnings returns the warnings that were recorded anywhere in the document.
func (v Value) Warnings() []string { return v.doc.warnings }

// IsEmpty reports whether the value's key is there, but has no value.
func (v Value) IsEmpty() bool { return v.node != nil && isNull(v.node) }

// IsNull reports whether the value is missing, left empty or null.
func (v Value) IsNull() bool { return isNull(v.node) }

// IsMap reports whether the value is a mapping.
func (v Value) IsMap() bool { return v.node != nil && v.node.Kind == yaml.MappingNode }

// IsList reports whether the value is a sequence.
func (v Value) IsList() bool { return v.node != nil && v.node.Kind == yaml.SequenceNode }

func isNull(n *yaml.Node) bool {
	return n == nil || n.Kind == yaml.ScalarNode && n.ShortTag() == "!!null"
}

// expect reports whether there is a value of the given kind to read.
func (v Value) expect(kind yaml.Kind) bool {
	if v.IsNull() {
		return false
	}
	if v.node.Kind != kind {
		kinds := map[yaml.Kind]string{
			yaml.ScalarNode:   "a single value",
			yaml.SequenceNode: "a list",
			yaml.MappingNode:  "a mapping of keys to values",
		}
		v.doc.failf(v.node.Line, "%sexpected %s, got %s", v.prefix(": "), kinds[kind], kinds[v.node.Kind])
	}
	return v.node.Kind == kind
}

func (v Value) prefix(separator string) string {
	if v.path == "" {
		return ""
	}
	return v.path + separator
}

// Fields yields a mapping's keys and values, in the order of the file.
func (v Value) Fields() iter.Seq2[string, Value] {
	return func(yield func(string, Value) bool) {
		if !v.expect(yaml.MappingNode) {
			return
		}
		for pair := range slices.Chunk(v.node.Content, 2) {
			key := pair[0]
			// The key is truncated, so that a long one is not copied into every child's path.
			path := fmt.Sprintf("%s%.64s", v.prefix("."), key.Value)
			if !yield(key.Value, Value{v.doc, pair[1], path, key.Line}) {
				return
			}
		}
	}
}

// Get returns a mapping's value for key.
func (v Value) Get(key string) Value {
	for name, field := range v.Fields() {
		if name == key {
			return field
		}
	}
	return Value{v.doc, nil, v.prefix(".") + key, v.line}
}

// Items returns a list's values.
func (v Value) Items() []Value {
	if !v.expect(yaml.SequenceNode) {
		return nil
	}
	var items []Value
	for _, n := range v.node.Content {
		items = append(items, Value{v.doc, n, v.path, n.Line})
	}
	return items
}

// Text returns a scalar as it was typed: 1.10 is "1.10" and no is "no".
func (v Value) Text() string {
	if !v.expect(yaml.ScalarNode) {
		return ""
	}
	return v.node.Value
}

// Texts returns a list of scalars. A lone scalar is a list of one.
func (v Value) Texts() []string {
	if !v.IsNull() && !v.IsList() {
		return []string{v.Text()}
	}
	var texts []string
	for _, item := range v.Items() {
		texts = append(texts, item.Text())
	}
	return texts
}

// Bool returns a boolean in any spelling that ParseBool accepts.
func (v Value) Bool() bool {
	b, ok := ParseBool(v.Text())
	if !ok && !v.IsNull() {
		v.Failf("expected true or false, got %q", v.Text())
	}
	return b
}

// ParseBool reads the spellings of YAML 1.1 and of [strconv.ParseBool].
func ParseBool(text string) (value, ok bool) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "on", "1":
		return true, true
	case "false", "f", "no", "n", "off", "0":
		return false, true
	}
	return false, false
}

// Data returns the value as JSON would hold it. Scalars that are neither
// numbers, true, false nor null stay text.
func (v Value) Data() any {
	switch {
	case v.IsNull():
		return nil
	case v.IsMap():
		fields := map[string]any{}
		for key, field := range v.Fields() {
			fields[key] = field.Data()
		}
		return fields
	case v.IsList():
		items := []any{}
		for _, item := range v.Items() {
			items = append(items, item.Data())
		}
		return items
	}
	var data any
	if tag := v.node.ShortTag(); tag != "!!int" && tag != "!!float" && tag != "!!bool" || v.node.Decode(&data) != nil {
		return v.Text()
	}
	if f, ok := data.(float64); ok && (math.IsInf(f, 0) || math.IsNaN(f)) {
		return v.Text()
	}
	return data
}

// MarshalYAML writes the value as it was typed, with its aliases expanded.
func (v Value) MarshalYAML() (any, error) { return v.node, nil }
