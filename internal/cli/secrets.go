package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
	"github.com/plenum-agents/plenum/internal/wire/secret"
)

const secretContentHelp = `Each value is KEY=VALUE, KEY#base64=VALUE or KEY#file=PATH. Other users of this machine
can see a command's arguments, so prefer a file, or - for standard input.`

// secretFlags adds the flags that add-secret and update-secret share, and returns a
// function that reads them with the values on the command line.
func secretFlags(cmd *cobra.Command) func(c console, name string, values []string) (params.SecretArg, error) {
	info := cmd.Flags().String("info", "", "`text` that says what the secret is for")
	file := cmd.Flags().String("file", "", "`path` of a YAML or JSON file of values, or - for standard input")
	return func(c console, name string, values []string) (params.SecretArg, error) {
		content, err := secret.ParseContent(*file, values, c.readFile)
		return params.SecretArg{Label: name, Description: *info, Content: params.SecretValue{Data: content}}, err
	}
}

// secretRef returns arg as either a URI or a name, since the API has a field for each.
func secretRef(arg string) (uri, name string) {
	if secret.IsURI(arg) {
		return arg, ""
	}
	return "", arg
}

// secretArgs is like argCount, for a command whose first argument names a secret. Its error does not
// quote that argument, which may be a misplaced secret value.
func secretArgs(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 && (args[0] == "" || strings.Contains(args[0], "=")) {
			return fmt.Errorf("the first argument must name the secret; usage: %s", cmd.UseLine())
		}
		return argCount(least, most)(cmd, args)
	}
}

func addSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-secret NAME [KEY=VALUE...]",
		Short: "Add a secret, and print its URI",
		Long: `Add a secret, and print its URI. To give it to a charm, grant it to the application and
set an option of the type secret to the URI.

` + secretContentHelp,
		Example: `  plenum add-secret db-login user=admin password#file=./password.txt
  plenum add-secret tls --file tls.yaml`,
		Args: secretArgs(1, unlimited),
	}
	read := secretFlags(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		arg, err := read(m.console, args[0], args[1:])
		if err != nil {
			return err
		}
		if len(arg.Content.Data) == 0 {
			return errors.New("give the secret's content as KEY=VALUE, or with --file")
		}
		request := params.SecretArgs[params.SecretArg]{Args: []params.SecretArg{arg}}
		added, err := callOnce(ctx, m, params.CreateSecrets, request)
		for _, item := range added.Results {
			if err = item.Err(); err == nil {
				_, err = fmt.Fprintln(m.out, item.Result)
			}
		}
		return err
	})
}

func updateSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "update-secret NAME|URI [KEY=VALUE...]",
		Short: "Change a secret",
		Long: `Change a secret. New content becomes a new revision, and replaces all the old keys. Each unit
that has read the secret runs secret-changed.

` + secretContentHelp,
		Example: `  plenum update-secret db-login user=admin password#file=./new.txt --auto-prune
  plenum update-secret db-login --name main-login`,
		Args: secretArgs(1, unlimited),
	}
	read := secretFlags(cmd)
	name := cmd.Flags().String("name", "", "a new `name` for the secret")
	prune := cmd.Flags().Bool("auto-prune", false, "from now on, remove each old revision once no unit tracks it")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) (err error) {
		var arg params.UpdateSecretArg
		arg.URI, arg.ExistingLabel = secretRef(args[0])
		if arg.SecretArg, err = read(m.console, *name, args[1:]); err != nil {
			return err
		}
		if cmd.Flags().Changed("auto-prune") {
			arg.AutoPrune = prune
		} else if len(arg.Content.Data) == 0 && cmp.Or(arg.Label, arg.Description) == "" {
			return errors.New("nothing to change: give new content, --name, --info or --auto-prune")
		}
		request := params.SecretArgs[params.UpdateSecretArg]{Args: []params.UpdateSecretArg{arg}}
		return client.Change(client.Once(ctx, m.Session, request), m, params.UpdateSecrets, request)
	})
}

func removeSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-secret NAME|URI",
		Short: "Remove a secret, or one of its revisions",
		Example: `  plenum remove-secret db-login
  plenum remove-secret db-login --revision 1`,
		Args: secretArgs(1, 1),
	}
	revision := cmd.Flags().Int("revision", 0, "remove only the revision with this `number`")
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		var arg params.RemoveSecretArg
		arg.URI, arg.Label = secretRef(args[0])
		if cmd.Flags().Changed("revision") {
			arg.Revisions = []int{*revision}
		}
		request := params.SecretArgs[params.RemoveSecretArg]{Args: []params.RemoveSecretArg{arg}}
		if err := client.Change(ctx, m, params.RemoveSecrets, request); !m.alreadyDone(err, rpc.NotFound) {
			return err
		}
		return nil
	})
}

func grantSecretCommand() *cobra.Command {
	return secretAccessCommand("grant-secret", "Let applications read a secret", params.GrantSecret)
}

func revokeSecretCommand() *cobra.Command {
	return secretAccessCommand("revoke-secret", "Stop applications from reading a secret", params.RevokeSecret)
}

func secretAccessCommand(
	name, short string, method rpc.Method[params.SecretAccessArg, params.Outcomes],
) *cobra.Command {
	return modelCommand(&cobra.Command{
		Use:     name + " NAME|URI APP[,APP...]",
		Short:   short,
		Example: "  plenum " + name + " db-login web,worker",
		Args:    secretArgs(2, 2),
	}, func(ctx context.Context, m *session, args []string) error {
		arg := params.SecretAccessArg{Applications: strings.Split(args[1], ",")}
		arg.URI, arg.Label = secretRef(args[0])
		return client.Change(ctx, m, method, arg)
	})
}
