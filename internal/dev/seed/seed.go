// Package seed makes the random choices of tests. They are derived from the commit, so each
// commit tries new cases, and a failure repeats for as long as the seed stays the same.
package seed

import (
	"flag"
	"fmt"
	"hash/fnv"
	"log"
	"math/rand/v2"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"sync"
	"testing"
)

// Variable names the environment variable that replaces the commit as the seed. Any text will do.
const Variable = "PLENUM_TEST_SEED"

var headCommit = sync.OnceValues(func() (string, error) {
	output, err := exec.Command("git", "rev-parse", "HEAD").Output()
	if err != nil {
		return "", fmt.Errorf("cannot derive a seed from the commit: %w; outside a git clone, set %s", err, Variable)
	}
	return strings.TrimSpace(string(output)), nil
})

func current() (string, error) {
	if seed := os.Getenv(Variable); seed != "" {
		return seed, nil
	}
	return headCommit()
}

func hash(text string) uint64 {
	h := fnv.New64a()
	h.Write([]byte(text))
	return h.Sum64()
}

// Rand returns a generator that depends only on the seed and the test's name, and logs the seed.
func Rand(t testing.TB) *rand.Rand {
	t.Helper()
	seed, err := current()
	if err != nil {
		t.Fatal(err)
	}
	t.Logf("to repeat this test's random choices, set %s=%s", Variable, seed)
	return rand.New(rand.NewPCG(hash(seed), hash(t.Name())))
}

// SetUpRapid seeds pgregory.net/rapid, and sets how many cases it checks. Call it from TestMain
// before the flags are parsed, so that the command line can override both. When a check fails,
// rapid prints the flag that repeats it.
func SetUpRapid(checks int) {
	seed, err := current()
	if err != nil {
		log.Fatal(err)
	}
	for name, value := range map[string]string{
		"rapid.seed":       strconv.FormatUint(hash(seed), 10),
		"rapid.checks":     strconv.Itoa(checks),
		"rapid.nofailfile": "true",
	} {
		if err := flag.Set(name, value); err != nil {
			log.Fatal(err)
		}
	}
}
