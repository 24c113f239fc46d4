package printable_test

import (
	"testing"

	"github.com/plenum-agents/plenum/internal/base/printable"
)

func TestLine(t *testing.T) {
	for text, want := range map[string]string{
		`it's "déjà vu" \ 日本`: `it's "déjà vu" \ 日本`,
		"a\nb\tc\x1b[2J":      `a\nb\tc\x1b[2J`,
		"\u202ereversed":      `\u202ereversed`,
		"bad\xff":             "bad\uFFFD",
	} {
		if got := printable.Line(text); got != want {
			t.Errorf("Line(%q) = %q, want %q", text, got, want)
		}
	}
}
