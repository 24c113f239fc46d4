package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/engine"
	"github.com/plenum-agents/plenum/internal/host/process"
	"github.com/plenum-agents/plenum/internal/host/remote"
)

type shownAgent struct {
	Name       string `json:"name"`
	Status     string `json:"status"`         // running, down, unreachable or absent
	Host       string `json:"host,omitempty"` // if not this one
	PID        int    `json:"pid,omitempty"`
	DataDir    string `json:"data-dir"`
	MetricsURL string `json:"metrics-url,omitempty"`
}

func agentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agents",
		Short: "List the controller and the model's machine agents",
		Long: `List the controller and the model's machine agents. No controller is needed.

Those on other hosts are asked through ssh or lxc. Such a host may be unreachable, or
answer that the agent is absent. Its metrics are listed if metrics-address opens them to others.

The format file-sd lists the running ones as targets for Prometheus to scrape.`,
		Example: `  plenum agents
  plenum agents --format file-sd > targets.json`,
		Args: takes(0, 0),
	}
	format := formatFlag(cmd, "tabular", "json", "yaml", "file-sd")
	cmd.AddCommand(restartCommand())
	return modelCommand(cmd, func(ctx context.Context, m *model, _ []string) error {
		agents, err := listAgents(ctx, m)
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
			if a.Host != "" {
				a.DataDir = a.Host + ":" + a.DataDir
			}
			t.add(a.Name, a.Status, pid, a.MetricsURL, a.DataDir)
		}
		return writeTables(m.out, t)
	})
}

func listAgents(ctx context.Context, m *model) (agents []shownAgent, err error) {
	processes, err := agentProcesses(ctx, m)
	infos, errs := askAll(processes, func(p agentProcess) (introspect.Info, error) { return p.find(ctx) })
	for i, p := range processes {
		agent := shownAgent{Name: p.name, Status: "running", PID: infos[i].PID, DataDir: p.dir, MetricsURL: infos[i].MetricsURL}
		if p.tunnel != nil {
			agent.Host, agent.MetricsURL = p.tunnel.Agent.Host.String(), seenFromHere(infos[i], p.address)
		}
		switch err := errs[i]; {
		case errors.Is(err, introspect.ErrNotRunning):
			agent.Status = "down"
		case errors.Is(err, remote.ErrNotInstalled):
			agent.Status = "absent"
		case err != nil && p.tunnel != nil && ctx.Err() == nil:
			agent.Status = "unreachable"
			m.warn("%v", err)
		case err != nil:
			return nil, err
		}
		agents = append(agents, agent)
	}
	return agents, err
}

// seenFromHere returns the metrics URL of an agent on the host with the given address,
// or "" if that is served only to the host itself.
func seenFromHere(info introspect.Info, address string) string {
	u, err := url.Parse(info.MetricsURL)
	switch {
	case err != nil:
		return ""
	case info.MetricsEverywhere:
		u.Host = net.JoinHostPort(address, u.Port())
	case net.ParseIP(u.Hostname()).IsLoopback():
		return ""
	}
	return u.String()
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
	if agent.host.tunnel != nil {
		return answers, agent.host.tunnel.Agent.Restart(ctx)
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
	client, err := agent.host.client(ctx)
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
	}, client.Bounce(ctx, agent.engine, root)
}
