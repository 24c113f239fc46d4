package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func renewCertificatesCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "renew-certificates",
		Short: "Replace a controller's server and peer certificates now",
		Long: `Have each of a controller's nodes replace its server and peer certificates, and their keys.
Nothing restarts, and no connection ends. A node that is down follows when it is back.

The nodes do this by themselves, four months before a certificate expires. The controller's
certificate authority stays the same, so clients and agents need no change.`,
		Example: "  plenum renew-certificates -c prod",
		Args:    argCount(0, 0),
	}
	return controllerCommand(cmd, func(ctx context.Context, c *session, _ []string) error {
		if err := renewCertificates(ctx, c); err != nil {
			return fmt.Errorf("cannot renew the certificates of %q: %w", c.Controller.Name, err)
		}
		return nil
	})
}

func renewCertificates(ctx context.Context, c *session) error {
	_, err := client.Call(ctx, c, params.RenewCertificates, rpc.None{})
	if errors.Is(err, rpc.NotImplemented) {
		return errors.New(`the controller is too old for that: run "plenum upgrade-controller" first`)
	} else if err != nil {
		return err
	}
	progress := c.Progress("waiting for the nodes to renew their certificates")
	answers, err := client.CallWithRetry(ctx, c, params.AwaitRenewal, rpc.None{})
	progress.Stop()
	for _, answer := range answers.Results {
		switch {
		case answer.Error != "":
			err = errors.Join(err, fmt.Errorf("node %s keeps trying: %s", answer.Node, answer.Error))
		case answer.Expires.IsZero():
			c.Warnf("node %s is down, and will renew its certificates when it is back", answer.Node)
		default:
			c.Infof("Node %s has new certificates, which expire on %s.",
				answer.Node, answer.Expires.Local().Format(time.DateOnly))
		}
	}
	return err
}
