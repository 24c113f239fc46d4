package shell_test

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/base/shell"
)

func TestWordsReachTheCommandAsTheyAre(t *testing.T) {
	words := []string{"plain", "", "a b", "it's", `"$HOME"`, "`echo x`", "a\nb", "*", "~", "A=b", `\`, "#", "ü;"}
	got, err := exec.Command("sh", "-c", `printf '%s|' `+shell.Quote(words...)).Output()
	if want := strings.Join(words, "|") + "|"; err != nil || string(got) != want {
		t.Errorf("got %q, %v; want %q", got, err, want)
	}
}
