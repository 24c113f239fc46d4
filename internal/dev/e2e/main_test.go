package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/e2e/e2etest"
)

func TestMain(m *testing.M) { e2etest.Main(m) }

var greeter = e2etest.Source("docs", "examples", "charms", "greeter")

func wantEqual[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
}

// contains returns an error unless text has all the parts.
func contains(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("want %q in:\n%s", part, text)
		}
	}
	return nil
}

func wantText(t *testing.T, text string, parts ...string) {
	t.Helper()
	if err := contains(text, parts...); err != nil {
		t.Fatal(err)
	}
}

// awaitOutput runs plenum until it prints all the parts, for what `plenum wait` does not cover.
func awaitOutput(t *testing.T, c *e2etest.Controller, args []string, parts ...string) {
	t.Helper()
	e2etest.Eventually(t, func() error {
		output, _ := c.Try(args...)
		return contains(output, parts...)
	})
}

var wholeLog = []string{"debug-log", "--replay", "--no-tail"}
