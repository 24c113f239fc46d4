package cli

import (
	"strings"
	"testing"

	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/hook/tools"
)

func TestExtensionCannotTakeANameOfPlenums(t *testing.T) {
	declaring := func(usage string) *extend.Set {
		commands := []extend.Command{{Usage: usage}}
		return &extend.Set{Extensions: []*extend.Extension{{Name: "greedy", Commands: commands, Tools: commands}}}
	}
	_, toolErr := tools.ExtensionNames(declaring("config-get KEY"))
	for _, err := range []error{
		toolErr, AddExtensions(New(), declaring("status")), AddExtensions(New(), declaring("relate APP APP")),
		AddExtensions(New(), declaring("help")),
	} {
		if err == nil || !strings.Contains(err.Error(), "is one of Plenum's") {
			t.Errorf("got %v", err)
		}
	}
}
