package cli

import (
	"context"
	"errors"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/inspect/enginecmd"
)

func engineCommand() *cobra.Command {
	l := &locator{}
	cmd := enginecmd.New(l, enginecmd.Extras{UI: l.serveUI})
	l.cmd, l.model = cmd, modelFlag(cmd)
	return cmd
}

// locator finds agents for the engine commands. It reads no file until it is asked,
// since --socket needs no model.
type locator struct {
	cmd   *cobra.Command
	model *string
}

func (l *locator) find(ctx context.Context, name string) (hosts.Agent, error) {
	m, err := consoleOf(l.cmd).findModel(ctx, *l.model)
	if err != nil {
		return hosts.Agent{}, err
	}
	defer m.Disconnect()
	return hosts.FindAgent(ctx, m.Session, name)
}

func (l *locator) Locate(ctx context.Context, name string) (enginecmd.Target, error) {
	agent, err := l.find(ctx, name)
	if err != nil {
		return enginecmd.Target{}, err
	}
	info, err := agent.Process.Info(ctx)
	return targetOf(agent, info, err)
}

// targetOf takes the results of the agent's Info. An agent that is merely down is still a target.
func targetOf(agent hosts.Agent, info introspect.Info, err error) (enginecmd.Target, error) {
	target := enginecmd.Target{
		Name: agent.Name, Process: agent.Process.Name, Socket: info.Socket, Engine: agent.Engine,
		Files: agent.Process.Files,
	}
	if errors.Is(err, introspect.ErrNotRunning) {
		target.Down, err = err, nil
	}
	if t := agent.Process.Tunnel; t != nil {
		target.Socket, target.Client = t.Agent.Host.String()+":"+info.Socket, t.Client
	}
	return target, err
}

// All returns each process's root engine. The other engines are nested in those.
func (l *locator) All(ctx context.Context) (targets []enginecmd.Target, down error) {
	m, err := consoleOf(l.cmd).findModel(ctx, *l.model)
	if err != nil {
		return nil, err
	}
	defer m.Disconnect()
	processes, err := hosts.Processes(ctx, m.Session)
	if err != nil {
		return nil, err
	}
	infos, errs := hosts.Infos(ctx, processes)
	for i, p := range processes {
		var target enginecmd.Target
		if target, errs[i] = targetOf(hosts.Agent{Name: p.Name, Process: p}, infos[i], errs[i]); errs[i] == nil {
			targets = append(targets, target)
		}
	}
	return targets, errors.Join(errs...)
}
