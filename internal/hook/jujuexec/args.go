package jujuexec

import (
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/juju/names/v4"
	"github.com/spf13/pflag"

	"github.com/plenum-agents/plenum/internal/base/shell"
)

const help = `usage: juju-exec [options] [UNIT] COMMAND...

Run a command as a hook of UNIT would run: in the charm's directory, with the hook
tools, and in turn with the hooks. UNIT is like web/0 or unit-web-0, and may be left out
if the machine has only one unit. A single COMMAND argument is shell text.

Options:
`

// arguments are a parsed command line.
type arguments struct {
	Request
	unit      string // empty if none was given
	noContext bool
}

// parse reads a command line. For --help it writes the help to stdout, and returns pflag.ErrHelp.
func parse(words []string, stdout io.Writer) (a arguments, err error) {
	flags := pflag.NewFlagSet("juju-exec", pflag.ContinueOnError)
	flags.SetOutput(io.Discard)
	flags.SetInterspersed(false) // the command has flags of its own
	flags.StringVarP(&a.unit, "unit", "u", "", "the `unit` whose context to use")
	relation := flags.StringP("relation", "r", "", "give the command the context of the relation with this `id`")
	flags.StringVar(&a.RemoteUnit, "remote-unit", "", "the relation's remote `unit`")
	flags.StringVar(&a.RemoteApp, "remote-app", "", "the relation's remote `application`")
	flags.BoolVar(&a.ForceRemoteUnit, "force-remote-unit", false, "allow a remote unit that is not in the relation")
	flags.BoolVar(&a.noContext, "no-context", false, "use no unit, and only hold the machine lock")

	err = flags.Parse(words)
	first, startsWithUnit := unitName(flags.Arg(0))
	if err == nil && startsWithUnit {
		err = flags.Parse(flags.Args()[1:])
	}
	if errors.Is(err, pflag.ErrHelp) {
		fmt.Fprint(stdout, help, flags.FlagUsages())
	}
	if err != nil {
		return a, err
	}
	if a.unit, err = chooseUnit(a.unit, first); err != nil {
		return a, err
	}
	if flags.Changed("relation") {
		if a.Relation, err = parseRelation(*relation); err != nil {
			return a, err
		}
	}
	a.Command = []byte(join(flags.Args()))
	return a, a.validate()
}

func (a arguments) validate() error {
	switch {
	case len(a.Command) == 0:
		return errors.New("no command specified; usage: juju-exec [options] [UNIT] COMMAND")
	case a.noContext && (a.unit != "" || a.Relation != nil):
		return errors.New("cannot use --no-context with a unit or a relation")
	case a.Relation == nil && (a.RemoteUnit != "" || a.RemoteApp != "" || a.ForceRemoteUnit):
		return errors.New("cannot use --remote-unit, --remote-app or --force-remote-unit without --relation")
	case a.RemoteUnit != "" && !names.IsValidUnit(a.RemoteUnit):
		return fmt.Errorf("invalid remote unit %q: expected a name like db/0", a.RemoteUnit)
	}
	return nil
}

// unitName returns the name of the unit that text names, or is the tag of.
func unitName(text string) (name string, ok bool) {
	if names.IsValidUnit(text) {
		return text, true
	}
	if tag, err := names.ParseUnitTag(text); err == nil {
		return tag.Id(), true
	}
	return "", false
}

// chooseUnit returns the unit that -u and the first argument name. Either may be empty.
func chooseUnit(flag, first string) (string, error) {
	switch name, ok := unitName(flag); {
	case flag == "":
		return first, nil
	case !ok:
		return "", fmt.Errorf("invalid unit %q: expected a name like web/0 or unit-web-0", flag)
	case first != "" && first != name:
		return "", fmt.Errorf("cannot run a command for both %s and %s", name, first)
	default:
		return name, nil
	}
}

func parseRelation(text string) (*Relation, error) {
	endpoint, number, found := strings.Cut(text, ":")
	if !found {
		endpoint, number = "", text
	}
	id, err := strconv.Atoi(number)
	if err != nil || id < 0 {
		return nil, fmt.Errorf("invalid relation id %q: expected one like 3 or db:3", text)
	}
	return &Relation{Endpoint: endpoint, ID: id}, nil
}

var assignmentPrefix = regexp.MustCompile(`^[A-Za-z_]\w*=`)

// join makes shell text of a command's words. As in Juju, a word such as "|" or "*" keeps its meaning for the shell.
func join(words []string) string {
	if len(words) == 1 {
		return words[0]
	}
	needsQuotes := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`'"$\`, r) }
	joined := make([]string, len(words))
	for i, word := range words {
		joined[i] = word
		if word == "" || strings.ContainsFunc(word, needsQuotes) {
			// The shell takes NAME=VALUE for an assignment only if the name is outside the quotes.
			name := assignmentPrefix.FindString(word)
			joined[i] = name + shell.Quote(word[len(name):])
		}
	}
	return strings.Join(joined, " ")
}
