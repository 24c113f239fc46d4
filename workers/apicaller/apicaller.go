// Package apicaller keeps an agent's connection to its controller.
//
// An agent is provisioned with a password that its provisioner has seen. At its first login, the agent replaces
// that password with a new one. A crash at any point of the change leaves the agent able to log in.
package apicaller

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/api"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// ErrChangedPassword says that the agent has a new password, and should log in with it.
var ErrChangedPassword = errors.New("the agent has changed its password")

// controller names the controller in root causes, so that an outage is one cause for all agents.
const controller = "the controller"

// Config is what the worker needs.
type Config struct {
	Agent      *agent.Agent
	Registerer prometheus.Registerer

	// Turns, if set, is shared with other agents of the process.
	Turns *Turns

	// ModelUUID and Lease are set only by a controller that logs in to a model it runs.
	ModelUUID string
	Lease     string
}

// Run logs in, passes the connection to ready, and fails when the connection breaks. A refused login is an ordinary
// error, to be retried. Only api.ErrDead means that the agent should stop for good.
func Run(ctx context.Context, cfg Config, ready func(*api.Conn)) error {
	connected := prometheus.NewGauge(prometheus.GaugeOpts{
		Name: "plenum_api_connected", Help: "Whether the agent is logged in to its controller.",
	})
	cfg.Registerer.MustRegister(connected)

	cfg.Turns = cmp.Or(cfg.Turns, &Turns{})
	dialled := cfg.Turns.await(ctx)
	conn, err := connect(ctx, cfg)
	dialled(err == nil)
	if moved, ok := errors.AsType[*api.MovedError](err); ok && cfg.Lease == "" {
		// The agent missed the end of a migration. Its next start dials the new controller.
		if err := MoveTo(ctx, cfg.Agent, moved.To); err != nil {
			return err
		}
	}
	if err != nil && cfg.Lease == "" {
		if findErr := findMovedModel(ctx, cfg.Agent); findErr != nil {
			return errors.Join(err, findErr)
		}
	}
	if err != nil {
		return err
	}
	defer conn.Close()
	connected.Set(1)
	defer connected.Set(0)

	ready(conn)
	select {
	case <-conn.Broken():
		cfg.Turns.report(conn.Err())
		return engine.Unavailable(controller, conn.Err())
	case <-ctx.Done():
		return nil
	}
}

func dialInfo(saved agent.Config) api.Info {
	return api.Info{
		Addresses: saved.Reachable(saved.APIAddresses), CACert: saved.CACert, ModelUUID: saved.ModelUUID,
		Tag: saved.Tag, Password: saved.Password,
	}
}

func dial(ctx context.Context, turns *Turns, info api.Info) (*api.Conn, error) {
	defer engine.NoteWait(ctx, controller, "dialling the controller")()
	conn, err := api.Dial(ctx, info)
	if ctx.Err() == nil {
		turns.report(err)
	}
	if _, refused := errors.AsType[*rpc.Error](err); refused {
		return nil, err // this agent's own trouble
	}
	return conn, engine.Unavailable(controller, err)
}

func connect(ctx context.Context, cfg Config) (*api.Conn, error) {
	saved := cfg.Agent.Config()
	info := dialInfo(saved)
	if cfg.Lease != "" {
		info.ModelUUID, info.Lease = cfg.ModelUUID, cfg.Lease
	}
	if saved.Password != "" {
		conn, err := dial(ctx, cfg.Turns, info)
		if !errors.Is(err, api.ErrUnauthorized) || saved.OldPassword == "" {
			return conn, err
		}
	}

	info.Password = saved.OldPassword
	conn, err := dial(ctx, cfg.Turns, info)
	if err != nil {
		return nil, err
	}
	defer conn.Close()

	// Save the password before sending it: if the agent dies in between, the old password still works. Reuse a
	// password saved by an earlier attempt, because that attempt may still reach the controller.
	password := saved.Password
	if password == "" {
		password = rand.Text()
	}
	if err := cfg.Agent.Change(func(c *agent.Config) { c.Password = password }); err != nil {
		return nil, err
	}
	if err := conn.SetPassword(ctx, password); err != nil {
		return nil, fmt.Errorf("cannot set the agent's password: %w", err)
	}
	return nil, ErrChangedPassword
}
