package seed

import (
	"os/exec"
	"strings"
	"testing"
)

func TestChoicesFollowTheSeed(t *testing.T) {
	draw := func(seed string) uint64 {
		t.Setenv(Variable, seed)
		return Rand(t).Uint64()
	}
	if first, again, other := draw("7"), draw("7"), draw("8"); first != again || first == other {
		t.Errorf("the seeds 7, 7 and 8 drew %d, %d and %d", first, again, other)
	}

	commit, err := exec.Command("git", "rev-parse", "HEAD").Output()
	if err != nil {
		t.Fatal(err)
	}
	if draw("") != draw(strings.TrimSpace(string(commit))) {
		t.Error("the default seed is not the commit")
	}
}
