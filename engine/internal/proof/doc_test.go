// Package proof_test holds the tests that try the engine as a whole: random
// scenarios against a model, and scripted ones against the stock engine.
//
// The random scenarios are seeded from the commit. For more of them, and new ones:
//
//	go test ./engine/internal/proof -rapid.checks 100000 -rapid.seed 0
package proof_test

import (
	"testing"

	"go.uber.org/goleak"

	"github.com/plenum-agents/plenum/internal/dev/seed"
)

func TestMain(m *testing.M) {
	seed.SetUpRapid(500)
	goleak.VerifyTestMain(m)
}

type silence struct{}

func (silence) Tracef(string, ...any) {}
func (silence) Debugf(string, ...any) {}
func (silence) Infof(string, ...any)  {}
func (silence) Errorf(string, ...any) {}
