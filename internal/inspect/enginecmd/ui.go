package enginecmd

import (
	"fmt"
	"time"

	"github.com/spf13/cobra"
)

// Page is what the ui command was asked to serve.
type Page struct {
	Target *Target   // nil for all of the model's agents
	At     time.Time // zero for the present
	Listen string
}

func uiCommand(f *finder, extras Extras) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "ui [AGENT]",
		Short: "Serve a page of the graphs, live and in the past, on loopback",
		Long: `Serve a page that shows AGENT, or all of the model's agents, and print its URL.

The page is live, and its slider goes back through the flight recording. No agent need be running.`,
		Example: `  plenum engine ui
  plenum engine ui app/0 --at 03:12
  plenum engine ui --from report.zip`,
		Args: cobra.MaximumNArgs(2),
	}
	listen := cmd.Flags().String("listen", "127.0.0.1:0", "loopback `address` to serve on; port 0 picks a free port")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		page := Page{At: f.at.Time, Listen: *listen}
		if len(args) > 0 || f.socket != "" || f.from != "" || f.engine != "" {
			target, rest, err := f.target(cmd.Context(), args)
			if err != nil {
				return err
			}
			if len(rest) > 0 {
				return fmt.Errorf("the page shows a whole engine; leave out %q", rest[0])
			}
			page.Target = &target
		}
		return extras.UI(cmd.Context(), page, cmd.OutOrStdout())
	}
	return cmd
}
