package enginecmd

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/files"
	"github.com/plenum-agents/plenum/internal/inspect/bugreport"
	"github.com/plenum-agents/plenum/internal/inspect/recording"
)

// filesTimeout is how long an agent has to send its recording, which may be many megabytes.
const filesTimeout = time.Minute

func bugReportCommand(f *finder) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "bug-report AGENT",
		Short: "Write one file with all that is known of an agent",
		Long: `Write one file to attach to a bug report. It has the flight recording, the crash dumps and
the end of the log of AGENT's whole process. If the agent is running, it also has a snapshot,
the stacks and the metrics. The other engine commands open it with --from.

It has none of the agent's credentials. Errors and log lines are as the workers wrote them,
so look at those before you publish it.`,
		Example: `  plenum engine bug-report machine-0
  plenum engine bug-report --socket /run/mydaemon.sock --output report.zip`,
		Args: cobra.MaximumNArgs(1),
	}
	output := cmd.Flags().StringP("output", "o", "",
		"`file` to write, or - for standard output (default: bug-report-TIME.zip)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		target, rest, err := f.target(cmd.Context(), args)
		if err != nil {
			return err
		}
		if len(rest) > 0 || f.engine != "" {
			return errors.New("a bug report is of a whole agent; name no manifold or engine")
		}
		report, err := target.bugReport(cmd.Context())
		if err != nil {
			return fmt.Errorf("%s: %w", target.Name, err)
		}
		switch *output {
		case "-":
			_, err = cmd.OutOrStdout().Write(report)
			return err
		case "":
			*output = "bug-report-" + strings.ReplaceAll(time.Now().Format("2006-01-02T15:04:05"), ":", "") + ".zip"
		}
		if err := files.WritePrivate(*output, report); err != nil {
			return fmt.Errorf("cannot write the bug report: %w", err)
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote %s.\n", *output)
		return err
	}
	return cmd
}

func (t Target) bugReport(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, filesTimeout, fmt.Errorf("no answer within %v", filesTimeout))
	defer cancel()
	if t.running() {
		return t.client().BugReport(ctx)
	}
	left, err := t.Files(ctx)
	if err != nil {
		return nil, err
	}
	_, noLog := fs.Stat(left, bugreport.LogFile)
	if _, noRecording := fs.Stat(left, recording.Dir); noLog != nil && noRecording != nil {
		return nil, errors.New("there is no agent's log or recording there")
	}
	var report bytes.Buffer
	err = bugreport.Write(&report, left, nil)
	return report.Bytes(), err
}
