//go:build real

package clients_test

import (
	"testing"

	"github.com/plenum-agents/plenum/internal/e2e/e2etest"
)

func TestMain(m *testing.M) { e2etest.Main(m) }

func TestRealLibjujuOperations(t *testing.T) {
	t.Parallel()
	e2etest.Bootstrap(t).RunPytest("libjuju/test_operations.py")
}
