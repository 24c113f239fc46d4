package cli

import (
	"context"
	"errors"
	"io"
	"net"
	"net/url"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/client/hosts"
	"github.com/plenum-agents/plenum/internal/host/remote"
)

type shownAgent struct {
	Name       string `json:"name"`
	Status     string `json:"status"`         // running, down, unreachable or absent
	Host       string `json:"host,omitempty"` // empty for this host
	PID        int    `json:"pid,omitempty"`
	DataDir    string `json:"data-dir"`
	MetricsURL string `json:"metrics-url,omitempty"`
}

func agentsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "agents",
		Short: "List the controller and the model's machine agents",
		Long: `List the controller and the model's machine agents. No controller is needed.

Agents on other hosts are queried through ssh or lxc. The status is "unreachable" if the host
does not answer, and "absent" if the agent is not installed there. The metrics URL of such an
agent is listed only if the setting metrics-address lets other hosts reach it.

The format file-sd lists the running agents as targets for Prometheus to scrape.`,
		Example: `  plenum agents
  plenum agents --format file-sd > targets.json`,
		Args: argCount(0, 0),
	}
	format := formatFlag(cmd, "tabular", "json", "yaml", "file-sd")
	cmd.AddCommand(restartCommand())
	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) error {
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

func listAgents(ctx context.Context, m *session) (agents []shownAgent, err error) {
	processes, err := hosts.Processes(ctx, m.Session)
	infos, errs := hosts.Infos(ctx, processes)
	for i, p := range processes {
		agent := shownAgent{
			Name: p.Name, Status: "running", PID: infos[i].PID, DataDir: p.Dir, MetricsURL: infos[i].MetricsURL,
		}
		if p.Tunnel != nil {
			agent.Host, agent.MetricsURL = p.Tunnel.Agent.Host.String(), reachableMetricsURL(infos[i], p.Address)
		}
		switch err := errs[i]; {
		case errors.Is(err, introspect.ErrNotRunning):
			agent.Status = "down"
		case errors.Is(err, remote.ErrNotInstalled):
			agent.Status = "absent"
		case err != nil && p.Tunnel != nil && ctx.Err() == nil:
			agent.Status = "unreachable"
			m.Warnf("%v", err)
		case err != nil:
			return nil, err
		}
		agents = append(agents, agent)
	}
	return agents, err
}

// reachableMetricsURL returns the URL at which this host can scrape an agent on the host with the
// given address. It returns "" if the agent serves metrics only on loopback.
func reachableMetricsURL(info introspect.Info, address string) string {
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

The controller, or a machine such as machine-0, gets a new process. For model, or a unit
such as app/0, every worker of its engine restarts.

If a controller or machine agent is down, for example after a reboot, it is started.`,
		Example: `  plenum agents restart machine-0
  plenum agents restart web/0`,
		Args: argCount(1, 1),
	}
	timeout := cmd.Flags().Duration("timeout", time.Minute, "how long to wait")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		agent, err := hosts.FindAgent(ctx, m.Session, args[0])
		if err != nil {
			return err
		}
		if err := agent.Restart(ctx, m.console, *timeout); err != nil {
			return err
		}
		m.Infof("Restarted %s.", agent.Name)
		return nil
	})
}
