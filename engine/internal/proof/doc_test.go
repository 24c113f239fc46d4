// Package proof_test holds the tests that try the engine as a whole: random
// scenarios against a model, and scripted ones against the stock engine.
//
// The random scenarios are seeded. For more of them, and new ones:
//
//	go test ./engine/internal/proof -rapid.checks 100000 -rapid.seed 0
package proof_test

import (
	"flag"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) {
	for name, value := range map[string]string{"rapid.checks": "500", "rapid.seed": "1", "rapid.nofailfile": "true"} {
		if err := flag.Set(name, value); err != nil {
			panic(err)
		}
	}
	goleak.VerifyTestMain(m)
}

type silence struct{}

func (silence) Tracef(string, ...any) {}
func (silence) Debugf(string, ...any) {}
func (silence) Infof(string, ...any)  {}
func (silence) Errorf(string, ...any) {}
