// Package extension adds a whole feature to Plenum, with no fork: stored records, API methods, hook tools
// and client commands. docs/framework/extensions.md walks through an example.
//
// Declare an [Extension] and its parts as package variables, in a package that both your agent and your
// client import. Give it to daemon.Options and client.Options, and add its workers to the graphs.
package extension

import (
	"errors"
	"fmt"
	"regexp"

	"github.com/plenum-agents/plenum/internal/extend"
)

// Extension is a named feature. The functions that begin with New add its parts, and must all be
// called before it is used.
type Extension struct {
	spec     extend.Extension
	mistakes error
}

// New returns an extension with no parts. The name is stored with its records, so never change it.
// Like the names of the parts, it has lower-case letters, digits and hyphens.
func New(name string) *Extension {
	e := &Extension{spec: extend.Extension{
		Name: name, Records: map[string]*extend.Record{}, Methods: map[string]extend.Method{},
	}}
	e.checkName("extension", name, false)
	return e
}

var validName = regexp.MustCompile(`^[a-z][a-z0-9-]{0,62}$`)

func (e *Extension) checkName(what, name string, taken bool) {
	switch {
	case !validName.MatchString(name):
		e.mistake("the %s name %q must have only lower-case letters, digits and hyphens", what, name)
	case taken:
		e.mistake("the %s %q is declared twice", what, name)
	}
}

func (e *Extension) mistake(format string, args ...any) {
	e.mistakes = errors.Join(e.mistakes, fmt.Errorf(format, args...))
}

// Owner is a kind of entity that records belong to. Entities go by their usual names: "web" for an
// application, "0" for a machine, "web/0" for a unit, and "" for the model.
type Owner string

// The kinds of owner.
const (
	Model       = Owner(extend.Model)
	Application = Owner(extend.Application)
	Machine     = Owner(extend.Machine)
	Unit        = Owner(extend.Unit)
)

func (e *Extension) checkOwner(owner Owner) {
	if owner != Model && owner != Application && owner != Machine && owner != Unit {
		e.mistake("%q is not a kind of owner", owner)
	}
}

// Set is a program's extensions, as the graphs take them. The zero Set is empty.
type Set struct{ set *extend.Set }

func init() { extend.SetOf = func(public any) *extend.Set { return public.(Set).set } }

// NewSet checks the declarations of some extensions, and that their names do not clash.
func NewSet(extensions ...*Extension) (Set, error) {
	set, names := new(extend.Set), map[string]bool{}
	var err error
	claim := func(what, name string) {
		if names[what+" "+name] {
			err = errors.Join(err, fmt.Errorf("the %s %q is declared twice", what, name))
		}
		names[what+" "+name] = true
	}
	for _, e := range extensions {
		if e.mistakes != nil {
			err = errors.Join(err, fmt.Errorf("extension %q: %w", e.spec.Name, e.mistakes))
		}
		claim("extension", e.spec.Name)
		for _, tool := range e.spec.Tools {
			claim("hook tool", tool.Name())
		}
		for _, command := range e.spec.Commands {
			claim("command", command.Name())
		}
		set.Extensions = append(set.Extensions, &e.spec)
	}
	if err != nil {
		return Set{}, err
	}
	return Set{set}, nil
}
