package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/plenum-agents/plenum/internal/client/home"
)

func changeUserPasswordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "change-user-password [USER]",
		Short: "Change the user's password",
		Long: `Change the password of the user admin, and record it in this client's accounts.yaml.

Every other session of the user ends, on every node. To give another client the new password,
run this command there with the same password. Agents are not affected.

If the command is interrupted, this client can still log in, and you can run the command again.`,
		Example: `  plenum change-user-password
  plenum change-user-password -c prod --no-prompt`,
		Args: argCount(0, 1),
	}
	noPrompt := cmd.Flags().Bool("no-prompt", false, "read the password from a line of standard input")
	reset := cmd.Flags().Bool("reset", false, "not supported: in Juju it makes a registration token for another user")
	return controllerCommand(cmd, func(ctx context.Context, c *session, args []string) error {
		if len(args) > 0 && args[0] != home.Admin {
			return fmt.Errorf("user %q not found: the only user is %s", args[0], home.Admin)
		}
		if *reset {
			return errors.New("--reset is not supported: there is only one user; " +
				`if the password is lost, run "plenum recover-controller NAME --reset-password"`)
		}
		password, err := c.readNewPassword(ctx, !*noPrompt)
		if err == nil {
			err = c.ChangePassword(ctx, password)
		}
		if err != nil {
			return fmt.Errorf("cannot change the password: %w", err)
		}
		c.Infof("Your password has been changed.")
		return nil
	})
}

// readNewPassword reads a password once, or with prompt, asks for it twice.
func (c console) readNewPassword(ctx context.Context, prompt bool) (string, error) {
	prompts := []string{""}
	if prompt {
		prompts = []string{"new password: ", "type new password again: "}
	}
	lines := bufio.NewReader(c.in)
	var password string
	for _, prompt := range prompts {
		fmt.Fprint(c.err, prompt)
		line, err := c.readHidden(ctx, lines)
		if prompt != "" {
			fmt.Fprintln(c.err)
		}
		switch {
		case err != nil:
			return "", err
		case password != "" && line != password:
			return "", errors.New("the passwords do not match")
		case line == "":
			return "", errors.New("the password cannot be empty")
		case !utf8.ValidString(line):
			return "", errors.New("the password must be UTF-8 text")
		}
		password = line
	}
	return password, nil
}

// readHidden reads a line, without an echo if the input is a terminal. lines must read from c.in.
func (c console) readHidden(ctx context.Context, lines *bufio.Reader) (string, error) {
	read := func() ([]byte, error) { return lines.ReadBytes('\n') }
	if file, ok := c.in.(*os.File); ok && isTerminal(file) {
		fd := int(file.Fd())
		state, err := term.GetState(fd)
		if err != nil {
			return "", err
		}
		defer term.Restore(fd, state) //nolint:errcheck // for an interrupted read, after which nothing more can be done
		read = func() ([]byte, error) { return term.ReadPassword(fd) }
	}
	var line []byte
	done := make(chan error, 1)
	go func() { // a read cannot be cancelled, so this may last until the process ends
		var err error
		line, err = read()
		done <- err
	}()
	select {
	case <-ctx.Done():
		return "", ctx.Err()
	case err := <-done:
		if err != nil && !errors.Is(err, io.EOF) {
			return "", err
		}
		return strings.TrimRight(string(line), "\r\n"), nil
	}
}
