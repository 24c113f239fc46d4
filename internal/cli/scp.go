package cli

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/plenum-agents/plenum/internal/host/remote"
)

// scpOptionsWithValue are the letters of scp's options that take a value.
const scpOptionsWithValue = "cDFiJloPSX"

func scpCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "scp [flags] [-- SCP-OPTION...] SOURCE... DESTINATION",
		Short: "Copy files to or from a machine",
		Long: `Copy files to or from a machine. Write either the sources or the destination as
[USER@]TARGET:PATH. A relative PATH starts from the directory that "plenum ssh" opens.

` + loginHelp + `

Otherwise, for LXD and local machines all options except -r and -p are ignored.`,
		Example: `  plenum scp web/0:/var/log/syslog .
  plenum scp -- -r ./site 0:/srv`,
		Args: argCount(2, unlimited),
	}
	var flags loginFlags
	flags.addTo(cmd)
	return modelCommand(cmd, func(ctx context.Context, m *session, args []string) error {
		options, operands := splitOptions(args, scpOptionsWithValue)
		c, err := parseCopy(operands)
		if err != nil {
			return err
		}
		to, err := findSSHTarget(ctx, m, c.target, identityIn(options, scpOptionsWithValue), flags)
		if err != nil {
			return err
		}
		switch host := to.host.(type) {
		case remote.SSH:
			c.editRemote(func(path string) string { return "[" + host.Host + "]:" + path })
			return to.runOpenSSH(ctx, "scp", options, c.paths...)
		case remote.Container:
			last := len(c.paths) - 1
			if c.upload {
				return host.Push(ctx, cpOptions(options), c.paths[:last], c.paths[last])
			}
			return host.Pull(ctx, cpOptions(options), c.paths[:last], c.paths[last])
		}
		c.editRemote(func(path string) string {
			if filepath.IsAbs(path) {
				return path
			}
			return to.dir + "/" + path
		})
		return execInPlace(exec.Command("cp", slices.Concat(cpOptions(options), []string{"--"}, c.paths)...))
	})
}

// copyRequest is the parsed arguments of scp.
type copyRequest struct {
	target string
	upload bool
	paths  []string // the sources and then the destination, without the target
}

func parseCopy(operands []string) (c copyRequest, err error) {
	if len(operands) < 2 {
		return c, errors.New("expected a source and a destination")
	}
	_, _, c.upload = cutTarget(operands[len(operands)-1])
	for i, operand := range operands {
		target, path, isRemote := cutTarget(operand)
		if isDestination := i == len(operands)-1; isRemote != (isDestination == c.upload) {
			return c, errors.New("either all sources or the destination must be on a machine, " +
				"as in 0:/tmp/file, but not both")
		}
		if isRemote && c.target != "" && c.target != target {
			return c, fmt.Errorf("cannot copy from both %s and %s at once", c.target, target)
		} else if isRemote {
			c.target = target
		}
		c.paths = append(c.paths, path)
	}
	return c, nil
}

// cutTarget parses TARGET:PATH. A local file with a colon in its name must be written ./NAME.
func cutTarget(operand string) (target, path string, found bool) {
	target, path, found = strings.Cut(operand, ":")
	if !found || target == "" || target[0] == '.' || target[0] == '/' || strings.Count(target, "/") > 1 {
		return "", operand, false
	}
	return target, path, true
}

func (c copyRequest) editRemote(edit func(path string) string) {
	for i, path := range c.paths {
		if isDestination := i == len(c.paths)-1; isDestination == c.upload {
			c.paths[i] = edit(path)
		}
	}
}

// cpOptions returns the scp options that cp also has.
func cpOptions(options []string) (kept []string) {
	for _, letter := range []string{"p", "r"} {
		if slices.ContainsFunc(options, func(o string) bool {
			return strings.HasPrefix(o, "-") && strings.Contains(o, letter) &&
				!strings.ContainsAny(o, scpOptionsWithValue)
		}) {
			kept = append(kept, "-"+letter)
		}
	}
	return kept
}
