package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/juju/names/v4"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/natural"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func runCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "run UNIT... ACTION [KEY=VALUE...]",
		Short: "Run a charm's action on units",
		Long: `Run a charm's action on units, show its log as it comes, and print its results.

A UNIT may be APP/leader. Each VALUE is read as YAML, and dots in a KEY make nested keys.
These parameters override those in the --params file. The command fails if any action fails.
An action keeps running after --wait has expired; "plenum cancel-task" stops it.`,
		Example: `  plenum run db/leader backup
  plenum run db/0 db/1 backup target.dir=/srv compress=true --format json
  plenum run db/0 restore --params restore.yaml --wait 10m
  plenum run db/0 backup --background`,
		Args: argCount(2, unlimited),
	}
	file := cmd.Flags().String("params", "", "`path` of a YAML file of parameters, or - for standard input")
	asStrings := cmd.Flags().Bool("string-args", false, "take each VALUE as a string")
	flags := addTaskFlags(cmd, time.Minute)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		receivers, args, err := cutReceivers(args)
		if err != nil {
			return err
		}
		values, err := m.readParameters(*file, args[1:], *asStrings)
		if err != nil {
			return err
		}
		encoded, err := json.Marshal(values)
		if err != nil {
			return fmt.Errorf("cannot send the parameters: %w", err)
		}
		var actions params.Actions
		for _, receiver := range receivers {
			action := params.Action{Receiver: receiver, Name: args[0], Parameters: encoded}
			actions.Actions = append(actions.Actions, action)
		}
		tasks, err := runTasks(ctx, m, flags, params.EnqueueOperation, actions)
		if errors.Is(err, rpc.NotFound) {
			return fmt.Errorf("%w (not found)", err) // Juju's wording, which jubilant matches
		}
		return errors.Join(writeTasks(m.console, flags.format, tasks), err)
	})
}

// cutReceivers splits run's arguments into the units, and the rest, which starts with the action's name.
func cutReceivers(args []string) (receivers, rest []string, err error) {
	for i, arg := range args {
		switch app, isLeader := strings.CutSuffix(arg, "/leader"); {
		case names.IsValidUnit(arg):
			receivers = append(receivers, names.NewUnitTag(arg).String())
		case isLeader && names.IsValidApplication(app):
			receivers = append(receivers, arg)
		case strings.Contains(arg, "=") && i > 0:
			return nil, nil, errors.New("name the action before its parameters")
		case i == 0 || strings.Contains(arg, "/"):
			return nil, nil, fmt.Errorf("invalid unit name %q: expected a name such as app/0 or app/leader", arg)
		default:
			return receivers, args[i:], nil
		}
	}
	return nil, nil, errors.New("name the action to run")
}

func execCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "exec (--unit UNIT | --application APP | --machine MACHINE | --all) -- COMMAND...",
		Short: "Run a shell command on units, as a hook would, or on machines",
		Long: `Run a shell command on units, in the charm's directory and with the hook tools.
On a machine it runs in the agent's directory, with no hook tools.

The command waits for its own unit's hooks. With --parallel=false or --execution-group it also
takes the machine lock, and so takes turns with every hook and such task on the machine.

A single argument is run as a shell command line. Several arguments are passed on unchanged,
as a command and its arguments. With one unit or machine, plenum exits with the command's status.
A command that runs for longer than --wait is killed. With --background it has no limit.`,
		Example: `  plenum exec --unit web/0 -- config-get port
  plenum exec --application web 'is-leader && hostname'
  plenum exec --machine 0,1 uptime`,
		Args: argCount(1, unlimited),
	}
	var request params.ExecArgs
	cmd.Flags().StringSliceVarP(&request.Units, "unit", "u", nil, "the `units` to run on, such as app/0 or app/leader")
	cmd.Flags().StringSliceVarP(&request.Applications, "application", "a", nil,
		"run on all units of these `applications`")
	apps := cmd.Flags().StringSlice("app", nil, "the same as --application, for these `applications`")
	request.Parallel = cmd.Flags().Bool("parallel", true, "run without the machine lock")
	cmd.Flags().StringVar(&request.ExecutionGroup, "execution-group", "",
		"take turns with the other tasks of this `group` on the machine")
	cmd.Flags().StringSliceVar(&request.Machines, "machine", nil, "the `machines` to run on")
	all := cmd.Flags().Bool("all", false, "run on every unit of the model")
	flags := addTaskFlags(cmd, 5*time.Minute)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		request.Applications = append(request.Applications, *apps...)
		if *all == (len(request.Units)+len(request.Applications)+len(request.Machines) > 0) {
			return errors.New("choose where to run the command: " +
				"give either --unit, --application or --machine, or else --all")
		}
		if *all {
			status, err := client.Call(ctx, m, params.GetFullStatus, rpc.None{})
			if err != nil {
				return err
			}
			request.Applications = natural.Keys(status.Applications)
		}
		if len(request.Machines) > 0 && (!*request.Parallel || request.ExecutionGroup != "") {
			err := requireFeature(ctx, m, params.FeatureTaskLocking, "the machine lock with --machine")
			if err != nil {
				return err
			}
		}
		request.Commands, request.Timeout = shellLine(args), flags.limit()
		tasks, err := runTasks(ctx, m, flags, params.Exec, request)
		if len(tasks) == 1 && tasks[0].returnCode > 0 && tasks[0].returnCode < 256 && err != nil {
			err = exitError{err, tasks[0].returnCode}
		}
		return errors.Join(writeTasks(m.console, flags.format, tasks), err)
	})
}

var plainWord = regexp.MustCompile(`^[\w@%+=:,./-]+$`)

// shellLine quotes several arguments, so that the shell sees each as it was given.
func shellLine(args []string) string {
	if len(args) == 1 {
		return args[0]
	}
	var words []string
	for _, arg := range args {
		if !plainWord.MatchString(arg) {
			arg = "'" + strings.ReplaceAll(arg, "'", `'\''`) + "'"
		}
		words = append(words, arg)
	}
	return strings.Join(words, " ")
}
