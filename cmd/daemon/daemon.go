// Package daemon is all of plenumd, as a library. A program that calls [Main] with
// its own providers and manifolds can take its place:
//
//	plenum bootstrap local --agent-binary ./myjujud
package daemon

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"path/filepath"

	"github.com/juju/worker/v3/dependency"
	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/agent"
	"github.com/plenum-agents/plenum/agent/extension"
	"github.com/plenum-agents/plenum/agent/provider"
	"github.com/plenum-agents/plenum/internal/extend"
	"github.com/plenum-agents/plenum/internal/hook/tools"
	"github.com/plenum-agents/plenum/internal/inspect/enginecmd"
	"github.com/plenum-agents/plenum/internal/provider/local"
	"github.com/plenum-agents/plenum/internal/provider/lxd"
	"github.com/plenum-agents/plenum/internal/provider/manual"
	"github.com/plenum-agents/plenum/internal/version"
	"github.com/plenum-agents/plenum/manifolds/controller"
	"github.com/plenum-agents/plenum/manifolds/machine"
	"github.com/plenum-agents/plenum/manifolds/model"
	"github.com/plenum-agents/plenum/manifolds/unit"
	"github.com/plenum-agents/plenum/workers/upgradesteps"
)

// Options are what a program adds to plenumd. The zero value is plenumd itself.
type Options struct {
	// Version is the program's own version, such as 1.2.3. Agents report it, and UpgradeSteps
	// upgrade them to it. The default is Plenum's version.
	Version string

	// Providers are added to the built-in ones, under the names that `plenum bootstrap` takes.
	Providers provider.Registry

	// Extensions add their records, API methods, checks and hook tools. Add their workers to the graphs below.
	Extensions []*extension.Extension

	// UpgradeSteps are run by each controller, machine and unit agent that is behind their version.
	UpgradeSteps []upgradesteps.Step

	// Each of these, if set, builds a graph in place of its package's Manifolds. It will usually
	// call that function and edit the result. It is called for every agent of its kind, and also
	// by `plenumd graph`, with a config that has no Agent.
	Controller func(controller.ManifoldsConfig) dependency.Manifolds
	Model      func(model.ManifoldsConfig) dependency.Manifolds
	Machine    func(machine.ManifoldsConfig) dependency.Manifolds
	Unit       func(unit.ManifoldsConfig) dependency.Manifolds
}

// Main runs the command in os.Args, and exits.
func Main(opts Options) {
	opts = opts.withDefaults()
	err := opts.validate()
	if err == nil {
		version.Current = opts.Version
		err = opts.command().ExecuteContext(context.Background())
	}
	if err != nil && agent.ExitCode(err) < agent.ExitTerminate {
		fmt.Fprintln(os.Stderr, "ERROR", err)
	}
	os.Exit(agent.ExitCode(err))
}

func (o Options) withDefaults() Options {
	providers := provider.Registry{"local": local.Provider{}, "lxd": lxd.Provider{}, "manual": manual.Provider{}}
	maps.Copy(providers, o.Providers)
	o.Providers, o.Version = providers, cmp.Or(o.Version, version.Current)
	if o.Controller == nil {
		o.Controller = controller.Manifolds
	}
	if o.Model == nil {
		o.Model = model.Manifolds
	}
	if o.Machine == nil {
		o.Machine = machine.Manifolds
	}
	if o.Unit == nil {
		o.Unit = unit.Manifolds
	}
	return o
}

// validate checks the options at every start, so that a mistake shows before an upgrade depends on them.
func (o Options) validate() error {
	if !version.Valid(o.Version) {
		return fmt.Errorf("the version %q is not of the form 1.2.3", o.Version)
	}
	set, err := extension.NewSet(o.Extensions...)
	if err != nil {
		return err
	}
	if _, err := tools.ExtensionNames(extend.SetOf(set)); err != nil {
		return err
	}
	for _, step := range o.UpgradeSteps {
		switch {
		case step.Version != "" && !version.Valid(step.Version):
			return fmt.Errorf("the upgrade step %q has the version %q, which is not of the form 1.2.3",
				step.Description, step.Version)
		case step.Run == nil:
			return fmt.Errorf("the upgrade step %q has no Run function", step.Description)
		}
	}
	return nil
}

func (o Options) extensions() extension.Set {
	set, _ := extension.NewSet(o.Extensions...) // validate has checked them
	return set
}

func (o Options) command() *cobra.Command {
	root := &cobra.Command{
		Use: "plenumd", Short: "Run a Plenum agent", Version: version.Current,
		SilenceErrors: true, SilenceUsage: true, CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(
		dataDirCommand("controller", "Run a controller in the foreground", o.runController),
		dataDirCommand("machine", "Run a machine agent, and its units, in the foreground", o.runMachine),
		dataDirCommand("unit", "Run one unit's agent in the foreground, outside its machine's agent", o.runUnit),
		agentKindCommand("start", "Start an agent in the background, under a parent that keeps it running", start),
		agentKindCommand("supervise", "Run an agent's parent process in the foreground", supervise),
		dataDirCommand("bootstrap", "Create a controller and start it, for `plenum bootstrap`", o.bootstrap),
		o.checkBackupCommand(),
		dataDirCommand("prepare-restore", "Build a backup's controller beside DIR, for `plenum restore-backup`",
			o.prepareRestore),
		o.destroyCommand(),
		engineCommand(),
		jujuExecCommand(),
		enginecmd.NewGraph(o.declaredGraphs()),
	)
	root.AddCommand(o.hostCommands()...)
	return root
}

// dataDirCommand returns a command that works on one agent's data directory.
func dataDirCommand(name, short string, run func(cmd *cobra.Command, dir string) error) *cobra.Command {
	cmd := &cobra.Command{Use: name + " --data-dir DIR", Short: short, Args: cobra.NoArgs, DisableFlagsInUseLine: true}
	dir := cmd.Flags().String("data-dir", "", "the agent's data directory")
	_ = cmd.MarkFlagRequired("data-dir") // fails only for an unknown flag
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		abs, err := filepath.Abs(*dir)
		if err != nil {
			return err
		}
		return run(cmd, abs)
	}
	return cmd
}

// agentKindCommand is like dataDirCommand, for a command that is also told the kind of agent.
func agentKindCommand(name, short string, run func(ctx context.Context, dir, kind string) error) *cobra.Command {
	cmd := dataDirCommand(name+" controller|machine|unit", short, func(cmd *cobra.Command, dir string) error {
		return run(cmd.Context(), dir, cmd.Flags().Arg(0))
	})
	cmd.ValidArgs = []string{"controller", "machine", "unit"}
	cmd.Args = cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs)
	return cmd
}
