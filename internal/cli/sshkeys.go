package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/base/printable"
	"github.com/plenum-agents/plenum/internal/base/sshkey"
	"github.com/plenum-agents/plenum/internal/client"
	"github.com/plenum-agents/plenum/internal/client/home"
	"github.com/plenum-agents/plenum/internal/wire/params"
	"github.com/plenum-agents/plenum/internal/wire/rpc"
)

func addSSHKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add-ssh-key KEY...",
		Short: "Let SSH keys log in to the model's machines",
		Long: `Let SSH keys log in to the model's present and future machines, as the user ubuntu.
Each KEY is the text of a public key. "plenum wait" returns once the machines have the keys.
On the local cloud the keys are only recorded.

As in Juju, a key that is invalid or already there gets a message, but the command succeeds.`,
		Example: `  plenum add-ssh-key "$(cat ~/.ssh/id_ed25519.pub)"`,
		Args:    argCount(1, unlimited),
	}
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error { // a private key begins like a flag
		return usageError(cmp.Or(sshkey.CheckNotPrivate(err.Error()), explainFlag(cmd, err)))
	})
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		return changeKeys(ctx, m, params.AddKeys, "cannot add key", args)
	})
}

func removeSSHKeyCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "remove-ssh-key ID...",
		Short: "Take SSH keys away from the model's machines",
		Long: `Take SSH keys away from the model's machines. Each ID is a key's fingerprint (MD5 or SHA256),
its comment, or its text. A comment removes every key that has it.

As in Juju, an unknown ID gets a message, but the command succeeds.`,
		Example: `  plenum remove-ssh-key me@laptop
  plenum remove-ssh-key 45:7f:33:2c:10:4e:6c:14:e3:a1:a4:c8:b2:e1:34:b4`,
		Args: argCount(1, unlimited),
	}
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		return changeKeys(ctx, m, params.DeleteKeys, "cannot remove key id", args)
	})
}

// changeKeys makes the call, and prints a message for each key that is refused.
func changeKeys(
	ctx context.Context, m *session, method rpc.Method[params.KeysArgs, params.Outcomes], failure string, keys []string,
) error {
	for _, key := range keys {
		if err := sshkey.CheckNotPrivate(key); err != nil { // it must be neither sent nor printed
			return fmt.Errorf("%s: %w", failure, err)
		}
	}
	outcomes, err := client.Call(ctx, m, method, params.KeysArgs{User: home.Admin, Keys: keys})
	for i, outcome := range outcomes.Results {
		switch err := outcome.Err(); {
		case errors.Is(err, rpc.NotValid), errors.Is(err, rpc.AlreadyExists), errors.Is(err, rpc.NotFound):
			m.Infof("%s %q: %v", failure, keys[i], err)
		case err != nil:
			return fmt.Errorf("%s %q: %w", failure, keys[i], err)
		}
	}
	return err
}

func sshKeysCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "ssh-keys",
		Aliases: []string{"list-ssh-keys"},
		Short:   "List the SSH keys that may log in to the model's machines",
		Long: `List the SSH keys that may log in to the model's machines. A client's own key is left out;
"plenum model-config authorized-keys" shows that too.`,
		Example: `  plenum ssh-keys
  plenum ssh-keys --full`,
		Args: argCount(0, 0),
	}
	full := cmd.Flags().Bool("full", false, "show whole keys, in place of their fingerprints")
	return modelCommand(cmd, func(ctx context.Context, m *session, _ []string) error {
		keys, err := listKeys(ctx, m, *full)
		if err != nil {
			return err
		}
		if len(keys) == 0 {
			m.Infof("No keys to display.")
			return nil
		}
		text := fmt.Sprintf("Keys used in model: %s/%s\n", home.Admin, m.ModelName)
		for _, key := range keys {
			text += printable.Line(key) + "\n"
		}
		_, err = fmt.Fprint(m.out, text)
		return err
	})
}

func listKeys(ctx context.Context, m *session, full bool) ([]string, error) {
	user := params.Entities{Entities: []params.Entity{{Tag: home.Admin}}}
	listed, err := client.Call(ctx, m, params.ListKeys, params.ListKeysArgs{Entities: user, Full: full})
	if err != nil {
		return nil, err
	}
	return listed.Results[0].Result, listed.Results[0].Err()
}

// readPublicKeys returns the keys in a file, which must have at least one, and nothing but keys and comments.
func (c console) readPublicKeys(path string) ([]string, error) {
	data, err := c.readFile(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the public key: %w", err)
	}
	lines := sshkey.Lines(string(data))
	if len(lines) == 0 {
		return nil, fmt.Errorf("%s has no public key", path)
	}
	for _, line := range lines {
		if _, err := sshkey.Parse(line); err != nil {
			return nil, fmt.Errorf("invalid key in %s: %w", path, err)
		}
	}
	return lines, nil
}

// warnOfInvalidKeys warns if settings have lines that will reach no machine. The controller accepts any text there.
func (c console) warnOfInvalidKeys(settings map[string]string) {
	for _, line := range sshkey.Lines(settings[sshkey.Setting]) {
		if _, err := sshkey.Parse(line); err != nil {
			c.Warnf("%s has a line that will not be used: %v", sshkey.Setting, err)
			return
		}
	}
}
