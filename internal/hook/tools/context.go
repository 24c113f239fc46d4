// Package tools is the context of one hook or action, and the hook tools that use it.
//
// What a charm reads stays the same for the whole hook. Most of its writes are buffered: its later reads see them, and
// the uniter commits them as [Context.Changes] if the hook succeeds.
//
// To add a tool, write a method with the shape of [hook.Tool] and add it to the table in table.go.
package tools

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"github.com/juju/loggo"

	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/hook"
)

// API is the controller calls that the tools make.
type API interface {
	extend.Conn

	RelationData(context.Context, api.Bag) (api.Settings, error)
	CharmState(context.Context) (api.Settings, error)
	MachinePorts(context.Context) (map[string][]api.OpenedPort, error)
	GoalState(context.Context) (api.GoalState, error)

	LeaderSettings(context.Context) (api.Settings, error)
	EditLeaderSettings(context.Context, api.Edit) error

	WorkloadStatus(context.Context) (api.Status, error)
	SetWorkloadStatus(context.Context, api.Status) error
	ApplicationStatus(context.Context) (api.ApplicationStatus, error)
	SetApplicationStatus(context.Context, api.Status) error
	SetWorkloadVersion(context.Context, string) error

	LogAction(context.Context, api.ActionMessage) error

	Secrets(context.Context) ([]api.Secret, error)
	ReadSecret(context.Context, api.SecretQuery) (api.SecretContent, error)
	OpenBlob(ctx context.Context, sha256 string) (io.ReadCloser, error)
}

var _ API = api.UnitClient{}

// Config is the unit as a hook or action should see it.
type Config struct {
	API          API
	Unit         api.Unit
	APIAddresses []string
	IsLeader     func(context.Context) (bool, error)
	Logging      *loggo.Context
	Extensions   *extend.Set

	// Relations are the relations that the charm knows of.
	Relations []Relation

	// Relation is set for a relation hook, and Action for an action or a command.
	Relation *RelationHook
	Action   *api.Action

	// Secret is set for a secret hook.
	Secret api.SecretEvent

	Storage Storage

	// ResourceDir is where the unit's copies of resources are kept.
	ResourceDir string
}

// Context is the [hook.Toolbox] of one hook or action. Call the methods that report what the charm did only after the
// job has ended. RebootNow is the exception.
type Context struct {
	cfg Config
	log *hook.Log

	// These are read from the controller when first needed.
	bags           map[api.Bag]*draft
	state          *draft
	ports          *ports
	leaderSettings api.Settings
	secrets        *secrets

	addedStorage   map[string]int
	storageSizes   map[string][]uint64
	extensionCalls extensionCalls

	action    actionOutcome
	statusSet bool
	reboot    Reboot
	rebootNow chan struct{}
}

// NewContext returns the context for one run of a hook or action.
func NewContext(cfg Config) *Context {
	return &Context{
		cfg: cfg, log: hook.NewLog(cfg.Logging, cfg.Unit.Name), bags: map[api.Bag]*draft{},
		rebootNow:      make(chan struct{}),
		extensionCalls: extensionCalls{conn: cfg.API, answers: map[[3]string]api.ExtensionReply{}},
	}
}

// Tool is part of [hook.Toolbox].
func (c *Context) Tool(name string) hook.Tool {
	tool := table[name]
	if tool == nil {
		tool = c.extensionTool(name)
	}
	if tool == nil {
		return nil
	}
	return func(ctx context.Context, call *hook.Call) error {
		err := tool(c, ctx, call)
		if errors.Is(err, api.ErrNotLeader) {
			return errNotLeader
		}
		return err
	}
}

// Env returns the environment variables to add to those that the [hook.Runner] sets.
func (c *Context) Env() []string {
	unit, proxy := c.cfg.Unit, c.cfg.Unit.Model.Proxy
	env := []string{
		"JUJU_MODEL_NAME=" + unit.Model.Name,
		"JUJU_MODEL_UUID=" + unit.Model.UUID,
		"JUJU_MACHINE_ID=" + unit.Machine,
		"JUJU_PRINCIPAL_UNIT=" + unit.Principal,
		"JUJU_API_ADDRESSES=" + strings.Join(c.cfg.APIAddresses, " "),
		"JUJU_AVAILABILITY_ZONE=",
		"JUJU_SLA=",
		"JUJU_METER_STATUS=" + string(cmp.Or(unit.Meter.Code, api.MeterNotSet)),
		"JUJU_METER_INFO=" + unit.Meter.Info,
		"CLOUD_API_VERSION=",
		"JUJU_CHARM_HTTP_PROXY=" + proxy.HTTP,
		"JUJU_CHARM_HTTPS_PROXY=" + proxy.HTTPS,
		"JUJU_CHARM_FTP_PROXY=" + proxy.FTP,
		"JUJU_CHARM_NO_PROXY=" + proxy.NoProxy,
	}
	if relation, ok := c.hookRelation(); ok {
		env = append(env,
			"JUJU_RELATION="+relation.Endpoint,
			"JUJU_RELATION_ID="+relation.key(),
			"JUJU_REMOTE_APP="+relation.Application,
			"JUJU_REMOTE_UNIT="+c.cfg.Relation.RemoteUnit,
		)
		if departing := c.cfg.Relation.DepartingUnit; departing != "" {
			env = append(env, "JUJU_DEPARTING_UNIT="+departing)
		}
	}
	// A command may run the charm's dispatch script, which must not mistake the command for an action.
	if action := c.cfg.Action; action != nil && action.Command == "" {
		env = append(env,
			"JUJU_ACTION_NAME="+action.Name,
			"JUJU_ACTION_UUID="+action.ID,
			"JUJU_ACTION_TAG=action-"+action.ID,
		)
	}
	return slices.Concat(env, c.secretEnv(), c.storageEnv())
}

// Changes returns the buffered writes, except those that change nothing.
func (c *Context) Changes() api.Changes {
	return api.Changes{
		Relations: c.relationChanges(), CharmState: c.stateChange(), Ports: c.portsChange(),
		Storage: c.addedStorage, StorageSizes: c.storageSizes,
		Secrets: c.secretChanges(), Extensions: c.extensionCalls.writes,
	}
}

// StatusSet reports whether the charm set the unit's status.
func (c *Context) StatusSet() bool { return c.statusSet }

// LoggedError returns the last error that the charm gave to juju-log.
func (c *Context) LoggedError() string { return c.log.LastError() }
