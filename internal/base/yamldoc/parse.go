// Package yamldoc reads YAML files that people wrote.
//
// It accepts the encodings and line ends that editors use, keeps scalars as they were typed,
// limits the memory that a file can expand to, and gives every error a file and a line.
package yamldoc

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the size of the largest file that Parse accepts.
const MaxSize = 1 << 20

// maxFailures is the number of errors that are kept for one file.
const maxFailures = 100

// Limits on a document once its aliases are expanded.
const (
	maxDepth  = 64
	maxValues = 100_000
	maxText   = 4 << 20
)

// Text returns a text file's content as UTF-8, with Unix line ends and without a byte order mark.
// The file must be UTF-8, or UTF-16 with a byte order mark.
func Text(file string, data []byte) (string, error) {
	decoded, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", fmt.Errorf("%s: %w", file, err)
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(decoded))
	number := 0
	for line := range strings.Lines(text) {
		number++
		if !utf8.ValidString(line) || strings.Contains(line, "\x00") {
			return "", fmt.Errorf("%s:%d: not UTF-8 text; save the file as UTF-8", file, number)
		}
	}
	return text, nil
}

// Parse reads a file of one document. An empty file is a null value. If the
// file is broken the value is null too, and its Err says why.
func Parse(file string, data []byte) Value { return parse(&document{file: file}, data) }

// ParseLenient is like Parse, but a repeated key is only a warning, and its last value counts.
func ParseLenient(file string, data []byte) Value {
	return parse(&document{file: file, lenient: true}, data)
}

func parse(doc *document, data []byte) Value {
	switch nodes, err := decode(doc.file, data); {
	case err != nil:
		doc.err = err
	case len(nodes) > 1:
		doc.failf(nodes[1].Line, "a second YAML document starts here; only one is allowed")
	case len(nodes) == 1:
		return Value{doc: doc, node: doc.expand(nodes[0].Content[0], 0)}
	}
	return Value{doc: doc}
}

// ParseAll reads a file of any number of documents, and returns those that are not
// empty. They share their errors.
func ParseAll(file string, data []byte) (values []Value, err error) {
	doc := &document{file: file}
	nodes, err := decode(file, data)
	for _, n := range nodes {
		values = append(values, Value{doc: doc, node: doc.expand(n.Content[0], 0), line: n.Content[0].Line})
	}
	if err = cmp.Or(err, doc.err); err != nil {
		return nil, err
	}
	return values, nil
}

func decode(file string, data []byte) (documents []*yaml.Node, err error) {
	if len(data) > MaxSize {
		return nil, fmt.Errorf("%s: larger than the limit of %d MiB", file, MaxSize>>20)
	}
	text, err := Text(file, data)
	if err != nil {
		return nil, err
	}
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var next yaml.Node
		switch err := decoder.Decode(&next); {
		case errors.Is(err, io.EOF):
			return documents, nil
		case err != nil:
			return nil, syntaxError(file, text, err)
		case !isNull(next.Content[0]):
			documents = append(documents, &next)
		}
	}
}

// document is what the values of one file share.
type document struct {
	file         string
	err          error // the first error
	failures     []failure
	lenient      bool // about repeated keys
	warnings     []string
	values, text int // the values and bytes that expansion has produced so far
}

type failure struct {
	line int
	err  error
}

func (d *document) failf(line int, format string, args ...any) {
	if len(d.failures) == maxFailures {
		return
	}
	place := d.file
	if line > 0 {
		place = fmt.Sprintf("%s:%d", d.file, line)
	}
	err := fmt.Errorf("%s: %s", place, fmt.Sprintf(format, args...))
	if !slices.ContainsFunc(d.failures, func(f failure) bool { return f.err.Error() == err.Error() }) {
		d.err, d.failures = cmp.Or(d.err, err), append(d.failures, failure{line, err})
	}
}

func (d *document) warnf(line int, format string, args ...any) {
	warning := fmt.Sprintf("%s:%d: %s", d.file, line, fmt.Sprintf(format, args...))
	if len(d.warnings) < maxFailures && !slices.Contains(d.warnings, warning) {
		d.warnings = append(d.warnings, warning)
	}
}

// expand returns a copy of n without aliases and merge keys, or nil on an error.
func (d *document) expand(n *yaml.Node, depth int) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		n = n.Alias
	}
	d.values++
	d.text += len(n.Value)
	switch {
	case depth > maxDepth:
		d.failf(n.Line, "nested deeper than the limit of %d levels", maxDepth)
	case d.values > maxValues || d.text > maxText:
		d.failf(n.Line, "expands to more than the limit of %d values or %d MiB", maxValues, maxText>>20)
	}
	out := yaml.Node{Kind: n.Kind, Tag: n.Tag, Value: n.Value, Line: n.Line}
	if n.Kind == yaml.ScalarNode && n.Tag == "!!str" && (n.Style != 0 || strings.Contains(n.Value, "\n")) {
		out.Style = yaml.DoubleQuotedStyle // the one style that is always written back exactly
	}
	for i := 0; i < len(n.Content) && d.err == nil; i++ {
		out.Content = append(out.Content, d.expand(n.Content[i], depth+1))
	}
	if d.err == nil && n.Kind == yaml.MappingNode {
		out.Content = d.merge(out.Content)
	}
	if d.err != nil {
		return nil
	}
	return &out
}

// merge checks a mapping's keys, and replaces each "<<" key with the pairs that it merges in.
func (d *document) merge(pairs []*yaml.Node) []*yaml.Node {
	var out, sources []*yaml.Node
	lines, places := map[string]int{}, map[string]int{} // of each key in the file, and of its value in out
	for i := 0; i < len(pairs); i += 2 {
		key, value := pairs[i], pairs[i+1]
		switch first, repeated := lines[key.Value]; {
		case key.Kind != yaml.ScalarNode:
			d.failf(key.Line, "a key must be plain text")
		case strings.HasPrefix(key.Value, noBreakSpace) && key.Style == 0:
			d.failf(key.Line, "the line is indented with a no-break space; replace it with a plain space")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			sources = append(sources, value.Content...)
		case key.Tag == "!!merge":
			sources = append(sources, value)
		case repeated && d.lenient:
			d.warnf(key.Line, "%.64q is already defined on line %d; the last value is used", key.Value, first)
			out[places[key.Value]-1], out[places[key.Value]] = key, value
		case repeated:
			d.failf(key.Line, "%q is already defined on line %d", key.Value, first)
		default:
			lines[key.Value], places[key.Value] = key.Line, len(out)+1
			out = append(out, key, value)
		}
	}
	for _, source := range sources {
		if source.Kind != yaml.MappingNode {
			d.failf(source.Line, `only a mapping can be merged with "<<"`)
			break
		}
		for i := 0; i < len(source.Content); i += 2 {
			key := source.Content[i]
			if _, overridden := lines[key.Value]; !overridden {
				lines[key.Value] = key.Line
				out = append(out, key, source.Content[i+1])
			}
		}
	}
	return out
}
