//go:build real

package soak_test

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

// read returns what the controller has that is not being removed, once it answers.
func (m *model) read() (apps map[string]*application) {
	c, err := home.Home(m.Home).Controller("local")
	if err != nil {
		m.t.Fatal(err)
	}
	target := rpc.Target{
		Addresses: c.Addresses, CACert: c.CACert, ModelUUID: c.Models["default"],
		Tag: "user-" + c.User, Password: c.Password,
	}
	retry(m.t, func() error {
		conn, err := rpc.Dial(m.t.Context(), target)
		if err != nil {
			return err
		}
		defer conn.Close()
		apps, err = m.readFrom(m.t.Context(), conn)
		return err
	})
	return apps
}

func (m *model) readFrom(ctx context.Context, conn *rpc.Client) (map[string]*application, error) {
	status, err := params.GetFullStatus.Call(ctx, conn, rpc.None{})
	if err != nil {
		return nil, err
	}
	apps := map[string]*application{}
	for name, shown := range status.Applications {
		if name == anchor || shown.Life != "" {
			continue
		}
		m.units[name] = nil
		for _, unit := range slices.Sorted(maps.Keys(shown.Units)) {
			if shown.Units[unit].AgentStatus.Life == "" {
				m.units[name] = append(m.units[name], unit)
			}
		}
		apps[name] = &application{Units: len(m.units[name])}
		if apps[name].Config, err = readConfig(ctx, conn, name); err != nil {
			return nil, err
		}
	}
	for _, relation := range status.Relations {
		sides := map[string]string{}
		for _, e := range relation.Endpoints {
			sides[e.Name] = e.Application
		}
		if app := apps[sides["in"]]; app != nil && relation.Status.Status == "joined" {
			app.Related = append(app.Related, sides["out"])
		}
	}
	return apps, nil
}

func readConfig(ctx context.Context, conn *rpc.Client, name string) (map[string]string, error) {
	shown, err := params.GetApplication.Call(ctx, conn, params.ApplicationName{Application: name})
	config := map[string]string{}
	for key, option := range shown.Config {
		if option.Source == "user" {
			config[key] = fmt.Sprint(option.Value)
		}
	}
	return config, err
}
