package tools

import (
	"context"
	"errors"
	"flag"
	"fmt"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/hook"
)

// ExtensionNames returns the names of the extensions' hook tools, or an error if one of them is Plenum's.
func ExtensionNames(extensions *extend.Set) (names []string, err error) {
	for e := range extensions.All() {
		for _, tool := range e.Tools {
			if table[tool.Name()] != nil {
				return nil, fmt.Errorf("extension %q: the hook tool %q is one of Plenum's", e.Name, tool.Name())
			}
			names = append(names, tool.Name())
		}
	}
	return names, nil
}

// extensionTool returns the named tool of an extension, or nil.
func (c *Context) extensionTool(name string) method {
	for e := range c.cfg.Extensions.All() {
		for _, tool := range e.Tools {
			if tool.Name() == name {
				return func(c *Context, ctx context.Context, call *hook.Call) error {
					return c.runExtensionTool(ctx, tool, call)
				}
			}
		}
	}
	return nil
}

func (c *Context) runExtensionTool(ctx context.Context, tool extend.Command, call *hook.Call) error {
	flags := flag.NewFlagSet(tool.Name(), flag.ContinueOnError)
	run := tool.New(flags)
	call.Flags.AddGoFlagSet(flags)
	call.Help = tool.Help
	args, err := call.Parse(tool.Synopsis())
	if err != nil {
		return err
	}
	queued := len(c.extensionCalls.writes)
	result, err := extend.Guard(tool.Name(), func() (any, error) { return run(ctx, &c.extensionCalls, args) })
	if err != nil {
		c.extensionCalls.writes = c.extensionCalls.writes[:queued] // the charm may ignore the failure
		return err
	}
	if !tool.Prints {
		return nil
	}
	return call.Print(result)
}

// extensionCalls is the connection that extensions' tools get. It keeps each answer for the rest of
// the hook, and queues writes for the hook's commit.
type extensionCalls struct {
	conn    extend.Conn
	answers map[[3]string]api.ExtensionReply // by extension, method and argument
	writes  []api.ExtensionCall
}

func (x *extensionCalls) CallExtension(ctx context.Context, call api.ExtensionCall) (api.ExtensionReply, error) {
	if call.Writes {
		x.writes = append(x.writes, call)
		return api.ExtensionReply{}, nil
	}
	if call.Seen != "" {
		return api.ExtensionReply{}, errors.New("a hook tool cannot watch, because what a hook reads does not change")
	}
	key := [3]string{call.Extension, call.Method, string(call.Arg)}
	if reply, known := x.answers[key]; known {
		return reply, nil
	}
	reply, err := x.conn.CallExtension(ctx, call)
	if err == nil {
		x.answers[key] = reply
	}
	return reply, err
}
