package tools

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/plenum-agents/plenum/internal/hook"
)

// method is a [hook.Tool] that is a method of [Context].
type method func(*Context, context.Context, *hook.Call) error

// table is the list of hook tools.
var table = map[string]method{
	"action-fail":             onlyInAction((*Context).actionFail),
	"action-get":              onlyInAction((*Context).actionGet),
	"action-log":              onlyInAction((*Context).actionLog),
	"action-set":              onlyInAction((*Context).actionSet),
	"add-metric":              refuse("cannot record metric: metrics not allowed in this context"),
	"application-version-set": (*Context).applicationVersionSet,
	"close-port":              (*Context).closePort,
	"config-get":              (*Context).configGet,
	"credential-get":          refuse("credential-get is not supported: Plenum's providers have no cloud credentials"),
	"goal-state":              (*Context).goalState,
	"is-leader":               (*Context).isLeader,
	"juju-log":                (*Context).jujuLog,
	"juju-reboot":             (*Context).jujuReboot,
	"leader-get":              (*Context).leaderGet,
	"leader-set":              (*Context).leaderSet,
	"network-get":             (*Context).networkGet,
	"open-port":               (*Context).openPort,
	"opened-ports":            (*Context).openedPorts,
	"relation-get":            (*Context).relationGet,
	"relation-ids":            (*Context).relationIDs,
	"relation-list":           (*Context).relationList,
	"relation-model-get":      (*Context).relationModelGet,
	"relation-set":            (*Context).relationSet,
	"resource-get":            (*Context).resourceGet,
	"secret-add":              (*Context).secretAdd,
	"secret-get":              (*Context).secretGet,
	"secret-grant":            (*Context).secretGrant,
	"secret-ids":              (*Context).secretIDs,
	"secret-info-get":         (*Context).secretInfoGet,
	"secret-remove":           (*Context).secretRemove,
	"secret-revoke":           (*Context).secretRevoke,
	"secret-set":              (*Context).secretSet,
	"state-delete":            (*Context).stateDelete,
	"state-get":               (*Context).stateGet,
	"state-set":               (*Context).stateSet,
	"status-get":              (*Context).statusGet,
	"status-set":              (*Context).statusSetTool,
	"storage-add":             (*Context).storageAdd,
	"storage-get":             (*Context).storageGet,
	"storage-list":            (*Context).storageList,
	"unit-get":                (*Context).unitGet,
}

// Names returns the name of every hook tool, in order, for [hook.Runner].
func Names() []string { return slices.Sorted(maps.Keys(table)) }

// refuse returns a tool that always fails with the given reason.
func refuse(reason string) method {
	return func(*Context, context.Context, *hook.Call) error { return errors.New(reason) }
}

// onlyInAction returns a tool that fails in a hook.
func onlyInAction(tool method) method {
	return func(c *Context, ctx context.Context, call *hook.Call) error {
		if c.cfg.Action == nil {
			return errors.New("not running an action")
		}
		return tool(c, ctx, call)
	}
}

func (c *Context) jujuLog(ctx context.Context, call *hook.Call) error { return c.log.Tool(ctx, call) }
