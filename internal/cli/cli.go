// Package cli is the plenum command. It uses the names, flags and JSON shapes of the
// juju command wherever both have the feature.
//
// It has only the commands and their output. The API session is in internal/client, and the work on hosts is in
// internal/client/hosts.
//
// To add a command, write a function that returns it and list that function in [New]. A command that
// acts on a model is wrapped in modelCommand, and talks to the controller with [client.Call].
// "go test ./internal/cli -update" then adds it to docs/reference/commands.md.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/wrench"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/version"
)

// New returns the tree of commands.
func New() *cobra.Command {
	root := &cobra.Command{
		Use:   "plenum",
		Short: "Run Juju machine charms in seconds, on a laptop or in CI",
		Long: `Run Juju machine charms in seconds, on a laptop or in CI.

The client's files are under $PLENUM_HOME, which defaults to $JUJU_DATA, $XDG_DATA_HOME/plenum
or else ~/.local/share/plenum. They are in the formats of Juju's client.

Without -m or -c, $JUJU_MODEL and $JUJU_CONTROLLER choose what a command acts on.

The client's file aliases may give commands other names, in lines such as "st = status --relations".
Run under the name juju, the client shows Juju's version in place of its own.`,
		Example: `  plenum bootstrap local
  plenum deploy ./mycharm
  plenum wait && plenum status`,
		Version:       version.Current,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { return usageError(explainFlag(cmd, err)) })
	group := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
			root.AddCommand(cmd)
		}
	}
	group("Controllers and models",
		addModelCommand(),
		bootstrapCommand(),
		changeUserPasswordCommand(),
		createBackupCommand(),
		completeMigrationCommand(),
		completionCommand(),
		controllersCommand(),
		destroyControllerCommand(),
		destroyModelCommand(),
		enableHACommand(),
		migrateCommand(),
		modelConfigCommand(),
		modelsCommand(),
		nodesCommand(),
		recoverControllerCommand(),
		renewCertificatesCommand(),
		restoreBackupCommand(),
		showControllerCommand(),
		showModelCommand(),
		showUpgradeCommand(),
		startControllerCommand(),
		switchCommand(),
		upgradeControllerCommand(),
		upgradeModelCommand(),
		versionCommand(),
		whoamiCommand(),
	)
	group("Applications",
		addUnitCommand(),
		attachResourceCommand(),
		configCommand(),
		deployCommand(),
		exportBundleCommand(),
		integrateCommand(),
		refreshCommand(),
		withDestroyStorageFlag(removeApplicationCommand()),
		removeRelationCommand(),
		withDestroyStorageFlag(removeUnitCommand()),
		resourcesCommand(),
		showApplicationCommand(),
		trustCommand(),
	)
	group("Charmhub",
		downloadCommand(),
		findCommand(),
		infoCommand(),
		packCommand(),
	)
	group("Relating across models",
		consumeCommand(),
		findOffersCommand(),
		offerCommand(),
		offersCommand(),
		removeOfferCommand(),
		removeSaasCommand(),
		showOfferCommand(),
	)
	group("Machines",
		addMachineCommand(),
		addSSHKeyCommand(),
		constraintsCommand(),
		exposeCommand(),
		machinesCommand(),
		modelConstraintsCommand(),
		removeMachineCommand(),
		removeSSHKeyCommand(),
		retryProvisioningCommand(),
		setConstraintsCommand(),
		setModelConstraintsCommand(),
		showMachineCommand(),
		sshKeysCommand(),
		unexposeCommand(),
	)
	group("Storage",
		addStorageCommand(),
		removeStorageCommand(),
		showStorageCommand(),
		storageCommand(),
	)
	root.AddCommand(refusedStorageCommand("attach-storage"), refusedStorageCommand("detach-storage"))
	group("Secrets",
		addSecretCommand(),
		grantSecretCommand(),
		removeSecretCommand(),
		revokeSecretCommand(),
		secretsCommand(),
		showSecretCommand(),
		updateSecretCommand(),
	)
	group("Operating units",
		actionsCommand(),
		cancelTaskCommand(),
		execCommand(),
		operationsCommand(),
		resolvedCommand(),
		runCommand(),
		scpCommand(),
		setMeterStatusCommand(),
		showActionCommand(),
		showOperationCommand(),
		showTaskCommand(),
		sshCommand(),
	)
	group("Watching a model",
		debugLogCommand(),
		metricsCommand(),
		showStatusLogCommand(),
		showUnitCommand(),
		statusCommand(),
		waitCommand(),
	)
	group("Inspecting agents",
		agentsCommand(),
		engineCommand(),
	)
	addGlobalFlags(root)
	addSharedFlags(root)
	markUsageErrors(root)
	return root
}

// usageError gives the error for a bad flag or argument the exit code that it has in Juju.
func usageError(err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, 2}
}

// markUsageErrors makes a usageError of each subcommand's refusal of its arguments.
func markUsageErrors(parent *cobra.Command) {
	for _, cmd := range parent.Commands() {
		if check := cmd.Args; check != nil && !cmd.HasSubCommands() { // an unknown command is an ordinary failure
			cmd.Args = func(cmd *cobra.Command, args []string) error { return usageError(check(cmd, args)) }
		}
		markUsageErrors(cmd)
	}
}

// Run runs a command line on the tree that [New] has returned, and returns its exit code.
func Run(ctx context.Context, root *cobra.Command, args []string, in io.Reader, out, errOut io.Writer) int {
	root.SetIn(in)
	root.SetOut(out)
	root.SetErr(errOut)
	if h, err := home.Find(); err == nil { // a command that needs the home reports the error
		wrench.Init(string(h))
		args = expandAlias(root, h, args)
	}
	if len(args) > 0 && strings.HasPrefix(args[0], cobra.ShellCompRequestCmd) {
		addCompletions(root)
	}
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil && (errors.Is(err, context.Canceled) || errors.Is(err, context.Cause(ctx))) {
		err = exitError{errors.New("interrupted"), 130}
	}
	if child, ok := errors.AsType[childStatus](err); ok {
		return int(child)
	}
	consoleOf(root).note("ERROR %v", err)
	if exit, ok := errors.AsType[exitError](err); ok {
		return exit.code
	}
	return 1
}

// exitError is an error that sets the exit code.
type exitError struct {
	error
	code int
}

// unlimited is the maximum to give to argCount for a command that accepts any number of arguments.
const unlimited = -1

// argCount checks the number of a command's arguments.
func argCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return fmt.Errorf("too few arguments; usage: %s", cmd.UseLine())
		case most != unlimited && len(args) > most:
			return fmt.Errorf("unexpected argument %q; usage: %s", args[most], cmd.UseLine())
		}
		return nil
	}
}
