package cli

import (
	"context"
	"flag"
	"os"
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

func TestExtensionCommandsGetTheSharedFlagsAndKeepTheirOwn(t *testing.T) {
	withControllers(t)
	writeFiles(t, nil)
	echo := extend.Command{Usage: "echo", Prints: true}
	echo.New = func(flags *flag.FlagSet) func(context.Context, extend.Conn, []string) (any, error) {
		query := flags.String("q", "", "what to print")
		return func(context.Context, extend.Conn, []string) (any, error) { return *query, nil }
	}
	root := New()
	must(t, AddExtensions(root, &extend.Set{Extensions: []*extend.Extension{
		{Name: "echoes", Commands: []extend.Command{echo}},
	}}))
	var output strings.Builder
	code := Run(t.Context(), root, strings.Fields("echo -q hello --quiet -o result"), nil, &output, &output)
	if result, err := os.ReadFile("result"); code != 0 || output.Len() > 0 || string(result) != "hello\n" {
		t.Errorf("got the exit code %d, the output %q and the result %q (%v)", code, &output, result, err)
	}
}
