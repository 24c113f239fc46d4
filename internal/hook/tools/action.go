package tools

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/hook"
)

// maxResults limits the total bytes of an action's results, so that they fit in one commit.
const maxResults = 1 << 20

var (
	resultKey    = regexp.MustCompile(`^[a-z0-9](?:[a-z0-9-]*[a-z0-9])?$`)
	reservedKeys = []string{"stdout", "stdout-encoding", "stderr", "stderr-encoding"}
)

// actionOutcome is what an action has reported with action-set and action-fail.
type actionOutcome struct {
	results []hook.Pair // in the order set, since later writes win
	failure *string
}

// ActionResult returns how the context's action ended. A command that ran never counts as failed: its exit code is part
// of its output.
func (c *Context) ActionResult(run hook.Result) api.ActionResult {
	result := api.ActionResult{ID: c.cfg.Action.ID}
	switch {
	case run.Missing:
		result.Failed, result.Message = true, fmt.Sprintf("action not implemented on unit %q", c.cfg.Unit.Name)
		return result
	case c.action.failure != nil:
		result.Failed, result.Message = true, *c.action.failure
	case run.ExitCode != 0 && c.cfg.Action.Command == "":
		result.Failed, result.Message = true, fmt.Sprintf("exit status %d", run.ExitCode)
	}
	result.Output = run.Output(nest(c.action.results))
	return result
}

// nest turns pairs with dotted keys into a JSON object.
func nest(pairs []hook.Pair) map[string]any {
	root := map[string]any{}
	for _, pair := range pairs {
		path, parent := strings.Split(pair.Key, "."), root
		for _, key := range path[:len(path)-1] {
			child, ok := parent[key].(map[string]any)
			if !ok {
				child = map[string]any{}
				parent[key] = child
			}
			parent = child
		}
		parent[path[len(path)-1]] = pair.Value
	}
	return root
}

func (c *Context) actionGet(_ context.Context, call *hook.Call) error {
	args, err := call.Parse("[KEY[.KEY]]")
	if err != nil {
		return err
	}
	value := c.cfg.Action.Params
	if len(value) == 0 || bytes.Equal(value, []byte("null")) {
		value = json.RawMessage("{}")
	}
	if len(args) == 1 {
		for key := range strings.SplitSeq(args[0], ".") {
			var object map[string]json.RawMessage
			_ = json.Unmarshal(value, &object) // a value that is not an object has no keys
			value = object[key]
		}
	}
	return call.Print(value)
}

func (c *Context) actionSet(_ context.Context, call *hook.Call) error {
	args, err := call.Parse("[KEY[.KEY]=VALUE...]")
	if err != nil {
		return err
	}
	pairs, err := hook.Pairs(args)
	if err != nil {
		return err
	}
	results := slices.Clone(c.action.results)
	for _, pair := range pairs {
		if err := checkResultKey(pair.Key); err != nil {
			return err
		}
		results = append(slices.DeleteFunc(results, func(old hook.Pair) bool { return old.Key == pair.Key }), pair)
	}
	size := 0
	for _, pair := range results {
		size += len(pair.Key) + len(pair.Value)
	}
	if size > maxResults {
		return errors.New("cannot set results of over 1 MiB in all")
	}
	c.action.results = results
	return nil
}

func checkResultKey(dotted string) error {
	path := strings.Split(dotted, ".")
	if slices.Contains(reservedKeys, path[0]) {
		return hook.Usagef("cannot set reserved action key %q", path[0])
	}
	for _, key := range path {
		if !resultKey.MatchString(key) {
			return hook.Usagef("key %q must have only lowercase letters, digits and inner hyphens", key)
		}
	}
	return nil
}

func (c *Context) actionLog(ctx context.Context, call *hook.Call) error {
	words, err := call.Parse("MESSAGE...")
	if err != nil {
		return err
	}
	message := api.ActionMessage{ID: c.cfg.Action.ID, Message: strings.Join(words, " ")}
	if err := c.cfg.API.LogAction(ctx, message); err != nil {
		return fmt.Errorf("cannot log the message: %w", err)
	}
	return nil
}

func (c *Context) actionFail(_ context.Context, call *hook.Call) error {
	args, err := call.Parse("[MESSAGE]")
	if err != nil {
		return err
	}
	c.action.failure = new(cmp.Or(arg(args, 0), "action failed without reason given, check action for errors"))
	return nil
}
