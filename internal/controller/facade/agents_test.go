package facade

import (
	"os"
	"regexp"
	"testing"

	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// The compiler checks a handler's types, but cannot tell that a declared method has no handler at all.
func TestEveryAgentMethodIsServed(t *testing.T) {
	source, err := os.ReadFile("../../wire/agentrpc/methods.go")
	if err != nil {
		t.Fatal(err)
	}
	declared := regexp.MustCompile(`\]\("(\w+)", "(\w+)"\)`).FindAllStringSubmatch(string(source), -1)
	if len(declared) == 0 {
		t.Fatal("found no declarations")
	}
	for _, match := range declared {
		name := rpc.Name{Facade: match[1], Version: 1, Method: match[2]}
		if _, served := methods[name]; !served {
			t.Errorf("%v is declared, but has no handler", name)
		}
	}
}
