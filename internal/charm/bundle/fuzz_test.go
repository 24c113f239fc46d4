package bundle_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/dev/fuzztest"
	"github.com/plenum-agents/plenum/internal/dev/seed"
)

var located = regexp.MustCompile(`^bundle\.yaml(:\d+)?: `)

// checkBundle holds any text to this: it is refused with the place of each error, or it
// deploys once and for all, and its export makes the same model.
func checkBundle(t *testing.T, d disk, text string) (accepted bool) {
	w := newWorld(t, d)
	if _, err := w.plan(text); err != nil {
		for _, err := range err.(interface{ Unwrap() []error }).Unwrap() {
			if !located.MatchString(err.Error()) {
				t.Fatalf("%q has no place, in:\n%s", err, text)
			}
		}
		return false
	}
	w.deploy(text)
	exported := w.export()
	want(t, w.deploy(exported), nil)
	copied := newWorld(t, d)
	copied.deploy(exported)
	want(t, copied.export(), exported)
	return true
}

func FuzzPlan(f *testing.F) {
	d := newDisk(f)
	fuzztest.Seed(f, 300, site)
	f.Fuzz(func(t *testing.T, text string) { checkBundle(t, d, text) })
}

func TestDamagedBundles(t *testing.T) {
	d, random := newDisk(t), seed.Rand(t)
	words := regexp.MustCompile(`[\w./@=-]+|\s+|.`).FindAllString(site, -1)
	spare := append(slices.Clone(words), "null", "''", "[]", "{}", "*a", "&a ", "-1", "1e9", "\x00", "\t", "<<",
		"!!binary ")
	tryMany(t, 1000, func() bool {
		damaged := slices.Clone(words)
		for range 1 + random.IntN(2) {
			damaged[random.IntN(len(damaged))] = spare[random.IntN(len(spare))]
		}
		return checkBundle(t, d, strings.Join(damaged, ""))
	})
}

func TestRandomPlacements(t *testing.T) {
	d, random := newDisk(t), seed.Rand(t)
	targets := strings.Fields("new new 0 0 1 a b c a b c a/0 b/1 c/0 c/2 a/-1 b/ /0 lxd:0 a/0/1 00")
	tryMany(t, 1000, func() bool {
		text := "machines: {0: , 1: }\napplications:\n  z: {charm: ./db, num_units: 2, to: [0, 1]}\n"
		for _, name := range []string{"a", "b", "c"} {
			to := make([]string, random.IntN(3))
			for i := range to {
				to[i] = targets[random.IntN(len(targets))]
			}
			text += fmt.Sprintf("  %s: {charm: ./db, num_units: %d, to: [%s]}\n",
				name, 1+random.IntN(3), strings.Join(to, ", "))
		}
		return checkBundle(t, d, text)
	})
}

// tryMany also fails if the input never gets past the checks, and so tests little.
func tryMany(t *testing.T, times int, try func() (accepted bool)) {
	accepted := 0
	for i := 0; i < times && !t.Failed(); i++ {
		if try() {
			accepted++
		}
	}
	if accepted < times/100 {
		t.Errorf("only %d of %d were accepted", accepted, times)
	}
}
