package hook

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/spf13/pflag"

	"github.com/plenum-agents/plenum/internal/hook/wire"
)

// Toolbox has the tools that a job may use.
type Toolbox interface {
	// Tool returns the named tool, or nil if the job may not use it.
	Tool(name string) Tool
}

// Tool serves a call: it declares its flags, calls [Call.Parse], and acts. The
// tools of a job run one at a time, and must return when ctx ends.
//
// An error is printed as "ERROR text", with exit code 2 if it is from [Usagef], or else 1.
type Tool func(ctx context.Context, call *Call) error

// Tools is a Toolbox with a fixed set of tools.
type Tools map[string]Tool

// Tool is part of [Toolbox].
func (t Tools) Tool(name string) Tool { return t[name] }

type usageError struct{ error }

// Usagef returns an error for bad flags or arguments.
func Usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Call is one use of a tool. Its arguments may be secret, and are never logged.
type Call struct {
	Name string

	// Flags starts with --format and --output, which every tool takes.
	Flags *pflag.FlagSet

	// Format is the default until Parse, and then the caller's choice.
	Format Format

	// Help, if set before Parse, follows the usage in the answer to --help.
	Help string

	args     []string
	synopsis string
	file     string // for the output, in place of stdout
	output   []byte
	printed  bool
	caller   io.ReadWriter
	lock     sync.Locker
}

func newCall(name string, args []string, caller io.ReadWriter, lock sync.Locker) *Call {
	c := &Call{
		Name: name, Flags: pflag.NewFlagSet(name, pflag.ContinueOnError), Format: Smart,
		args: args, caller: caller, lock: lock,
	}
	c.Flags.SetOutput(io.Discard)
	return c
}

// Parse reads the flags and returns the positional arguments. The synopsis names those arguments, and so says how many
// there may be, as in "STATUS [MESSAGE]" or "KEY=VALUE...".
func (c *Call) Parse(synopsis string) ([]string, error) {
	c.synopsis = synopsis
	c.Flags.Var(&c.Format, "format", "the output format: smart, json or yaml")
	c.Flags.StringVarP(&c.file, "output", "o", "", "write the output to this `file`")
	if err := c.Flags.Parse(c.args); errors.Is(err, pflag.ErrHelp) {
		return nil, err
	} else if err != nil {
		return nil, usageError{err}
	}
	args, names := c.Flags.Args(), strings.Fields(synopsis)
	switch {
	case len(args) < len(names) && !strings.HasPrefix(names[len(args)], "["):
		return nil, Usagef("no %s specified; %s", strings.TrimSuffix(names[len(args)], "..."), c.usage())
	case len(args) > len(names) && !strings.Contains(synopsis, "..."):
		return nil, Usagef("too many arguments; %s", c.usage())
	}
	return args, nil
}

func (c *Call) usage() string {
	return strings.TrimSpace(fmt.Sprintf("usage: %s [options] %s", c.Name, c.synopsis))
}

func (c *Call) help() string {
	return strings.TrimSpace(c.usage()+"\n\n"+c.Help) + "\n\nOptions:\n" + c.Flags.FlagUsages()
}

// Print sets the tool's output to a value, which encoding/json must be able to marshal.
func (c *Call) Print(value any) (err error) {
	c.output, err = c.Format.render(value)
	c.printed = true
	return err
}

// PrintBare is like Print, but in the smart format no newline follows the text.
func (c *Call) PrintBare(text string) error {
	if c.Format != Smart {
		return c.Print(text)
	}
	c.output, c.printed = []byte(text), true
	return nil
}

func (c *Call) sendOutput() error {
	if c.printed && c.file != "" {
		_, err := c.request(wire.Write, append([]byte(c.file+"\x00"), c.output...))
		return err
	}
	if len(c.output) == 0 {
		return nil
	}
	return wire.Send(c.caller, wire.Stdout, c.output)
}

// ReadFile reads a file as the caller sees it, or its stdin if path is "-".
//
// Other tools may run during the read, because the input may come from another tool, as in `relation-get | state-set
// --file -`. So call ReadFile before looking at any state.
func (c *Call) ReadFile(path string) ([]byte, error) {
	c.lock.Unlock()
	defer c.lock.Lock()
	return c.request(wire.Read, []byte(path))
}

func (c *Call) request(kind wire.Kind, body []byte) ([]byte, error) {
	if err := wire.Send(c.caller, kind, body); err != nil {
		return nil, err
	}
	kind, body, err := wire.Receive(c.caller, wire.MaxBody)
	if err == nil && kind != wire.Done {
		return nil, errors.New(string(body))
	}
	return body, err
}

// Pair is a KEY=VALUE argument.
type Pair struct{ Key, Value string }

// Pairs splits KEY=VALUE arguments. Its errors do not quote an argument, because it may be a secret.
func Pairs(args []string) ([]Pair, error) {
	pairs := make([]Pair, len(args))
	for i, arg := range args {
		key, value, ok := strings.Cut(arg, "=")
		if !ok || key == "" {
			return nil, Usagef(`expected "key=value" as argument %d`, i+1)
		}
		if !utf8.ValidString(arg) {
			return nil, Usagef("argument %d is not UTF-8 text; encode it, as with base64", i+1)
		}
		pairs[i] = Pair{key, value}
	}
	return pairs, nil
}
