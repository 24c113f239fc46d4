// Package apicaller keeps an agent's connection to its controller.
//
// An agent is provisioned with a password that others have seen. At its first
// login it replaces that with one of its own, in an order that a crash cannot spoil.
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
)

// ErrChangedPassword says that the agent has a new password, and should log in with it.
var ErrChangedPassword = errors.New("the agent has changed its password")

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

// Run logs in, offers the connection, and fails when it breaks. A refused login is an
// ordinary error, to be retried. Only api.ErrDead means that the agent has no future.
func Run(ctx context.Context, cfg Config, ready func(*api.Conn)) error {
	connected := prometheus.NewGauge(prometheus.GaugeOpts{Name: "plenum_api_connected", Help: "Whether the agent is logged in to its controller."})
	cfg.Registerer.MustRegister(connected)

	cfg.Turns = cmp.Or(cfg.Turns, &Turns{})
	cfg.Turns.await(ctx)
	conn, err := connect(ctx, cfg)
	if moved, ok := errors.AsType[*api.MovedError](err); ok && cfg.Lease == "" {
		return cmp.Or(MoveTo(ctx, cfg.Agent, moved.To), err) // it has missed the end of a migration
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
		return conn.Err()
	case <-ctx.Done():
		return nil
	}
}

func infoOf(saved agent.Config) api.Info {
	return api.Info{Addresses: saved.Reachable(saved.APIAddresses), CACert: saved.CACert, ModelUUID: saved.ModelUUID, Tag: saved.Tag, Password: saved.Password}
}

func dial(ctx context.Context, turns *Turns, info api.Info) (*api.Conn, error) {
	conn, err := api.Dial(ctx, info)
	if ctx.Err() == nil {
		turns.report(err)
	}
	return conn, err
}

func connect(ctx context.Context, cfg Config) (*api.Conn, error) {
	saved := cfg.Agent.Config()
	info := infoOf(saved)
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

	// Saved first: if the agent dies before the controller has it, the old one still works.
	// One saved by an earlier try is used again, since that try may yet reach the controller.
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
