package cli

import (
	"context"
	"errors"
	"io"
	"iter"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/inspect/enginecmd"
	"github.com/plenum-agents/plenum/internal/inspect/ui"
)

func engineCommand() *cobra.Command {
	l := &locator{}
	cmd := enginecmd.New(l, enginecmd.Extras{UI: l.serveUI})
	l.model = modelFlag(cmd)
	return cmd
}

// locator finds agents for the engine commands. It reads no file until it is asked,
// since --socket needs no model.
type locator struct {
	model *string
}

func (l *locator) find(ctx context.Context, name string) (agentEngine, error) {
	m, err := findModel(ctx, *l.model)
	if err != nil {
		return agentEngine{}, err
	}
	defer m.disconnect()
	return findAgent(ctx, m, name)
}

func (l *locator) Locate(ctx context.Context, name string) (enginecmd.Target, error) {
	agent, err := l.find(ctx, name)
	if err != nil {
		return enginecmd.Target{}, err
	}
	return agent.target(ctx)
}

// All returns the processes. Their trees have the other engines, under their own names.
func (l *locator) All(ctx context.Context) (targets []enginecmd.Target, down error) {
	m, err := findModel(ctx, *l.model)
	if err != nil {
		return nil, err
	}
	defer m.disconnect()
	processes, err := agentProcesses(ctx, m)
	if err != nil {
		return nil, err
	}
	found, errs := askAll(processes, func(p agentProcess) (enginecmd.Target, error) { return agentEngine{name: p.name, host: p}.target(ctx) })
	for i, target := range found {
		if errs[i] == nil {
			targets = append(targets, target)
		}
	}
	return targets, errors.Join(errs...)
}

func (l *locator) serveUI(ctx context.Context, target enginecmd.Target, listen string, out io.Writer) error {
	source := ui.Source{Agent: introspect.NewClient(target.Socket), Engine: target.Engine}
	if target.Name != target.Socket {
		// An agent that restarts may come back with another socket.
		agent, err := l.find(ctx, target.Name)
		if err != nil {
			return err
		}
		source.Agent = agent.host
	}
	return ui.Serve(ctx, source, listen, out)
}

func (p agentProcess) History(ctx context.Context, engineName string) ([]engine.Event, error) {
	client, err := p.client(ctx)
	if err != nil {
		return nil, err
	}
	return client.History(ctx, engineName)
}

func (p agentProcess) Events(ctx context.Context, engineName string) iter.Seq2[engine.Event, error] {
	client, err := p.client(ctx)
	if err != nil {
		return func(yield func(engine.Event, error) bool) { yield(engine.Event{}, err) }
	}
	return client.Events(ctx, engineName)
}
