package hosts

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/introspect"
	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/host/remote"
	"github.com/plenum-agents/plenum/internal/host/supervisor"
)

// Diagnose asks the hosts of a controller that does not answer what is wrong. It returns advice for the user, or "".
func Diagnose(ctx context.Context, s *client.Session) string {
	c, nodes := s.Controller, controllerProcesses(s)
	_, errs := Infos(ctx, nodes)
	if len(nodes) == 1 {
		if cause := whyNotServing(ctx, nodes[0], errs[0]); cause != "" {
			return cause
		}
		return diagnoseSingleNode(c, errs[0])
	}
	var missing []string
	for i, err := range errs {
		if err != nil {
			missing = append(missing, nodes[i].Name)
		}
	}
	if len(missing) == 0 {
		return ""
	}
	return fmt.Sprintf(`not running or not reachable: %s. To start what is down, run "plenum start-controller %s"`,
		strings.Join(missing, ", "), c.Name)
}

// whyNotServing returns the cause that a node on this host gives, such as a damaged file, or else "". findErr is the
// error from looking for the node's process.
func whyNotServing(ctx context.Context, node Process, findErr error) string {
	if node.Tunnel != nil {
		return ""
	}
	if findErr == nil {
		snap, _ := node.Snapshot(ctx, "") // with no answer there is nothing to add
		if causes := snap.RootCauses(); len(causes) > 0 {
			return "the controller is running, but " + causes[0].Text
		}
		return ""
	}
	if _, err := agent.Open(node.Dir); errors.Is(err, files.ErrDamaged) {
		return fmt.Sprintf(`%v; correct the file, or run "plenum restore-backup FILE --replace"`, err)
	}
	parent, _, _ := supervisor.Parent(node.Dir) // an unreadable record matches no process
	if parent.Running() && strings.Contains(supervisor.Output(node.Dir), supervisor.RestartNotice) {
		return "the controller has crashed, and is being started again; if it stays down, read " +
			supervisor.OutputFile(node.Dir)
	}
	return ""
}

// diagnoseSingleNode explains the error from looking for the node's process.
func diagnoseSingleNode(c home.Controller, err error) string {
	switch {
	case errors.Is(err, introspect.ErrNotRunning) && !c.IsRemote():
		return fmt.Sprintf(`if it stays down, run "plenum start-controller %s"`, c.Name)
	case errors.Is(err, introspect.ErrNotRunning):
		return `if it stays down, run "plenum agents restart controller"`
	case errors.Is(err, remote.ErrNotInstalled):
		return fmt.Sprintf(`%s answers, but is not bootstrapped; forget it with "plenum destroy-controller %s"`,
			c.Host, c.Name)
	case errors.Is(err, remote.ErrUnreachable):
		return errors.Unwrap(err).Error()
	case err == nil && c.IsRemote():
		return "the controller is running on its host, so check for a firewall in between"
	}
	return ""
}
