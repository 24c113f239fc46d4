package remote

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
)

// The config keys with which the LXD provider tags a container.
const (
	modelTag   = "user.plenum.model"
	machineTag = "user.plenum.machine"
)

// LXD is the directory of the local LXD's socket, or "" for the usual one.
type LXD string

// Container is a machine's LXD container, which is reached with lxc.
type Container struct {
	LXD                    LXD
	Name, Machine, Address string
}

func (l LXD) command(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, "lxc", append([]string{"--force-local"}, args...)...)
	cmd.Env = os.Environ()
	if l != "" {
		cmd.Env = append(cmd.Env, "LXD_DIR="+string(l), "LXD_SOCKET=")
	}
	return cmd
}

func (l LXD) run(ctx context.Context, args ...string) ([]byte, error) {
	return outputOf(l.command(ctx, args...))
}

// outputOf runs a command on this host. If the command fails, the error is its error output.
func outputOf(cmd *exec.Cmd) ([]byte, error) {
	output, err := cmd.Output()
	if exit, ran := errors.AsType[*exec.ExitError](err); ran {
		err = errors.New(strings.TrimPrefix(string(bytes.TrimSpace(exit.Stderr)), "Error: "))
	}
	return output, err
}

// Containers returns a model's containers.
func (l LXD) Containers(ctx context.Context, modelUUID string) (containers []Container, err error) {
	var list []struct {
		Name   string
		Config map[string]string
		State  struct {
			Network map[string]struct {
				Addresses []struct{ Family, Address string }
			}
		}
	}
	output, err := l.run(ctx, "list", "--format", "json", modelTag+"="+modelUUID)
	if err == nil {
		err = json.Unmarshal(output, &list)
	}
	if err != nil {
		return nil, fmt.Errorf("cannot list the model's containers with lxc: %w", err)
	}
	for _, item := range list {
		c := Container{LXD: l, Name: item.Name, Machine: item.Config[machineTag]}
		for _, a := range item.State.Network["eth0"].Addresses {
			if a.Family == "inet" && c.Address == "" {
				c.Address = a.Address
			}
		}
		if item.Config[modelTag] == modelUUID && c.Machine != "" {
			containers = append(containers, c)
		}
	}
	return containers, nil
}

func (c Container) String() string { return c.Name }

// Exec returns a command that runs in the container as root. It has a terminal if the caller has one, unless the
// options for lxc exec say otherwise.
func (c Container) Exec(ctx context.Context, options []string, args ...string) *exec.Cmd {
	return c.LXD.command(ctx, slices.Concat([]string{"exec"}, options, []string{c.Name, "--"}, args)...)
}

func (c Container) asRoot(ctx context.Context, args ...string) *exec.Cmd {
	return c.Exec(ctx, nil, args...)
}

func (c Container) explain(_ int, message string) error {
	if why, fromLXC := strings.CutPrefix(message, "Error: "); fromLXC {
		return fmt.Errorf("%w %s: %s", ErrUnreachable, c, why)
	}
	return errors.New(message)
}
