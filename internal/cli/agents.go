package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/process"
)

type shownAgent struct {
	Name       string `json:"name"`
	Status     string `json:"status"` // running or down
	PID        int    `json:"pid,omitempty"`
	DataDir    string `json:"data-dir"`
	MetricsURL string `json:"metrics-url,omitempty"`
}

func agentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agents",
		Short: "List the controller and the model's machine agents",
		Long: `List the controller and the model's machine agents. No controller is needed.

The format file-sd lists the running ones as targets for Prometheus to scrape.`,
		Example: `  plenum agents
  plenum agents --format file-sd > targets.json`,
		Args: takes(0, 0),
	}
	format := formatFlag(cmd, "tabular", "json", "yaml", "file-sd")
	cmd.AddCommand(restartCommand())
	return modelCommand(cmd, func(_ context.Context, m *model, _ []string) error {
		agents, err := listAgents(m)
		switch {
		case err != nil:
			return err
		case format.structured():
			return format.write(m.out, agents)
		case format.name == "file-sd":
			return writeScrapeTargets(m.out, agents)
		}
		t := newTable("Agent", "Status", "PID", "Metrics", "Data directory")
		for _, a := range agents {
			pid := ""
			if a.PID != 0 {
				pid = strconv.Itoa(a.PID)
			}
			t.add(a.Name, a.Status, pid, a.MetricsURL, a.DataDir)
		}
		return writeTables(m.out, t)
	})
}

func listAgents(m *model) (agents []shownAgent, err error) {
	processes, err := agentProcesses(m)
	for _, p := range processes {
		info, err := p.find()
		agent := shownAgent{Name: p.name, Status: "running", PID: info.PID, DataDir: p.dir, MetricsURL: info.MetricsURL}
		if errors.Is(err, introspect.ErrNotRunning) {
			agent.Status = "down"
		} else if err != nil {
			return nil, err
		}
		agents = append(agents, agent)
	}
	return agents, err
}

func writeScrapeTargets(w io.Writer, agents []shownAgent) error {
	type group struct {
		Targets []string          `json:"targets"`
		Labels  map[string]string `json:"labels"`
	}
	groups := []group{}
	for _, a := range agents {
		if address, err := url.Parse(a.MetricsURL); err == nil && address.Host != "" {
			groups = append(groups, group{[]string{address.Host}, map[string]string{"agent": a.Name}})
		}
	}
	return writeJSON(w, groups)
}

func restartCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restart AGENT",
		Short: "Restart an agent, and wait until it is back",
		Long: `Restart an agent, and wait until it is back. Workloads keep running.

For controller or machine-0 that is a new process. For model or a unit such as app/0,
every worker of that engine starts again.

A controller or machine that is down, as after the host has rebooted, is started.`,
		Example: `  plenum agents restart machine-0
  plenum agents restart web/0`,
		Args: takes(1, 1),
	}
	timeout := cmd.Flags().Duration("timeout", time.Minute, "how long to wait")
	return modelCommand(cmd, func(ctx context.Context, m *model, args []string) error {
		agent, err := findAgent(ctx, m, args[0])
		if err != nil {
			return err
		}
		restart := restartProcess
		if agent.engine != "" {
			restart = restartEngine
		}
		isBack, err := restart(ctx, agent)
		if err != nil {
			return fmt.Errorf("cannot restart %s: %w", agent.name, err)
		}

		progress := m.progress("waiting for " + agent.name)
		for deadline := time.Now().Add(*timeout); err == nil && !isBack(); {
			if err = sleep(ctx, 20*time.Millisecond); time.Now().After(deadline) {
				err = fmt.Errorf("timed out after %v: %s is not back yet", *timeout, agent.name)
			}
		}
		progress.stop()
		if err == nil {
			m.say("Restarted %s.", agent.name)
		}
		return err
	})
}

// restartProcess ends an agent, whose parent then starts another.
func restartProcess(ctx context.Context, agent agentEngine) (isBack func() bool, err error) {
	answers := func() bool {
		_, err := agent.host.Snapshot(ctx, "")
		return err == nil
	}
	info, err := introspect.Find(agent.host.dir)
	if errors.Is(err, introspect.ErrNotRunning) {
		return answers, agent.host.start(ctx)
	} else if err != nil {
		return nil, err
	}
	old, err := process.Identify(info.PID)
	if err != nil {
		return nil, err
	}
	return func() bool { return !old.Running() && answers() }, old.Signal(syscall.SIGTERM)
}

// start gives an agent a parent, unless it has one.
func (p agentProcess) start(ctx context.Context) error {
	kind, _, _ := strings.Cut(p.name, "-")
	_, err := daemonOf(p.dir).run(ctx, nil, "start", kind, "--data-dir", p.dir)
	return err
}

// restartEngine bounces the manifold that all others of the engine depend on.
func restartEngine(ctx context.Context, agent agentEngine) (isBack func() bool, err error) {
	const root = "agent"
	target, err := agent.target()
	if err != nil {
		return nil, err
	}
	before, err := agent.host.Snapshot(ctx, agent.engine)
	if err != nil {
		return nil, err
	}
	return func() bool {
		now, err := agent.host.Snapshot(ctx, agent.engine)
		m := now.Manifolds[root]
		return err == nil && m.State == engine.Started && m.StartedAt.After(before.Manifolds[root].StartedAt)
	}, introspect.NewClient(target.Socket).Bounce(ctx, agent.engine, root)
}
