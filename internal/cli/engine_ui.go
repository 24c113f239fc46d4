package cli

import (
	"context"
	"io"
	"io/fs"
	"slices"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/inspect/bugreport"
	"github.com/plenum-agents/plenum/internal/inspect/enginecmd"
	"github.com/plenum-agents/plenum/internal/inspect/ui"
)

func (l *locator) serveUI(ctx context.Context, page enginecmd.Page, out io.Writer) error {
	source, err := l.uiSource(ctx, page.Target)
	if err != nil {
		return err
	}
	source.At = page.At
	return ui.Serve(ctx, source, page.Listen, out)
}

func (l *locator) uiSource(ctx context.Context, target *enginecmd.Target) (ui.Source, error) {
	if target != nil && target.Process == "" {
		agent := ui.Agent{Name: target.Name, Files: target.Recording}
		if target.Socket != "" {
			agent.Socket = introspect.NewClient(target.Socket)
		}
		return ui.Source{Agents: []ui.Agent{agent}, Engine: target.Engine}, nil
	}

	m, err := consoleOf(l.cmd).findModel(ctx, *l.model)
	if err != nil {
		return ui.Source{}, err
	}
	defer m.Disconnect()
	// The page stays with this model, even if the user switches to another.
	model := m.Controller.Name + ":" + m.ModelName
	if target == nil {
		list := func(ctx context.Context) ([]ui.Agent, error) { return l.uiAgents(ctx, model) }
		agents, err := list(ctx)
		return ui.Source{Agents: agents, List: list, Model: m.ModelName}, err
	}
	host, err := hosts.FindAgent(ctx, m.Session, target.Process)
	list := func(ctx context.Context) ([]ui.Agent, error) {
		agents, err := l.uiAgents(ctx, model)
		return slices.DeleteFunc(agents, func(a ui.Agent) bool { return a.Name != target.Process }), err
	}
	return ui.Source{Agents: []ui.Agent{uiAgent(host.Process)}, List: list, Engine: target.Engine}, err
}

func (l *locator) uiAgents(ctx context.Context, model string) (agents []ui.Agent, err error) {
	m, err := consoleOf(l.cmd).findModel(ctx, model)
	if err != nil {
		return nil, err
	}
	defer m.Disconnect()
	processes, err := hosts.Processes(ctx, m.Session)
	for _, p := range processes {
		agents = append(agents, uiAgent(p))
	}
	return agents, err
}

// uiAgent reaches an agent through its Process, since an agent that restarts may come back with another socket.
func uiAgent(p hosts.Process) ui.Agent {
	return ui.Agent{Name: p.Name, Socket: p, Files: func(ctx context.Context) (fs.FS, error) {
		if p.Tunnel != nil {
			// A running agent sends its recording with no new login, and without its log.
			if archive, err := p.Tunnel.Client.Recording(ctx); err == nil {
				return bugreport.Unpack(archive)
			}
		}
		return p.Files(ctx)
	}}
}
