// Package damage spoils a file in the ways that a power cut or a failing disk does, for tests.
package damage

import (
	"os"
	"testing"
)

// Kind is one way to spoil a file.
type Kind string

// The kinds of damage.
const (
	Empty    Kind = "empty"
	Zeros    Kind = "zero-filled"
	Torn     Kind = "cut short"
	ZeroTail Kind = "half zero-filled" // the file has its size, but only the first half of its content
)

// Kinds are all the kinds of damage.
var Kinds = []Kind{Empty, Zeros, Torn, ZeroTail}

// Of returns a spoiled copy of content.
func (k Kind) Of(content []byte) []byte {
	spoiled, half := make([]byte, len(content)), len(content)/2
	switch k {
	case Empty:
		return nil
	case Torn:
		return append(spoiled[:0], content[:half]...)
	case ZeroTail:
		copy(spoiled, content[:half])
	}
	return spoiled
}

// Apply spoils a file in place, and so under each of its hard links too.
func (k Kind) Apply(path string) error {
	content, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return os.WriteFile(path, k.Of(content), 0)
}

// Each runs a subtest for each kind of damage. The subtest calls spoil to damage a file.
func Each(t *testing.T, test func(t *testing.T, spoil func(path string))) {
	for _, kind := range Kinds {
		t.Run(string(kind), func(t *testing.T) {
			test(t, func(path string) {
				t.Helper()
				if err := kind.Apply(path); err != nil {
					t.Fatal(err)
				}
			})
		})
	}
}
